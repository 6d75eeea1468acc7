"""The report's plots, as SVG to put inside the page. The browser draws their text."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import MemberRecord, TrialRecord
from emoray.evaluation.report.sections.outlook import LearningPoint
from emoray.evaluation.report.sections.ranking import RankingRow
from emoray.evaluation.report.sections.review import Coverage
from emoray.evaluation.report.sections.speed import CascadeSummary
from emoray.evaluation.scoring import ReliabilityBin
from emoray.evaluation.wording import METRIC_NAMES

INK, GREY, BLUE, GREEN, _GRID = "#1c2430", "#8791a0", "#2f62c9", "#12805c", "#eceef2"
# The page gives these a value for each theme. The other colours read well in both.
_THEMED = {
    INK: "var(--ink)",
    BLUE: "rgb(var(--blue))",
    GREEN: "rgb(var(--green))",
    _GRID: "var(--line)",
    "#ffffff": "var(--card)",
}
_SERIES = [BLUE, "#d9730d", GREEN, "#d6549f", "#8f74e8", "#0e93a8"]
_DASHES = ["-", "--", ":"]
_WIDE, _LONGEST_NAME = 10.0, 36
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "emoray",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _GRID,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def svg[**Arguments](draw: Callable[Arguments, Figure]) -> Callable[Arguments, Markup]:
    """Draw in the report's style, whatever the user's own matplotlib settings are."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup:
        output = io.StringIO()
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = draw(*args, **kwargs)
            figure.savefig(output, format="svg", metadata=_NO_METADATA)
        inside = re.sub(
            r'style="[^"<>]*"(?=[^<>]*>)', _themed, output.getvalue().partition("<svg")[2]
        )
        names = (name for axes in figure.axes for name in (axes.get_ylabel(), axes.get_xlabel()))
        about = f"A plot of {' against '.join(dict.fromkeys(filter(None, names)))}"
        return Markup('<svg role="img" aria-label="{}"').format(about) + Markup(inside)

    return drawn


def _themed(style: re.Match[str]) -> str:
    return re.sub("#[0-9a-f]{6}", lambda colour: _THEMED.get(colour[0], colour[0]), style[0])


@svg
def gaps(ranking: Sequence[RankingRow], metric: Metric) -> Figure:
    """Each row's distance from the best member, with the paired interval."""
    figure = Figure((_WIDE, 0.8 + 0.25 * len(ranking)))
    axes = figure.subplots()
    axes.axvline(0, color=INK, linewidth=0.8)
    for place, row in enumerate(ranking):
        colour = GREEN if row.chosen else BLUE if row.kind == "combiner" else GREY
        gap = row.against_best_member.difference if row.against_best_member else None
        axes.plot(100 * gap.value if gap else 0, place, "o", color=colour, markersize=6)
        if gap:
            axes.plot([100 * gap.low, 100 * gap.high], [place, place], color=colour, linewidth=2)
    axes.set_yticks(range(len(ranking)), [_short(row.name) for row in ranking])
    axes.set_ylim(len(ranking) - 0.5, -0.5)
    axes.set_xlabel(f"Points of {METRIC_NAMES[metric]} above the best member")
    return figure


@svg
def score_against_rows(curve: Sequence[LearningPoint], metric: Metric) -> Figure:
    figure = Figure((5.0, 2.8))
    axes, rows = figure.subplots(), [point.rows for point in curve]
    axes.semilogx(rows, [100 * point.score for point in curve], "o-", color=BLUE)
    axes.set_xticks(rows, [f"{count:,}" for count in rows])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Rows learnt from", ylabel=f"{METRIC_NAMES[metric]}, in percent")
    return figure


@svg
def quality_against_speed(
    ranking: Sequence[RankingRow], full: RankingRow, cascade: CascadeSummary | None, metric: Metric
) -> Figure:
    figure = Figure((_WIDE, 3.6))
    axes = figure.subplots()
    if cascade:
        line = sorted([cascade, *cascade.others], key=lambda point: point.max_loss)
        speeds = [full.texts_per_second, *(point.texts_per_second for point in line)]
        scores = [full.scores[metric].value, *(point.score for point in line)]
        axes.plot(speeds, [100 * score for score in scores], ".-", color=GREEN, alpha=0.45)
    shown = [row for row in ranking if row == full or row.kind != "combiner"]
    for place, row in enumerate(sorted(shown, key=lambda row: row.texts_per_second)):
        point = row.texts_per_second, 100 * row.scores[metric].value
        colour = GREEN if row.chosen else BLUE if row == full else GREY
        name = "full ensemble" if row.kind == "combiner" else _short(row.name)
        axes.plot(*point, "o", color=colour, markersize=8)
        # The ensemble mostly lies above its members, whose names go below and beside them in turn.
        offset, side = ((0, -15), "center") if place % 2 else ((7, -3), "left")
        if row.chosen or row == full:
            offset, side = (0, 8), "left" if row.kind == "cascade" else "center"
        axes.annotate(name, point, offset, textcoords="offset points", ha=side)
    if all(row.texts_per_second for row in shown):
        _log_scale(axes, "{x:,.10g}")
    axes.margins(0.1, 0.2)
    axes.set(xlabel="Texts a second", ylabel=f"{METRIC_NAMES[metric]}, in percent")
    return figure


