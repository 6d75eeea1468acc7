"""Scores, as tables for the terminal."""

from emoray.cli.output import one_line, print_table, stdout
from emoray.evaluation.metrics import Metric
from emoray.evaluation.report.build import BaseReport, Report
from emoray.evaluation.report.from_names import NamesReport
from emoray.evaluation.report.overview import next_steps
from emoray.evaluation.report.sections.baselines import BaselineRow, MethodResult
from emoray.evaluation.report.sections.ranking import RankingRow
from emoray.evaluation.wording import (
    METHOD_NAMES,
    METRIC_NAMES,
    MISSING,
    duration,
    percent,
    size,
    whole,
)
from emoray.pipelines.baselines.results import ADAPTER_FOLDER
from emoray.runs.folder import RunFolder


def print_report(report: Report | NamesReport, folder: RunFolder) -> None:
    if isinstance(report, NamesReport):
        rows = [[one_line(each.label), percent(each.share)] for each in report.guesses]
        print_table(["its guesses", "% of texts"], rows)
        stdout.print(f"\n{report.verdict}\n")
    else:
        _print_ranking(report)
        _print_baselines(report)
        steps = "".join(f"- {step}\n" for step in next_steps(report))
        stdout.print(f"\n{report.reason}\n\n{report.verdict}\n\nWhat to do next:\n{steps}")
    stdout.print(f"Model:  {folder.shown(folder.model)}", soft_wrap=True)
    _print_places(report, folder)


def _print_ranking(report: Report) -> None:
    usual: list[Metric] = ["macro-f1", "weighted-f1", "micro-f1"]
    metrics = list(dict.fromkeys([report.metric, *usual]))
    print_table(
        [f"{report.split} texts", "", *(METRIC_NAMES[metric] for metric in metrics), "texts/s"],
        [
            [
                row.name,
                "chosen" if row.chosen else "--full" if row == report.full else row.kind,
                *(percent(row.scores[metric].value) for metric in metrics),
                whole(row.texts_per_second),
            ]
            for row in report.ranking
        ],
        words=2,
    )
    if report.subsets:
        print_table(
            [f"{report.split} {METRIC_NAMES[report.metric]}", *report.subsets[0].scores],
            [
                [row.name, *(percent(scores[report.metric]) for scores in row.scores.values())]
                for row in report.subsets
            ],
        )
        for row in report.subsets:
            stdout.print(f"{row.name}: {', '.join(row.members)}")


def print_comparison(report: BaseReport, folder: RunFolder) -> None:
    """The report of a folder that holds baselines, and perhaps an ensemble."""
    if isinstance(report, Report):
        print_report(report, folder)
        return
    _print_baselines(report)
    stdout.print(f"\n{report.verdict}\n")
    _print_places(report, folder)


def _print_places(report: BaseReport, folder: RunFolder) -> None:
    stdout.print(f"Report: {folder.shown(folder.report_page)}", soft_wrap=True)
    for row in report.baselines:
        if "lora" in row.methods:
            adapter = folder.baselines / row.name / ADAPTER_FOLDER
            stdout.print(f"Adapter: {folder.shown(adapter)}", soft_wrap=True)


def _print_baselines(report: BaseReport) -> None:
    """A line for each model and method, which fits a terminal better than the page's columns."""
    if not report.baselines:
        return

    def line(
        name: str, method: str, result: MethodResult | RankingRow, row: BaselineRow | RankingRow
    ) -> list[str]:
        score, speed = percent(result.scores[report.metric].value), whole(result.texts_per_second)
        training = [str(row.tuning_trials), duration(row.train_seconds)]
        if method not in ("trained", METHOD_NAMES["lora"]):
            training = [MISSING, MISSING]
        return [name, method, score, size(row.parameters), *training, speed]

    lines = []
    if isinstance(report, Report):
        lines.append(line("the model that ships", "trained", report.chosen, report.chosen))
    for row in report.baselines:
        for method, result in row.methods.items():
            lines.append(line(row.name, METHOD_NAMES[method], result, row))
        if row.error:
            lines.append([row.name, "failed"])
    headers = [METRIC_NAMES[report.metric], "size", "trials", "training", "texts/s"]
    print_table([f"{report.split} texts", "", *headers], lines, words=2)
