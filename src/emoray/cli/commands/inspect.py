"""`emoray inspect`."""

import json
from typing import Annotated, Any

import typer

from emoray.cli import reading

_BAR_WIDTH = 24


def inspect(
    data: reading.Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    text_column: reading.TextColumn = None,
    label_columns: reading.LabelColumns = None,
    label_names: reading.LabelNames = None,
    task: reading.TaskName = None,
    header: reading.Header = None,
    encoding: reading.Encoding = None,
) -> None:
    """Show how a data set is read: columns, labels, lengths, duplicates and skipped rows."""
    from emoray.cli.output import note, stdout
    from emoray.data.dataset import Dataset
    from emoray.data.labelled.loading import read_sources
    from emoray.data.labelled.summary import summarise

    corpus = read_sources(data, reading.read_options(locals()))
    summary: dict[str, Any] = {"notes": corpus.notes}
    if not isinstance(corpus, Dataset):
        summary = summarise(corpus)
    if as_json:
        print(json.dumps(summary))
    elif "rows" in summary:
        stdout.print(_overview(summary), "", _label_counts(summary))
    for line in summary["notes"]:
        note(line)


def _overview(summary: dict[str, Any]) -> Any:
    from rich.table import Table

    from emoray.cli.output import printable
    from emoray.data.wording import counted

    def spread(unit: str) -> str:
        return "median {median:,}, 95% up to {p95:,}, longest {max:,}".format(**summary[unit])

    rows = f"{summary['rows']:,}"
    if len(summary["splits"]) > 1:
        sizes = (f"{name} {split['rows']:,}" for name, split in summary["splits"].items())
        rows += f" ({', '.join(sizes)})"
    task = summary["task"]
    if task == "multi-label":
        task += f", {summary['labels_per_text']} labels per text"
    facts = {
        "Rows": rows,
        "Skipped rows": f"{len(summary['skipped']):,}",
        "Text column": summary["text_column"],
        "Label columns": ", ".join(summary["label_columns"]),
        "Task": task,
        "Labels": f"{len(summary['labels']):,}",
        "Imbalance": f"{summary['imbalance'] or 1:g} to 1, commonest label to rarest",
        "Words": spread("words"),
        "Characters": spread("characters"),
        "Duplicates": f"{counted(summary['duplicates'], 'row')} with an earlier row's text",
        "Conflicts": f"{counted(summary['conflicts'], 'text')} whose copies have other labels",
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for name, value in facts.items():
        table.add_row(name, printable(value))
    return table


def _label_counts(summary: dict[str, Any]) -> Any:
    from rich.bar import Bar
    from rich.table import Table

    from emoray.cli.output import printable, stdout

    splits = summary["splits"] if len(summary["splits"]) > 1 else {}
    table = Table("Label", box=None, pad_edge=False)
    for heading in ("Rows", "Share", *map(str.capitalize, splits)):
        table.add_column(heading, justify="right")
    most = max(summary["labels"].values())
    for label, count in summary["labels"].items():
        bar = Bar(most or 1, 0, count, width=_BAR_WIDTH, color="cyan")
        table.add_row(
            printable(label),
            f"{count:,}",
            f"{count / summary['rows']:.1%}",
            *(f"{split['labels'][label]:,}" for split in splits.values()),
            "" if stdout.options.ascii_only else bar,
        )
    return table
