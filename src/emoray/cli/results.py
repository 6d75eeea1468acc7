"""Scores, as tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich.table import Column, Table

from emoray.cli.output import stdout
from emoray.evaluation.metrics import Metric
from emoray.evaluation.report import Report
from emoray.evaluation.wording import METRIC_NAMES, percent, whole
from emoray.runs.folder import RunFolder


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """The first `words` columns hold words, and the rest figures."""
    columns = [
        Column(header, justify="left" if index < words else "right", overflow="fold")
        for index, header in enumerate(headers)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    stdout.print()
    stdout.print(table)


def print_report(report: Report, folder: RunFolder) -> None:
    usual: list[Metric] = ["macro-f1", "weighted-f1", "micro-f1"]
    metrics = list(dict.fromkeys([report.metric, *usual]))
    print_table(
        [f"{report.split} split", "", *(METRIC_NAMES[metric] for metric in metrics), "texts/s"],
        [
            [
                row.name,
                "chosen" if row.chosen else row.kind,
                *(percent(row.scores[metric].value) for metric in metrics),
                whole(row.texts_per_second),
            ]
            for row in report.ranking
        ],
        words=2,
    )
    if report.subsets:
        print_table(
            [METRIC_NAMES[report.metric], *report.subsets[0].scores],
            [
                [row.name, *(percent(scores[report.metric]) for scores in row.scores.values())]
                for row in report.subsets
            ],
        )
        for row in report.subsets:
            stdout.print(f"{row.name}: {', '.join(row.members)}")
    stdout.print(f"\n{report.reason}\n\n{report.verdict}\n")
    stdout.print(f"Model:  {folder.model}\nReport: {folder.report_page}", soft_wrap=True)
