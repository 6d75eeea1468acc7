"""The options that every command that trains takes."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from emoray.cli import reading
from emoray.ensemble.combiners import COMBINER_NAMES

if TYPE_CHECKING:
    from emoray.pipelines.request import Request

RunPath = Annotated[str, Argument(metavar="DIR", help="A run's folder.")]
ModelPath = Annotated[
    str, Argument(metavar="DIR", help="A run's folder, its model folder, or a hub id.")
]
Revision = Annotated[
    str | None, Option(metavar="R", help="A branch, tag or commit, if DIR is a hub id.")
]
Accuracy = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="Mark answers for review, so that the others are right this often, such as 0.95.",
    ),
]
Device = Annotated[
    str | None, Option(metavar="D", help="cpu, cuda or cuda:N. By default, a GPU if there is one.")
]
Precision = Annotated[
    str, Option(metavar="P", help="fp32, or auto: any lower precision that the run found safe.")
]
Combiner = Annotated[str | None, Option(metavar="NAME", help=f"{', '.join(COMBINER_NAMES)}.")]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What to choose by: macro-f1 (the default), micro-f1, weighted-f1, accuracy, "
        "jaccard, precision or recall.",
    ),
]
AllSubsets = Annotated[
    bool | None,
    Option("--all-subsets", help="Report every subset of members under every combiner."),
]
Address = Annotated[
    str | None,
    Option(metavar="RAY_ADDRESS", help="A Ray cluster. By default $RAY_ADDRESS, or a private one."),
]
MaxLoss = Annotated[
    float | None,
    Option(
        metavar="POINTS",
        help="How much of --metric, and of micro F1, the cascade and int8 may give up: 0.3 by "
        "default, 0 for neither.",
    ),
]


type Ask = Callable[..., Request]
"""Gives the checked request. A command adds what is its own to the shared options."""


def _request(
    data: reading.Data,
    out: Annotated[str, Option(metavar="DIR", help="The folder to write.")],
    validation: Annotated[
        str | None, Option(metavar="FILE", help="By default, split off from DATA.")
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="By default, split off from DATA.")
    ] = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto (the default), quick, balanced, multilingual, five-encoders or hyb-stack.",
        ),
    ] = None,
    config: Annotated[
        str | None, Option(metavar="FILE", help="YAML settings that override the preset's.")
    ] = None,
    members: Annotated[
        list[str] | None,
        Option(
            "--member",
            metavar="ID",
            help="A hub id, a folder, probe:ID or linear, in place of the preset's. Repeat it.",
        ),
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="For every member.")] = None,
    combiner: Combiner = None,
    metric: Metric = None,
    folds: Annotated[
        int | None, Option(metavar="K", help="Train K more runs of each member, for hyb-stack.")
    ] = None,
    all_subsets: AllSubsets = None,
    student: Annotated[
        bool | None,
        Option(
            "--student/--no-student",
            help="Distil the ensemble into a tiny model. By default, where it helps.",
        ),
    ] = None,
    unlabelled: Annotated[
        str | None, Option(metavar="FILE", help="More texts for the student to learn from.")
    ] = None,
    max_loss: MaxLoss = None,
    seed: Annotated[int | None, Option(metavar="N", help="For the split and the training.")] = None,
    address: Address = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the model in DIR. Unchanged members are kept.")
    ] = False,
    text_column: reading.TextColumn = None,
    label_columns: reading.LabelColumns = None,
    label_names: reading.LabelNames = None,
    task: reading.TaskName = None,
    header: reading.Header = None,
    encoding: reading.Encoding = None,
) -> Ask:
    options: Any = {name: value for name, value in locals().items() if name not in ("data", "out")}

    def ask(for_tuning: bool = False, needs_labels: bool = True, **own: Any) -> Request:
        from emoray.pipelines.request import check_request

        given = options | own
        return check_request(data, out, given, for_tuning=for_tuning, needs_labels=needs_labels)

    return ask


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, an `Ask`, into the options that all runs share."""
    # `Request` is not imported yet, so that `--help` stays quick.
    signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
    shared = signature(_request).parameters
    own = list(signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(_request(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*shared.values(), *own]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