@svg
def learning_curves(members: Sequence[MemberRecord]) -> Figure:
    figure = Figure((_WIDE, 3.2 + 0.2 * (len(members) // 4)))
    training, validation, score = figure.subplots(1, 3, sharex=True)
    lines = []
    for place, member in enumerate(members):
        dashes, colour = divmod(place, len(_SERIES))
        look = {"color": _SERIES[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}
        epochs = [point.epoch for point in member.curve]
        training.plot(epochs, [point.train_loss for point in member.curve], marker="o", **look)
        validation.plot(epochs, [p.validation_loss for p in member.curve], marker="o", **look)
        scores = [100 * point.validation_score for point in member.curve]
        lines += score.plot(epochs, scores, marker="o", **look)
    training.set(xlabel="Epoch", ylabel="Training loss")
    validation.set(xlabel="Epoch", ylabel="Validation loss")
    score.set(xlabel="Epoch", ylabel="Validation macro F1")
    names = [_short(member.name) for member in members]
    figure.legend(lines, names, loc="outside lower center", ncols=4)
    return figure


@svg
def reliability(bins: Sequence[ReliabilityBin]) -> Figure:
    figure = Figure((5.0, 3.9))
    axes = figure.subplots()
    given, observed = [b.probability for b in bins], [b.observed for b in bins]
    fullest = max(part.count for part in bins)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    sizes = [22 + 200 * (part.count / fullest) ** 0.5 for part in bins]
    axes.scatter(given, observed, sizes, color=BLUE, edgecolors="white", zorder=3)
    axes.set(xlabel="Probability given", ylabel="Share that was right")
    return figure


@svg
def accuracy_against_share(curve: Sequence[Coverage]) -> Figure:
    figure = Figure((5.0, 3.2))
    axes = figure.subplots()
    shares, accuracies = [100 * p.answered for p in curve], [100 * (p.accuracy or 0) for p in curve]
    axes.plot(shares, accuracies, color=BLUE, linewidth=2)
    axes.set(xlabel="Texts answered, surest first (%)", ylabel="Answers that are right (%)")
    return figure


@svg
def trials(of_member: Sequence[TrialRecord]) -> Figure:
    """One member's search: how each trial went, and its score by learning rate."""
    figure = Figure((_WIDE, 3.2))
    progress, rates = figure.subplots(1, 2, sharey=True)
    legend = {}
    for trial in sorted(of_member, key=lambda trial: (trial.winner, trial.number == 0)):
        name, colour = _trial_kind(trial)
        look = {"color": colour, "marker": "x" if trial.stopped_early else "o"}
        scores = [100 * point.merit for point in trial.curve]
        steps = [point.step for point in trial.curve]
        [legend[name]] = progress.plot(steps, scores, markevery=[-1] if steps else None, **look)
        rate = trial.values.get("learning_rate")
        if isinstance(rate, float) and trial.score is not None:
            rates.plot(rate, 100 * trial.score, markersize=7, **look)
    held_out = f"Held-out {METRIC_NAMES[of_member[0].metric]}"
    progress.set(xlabel="Step", ylabel=held_out)
    progress.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    rates.set(xlabel="Learning rate", ylabel=held_out)
    rates.set_visible(bool(rates.lines))
    if rates.lines:
        _log_scale(rates, "{x:.2g}")
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
    return figure


def _trial_kind(trial: TrialRecord) -> tuple[str, str]:
    if trial.winner:
        return "winner", GREEN
    if trial.number == 0:
        return "preset's values", _SERIES[1]
    return ("stopped early", GREY) if trial.stopped_early else ("ran to the end", BLUE)


def _log_scale(axes: Axes, ticks: str) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ticks)
    axes.xaxis.set_minor_locator(NullLocator())


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else "…" + name[-_LONGEST_NAME:]
