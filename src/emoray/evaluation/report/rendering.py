"""The report as one HTML file that needs no scripts and no network, and the model card.

The card ships with the model, so it quotes none of the user's texts.
"""

import re
from functools import cache
from inspect import getmembers, isfunction
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from emoray.data.wording import counted, listed
from emoray.evaluation import wording
from emoray.evaluation.metrics import METRICS
from emoray.evaluation.records import TrialRecord
from emoray.evaluation.report import plots
from emoray.evaluation.report.build import BaseReport, Report
from emoray.evaluation.report.overview import overview
from emoray.evaluation.wording import METRIC_NAMES


class Section(NamedTuple):
    name: str
    """Its anchor, and its template under `templates/sections`."""
    title: str
    needs: str
    """The field of the report without which it is left out."""


SECTIONS = (
    Section("guesses", "Guesses", needs="guesses"),
    Section("labels", "Labels", needs="per_label"),
    Section("mistakes", "Mistakes", needs="mistakes"),
    Section("review", "Review", needs="review"),
    Section("outlook", "Outlook", needs="outlook"),
    Section("calibration", "Calibration", needs="reliability"),
    Section("data", "Data", needs="data"),
    Section("findings", "Findings", needs="chosen"),
    Section("ranking", "Ranking", needs="ranking"),
    Section("speed", "Speed", needs="ranking"),
    Section("baselines", "Language models", needs="baselines"),
    Section("subsets", "Subsets", needs="subsets"),
    Section("jury", "Jury", needs="jury"),
    Section("training", "Training", needs="members"),
    Section("tuning", "Tuning", needs="trials"),
)

_FILTERS = {"counted": counted, "listed": listed} | dict(getmembers(wording, isfunction))
# An underscore inside a word, and a "<" before a space, are plain text already.
_MARKDOWN = re.compile(r"[\\`*\[\]>|&~$]|<(?! )|(?<![^\W_])_|_(?![^\W_])")


def render_page(report: BaseReport) -> str:
    sections = [section for section in SECTIONS if getattr(report, section.needs, None)]
    return (
        _environment(autoescape=True)
        .get_template("page.html")
        .render(
            report=report,
            overview=overview(report) if isinstance(report, Report) else None,
            sections=sections,
            plots=plots,
            metric_name=METRIC_NAMES[report.metric],
        )
    )


def _best_of_each_weighting(trials: list[TrialRecord]) -> list[TrialRecord]:
    best = {
        str(sorted((trial.values | {"learning_rate": 0}).items())): trial
        for trial in sorted(trials, key=lambda trial: (trial.score or 0, -trial.number))
        if trial.rare
    }
    return sorted(best.values(), key=lambda trial: trial.number)


@cache
def _environment(**escaping: Any) -> Environment:
    """An environment for the files in `templates`, given Jinja's options for escaping."""
    templates = Environment(
        loader=PackageLoader("emoray.evaluation.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **escaping,
    )
    templates.filters.update(_FILTERS, best_of_each_weighting=_best_of_each_weighting)
    templates.globals.update(
        METRICS=METRICS, METRIC_NAMES=METRIC_NAMES, METHOD_NAMES=wording.METHOD_NAMES
    )
    return templates


def render_card(report: BaseReport) -> str:
    students, members = [], []
    if isinstance(report, Report):
        students = [row.name for row in report.ranking if row.kind == "student"]
        members = [m for m in report.members if m.name in (*report.chosen.members, *students)]
    header = {
        "library_name": "emoray",
        "pipeline_tag": "text-classification",
        "tags": ["ensemble", report.task],
    }
    card = (
        _environment(finalize=_as_plain_text)
        .get_template("card.md")
        .render(report=report, members=members, students=students)
    )
    return f"---\n{yaml.safe_dump(header)}---\n\n{card}"


def _as_plain_text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(str(value).split()))
