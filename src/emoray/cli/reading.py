"""The options that say how to read a data file, shared by every command that reads one."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from emoray.data.options import ReadOptions

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="A file, a folder of splits, a storage URI or a hub id. Further files add rows.",
    ),
]
ScoredData = Annotated[
    str, Argument(metavar="DATA", help="Labelled texts. If it has splits, the test split.")
]
TextColumn = Annotated[
    str | None, Option(metavar="C", help="The column of texts, by name or number.")
]
LabelColumns = Annotated[
    list[str] | None,
    Option(
        "--label-column",
        metavar="C",
        help="The column of labels, by name or number. For flags, repeat it or give FIRST..LAST.",
    ),
]
LabelNames = Annotated[
    str | None,
    Option(metavar="FILE", help="The labels, one on each line, as NAME or NAME: DESCRIPTION."),
]
TaskName = Annotated[
    Literal["single-label", "multi-label"] | None,
    Option(help="Whether a text has one label or several, if the data leaves doubt."),
]
Header = Annotated[
    bool | None, Option(help="Whether the first row names the columns, if that is misjudged.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's encoding, if that is misjudged.")
]


def read_options(arguments: dict[str, Any]) -> ReadOptions:
    """Pick the options above out of all the arguments of a command."""
    from emoray.data.options import ReadOptions

    given = (name for name in ReadOptions.model_fields if arguments.get(name) is not None)
    return ReadOptions(**{name: arguments[name] for name in given})
