"""The report as one HTML file that needs no scripts and no network."""

from typing import NamedTuple

from emoray.evaluation import plots
from emoray.evaluation.report import BaseReport
from emoray.evaluation.templating import environment
from emoray.evaluation.wording import METRIC_NAMES


class Section(NamedTuple):
    name: str
    """Its anchor, and its template under `templates/sections`."""
    title: str
    needs: str
    """The field of the report without which it is left out."""


SECTIONS = (
    Section("ranking", "Ranking", needs="ranking"),
    Section("speed", "Speed", needs="ranking"),
    Section("baselines", "Language models", needs="baselines"),
    Section("subsets", "Subsets", needs="subsets"),
    Section("labels", "Labels", needs="per_label"),
    Section("calibration", "Calibration", needs="reliability"),
    Section("jury", "Jury", needs="jury"),
    Section("training", "Training", needs="members"),
    Section("tuning", "Tuning", needs="trials"),
    Section("mistakes", "Mistakes", needs="mistakes"),
    Section("data", "Data", needs="data"),
)

_TEMPLATES = environment(autoescape=True)


def render_page(report: BaseReport) -> str:
    sections = [section for section in SECTIONS if getattr(report, section.needs, None)]
    return _TEMPLATES.get_template("page.html").render(
        report=report, sections=sections, plots=plots, metric_name=METRIC_NAMES[report.metric]
    )
