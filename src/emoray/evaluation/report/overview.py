"""The report's first screen: how good the model is, whether that holds, and what to do next."""

from dataclasses import dataclass

from emoray.data.wording import counted, quoted
from emoray.evaluation.report import verdict
from emoray.evaluation.report.build import Report
from emoray.evaluation.wording import METRIC_NAMES, percent
from emoray.member_kinds import member_kind

_WORST_LABELS = 3
_FEW_ROWS_FOR_A_LABEL = 10
_SHARE_WORTH_ANSWERING = 0.25
_MEANINGS = {
    "macro-f1": "which counts rare labels as much as common ones",
    "micro-f1": "which weighs missed labels and wrong ones together",
    "weighted-f1": "which weighs each label by how common it is",
    "jaccard": "the overlap of its labels with the right ones",
    "precision": "how often a label that it gives is right",
    "recall": "how often it finds a label that is there",
}


@dataclass(frozen=True)
class Overview:
    """Backticks mark commands in `next_steps`, which quote nothing of the user's."""

    title: str
    quality: list[str]
    trust: list[str]
    failures: list[str]
    next_steps: list[str]


def overview(report: Report) -> Overview:
    right = f"{report.chosen.scores['accuracy'].value:.0%}"
    title = f"The model gives {right} of texts the right label"
    if report.task == "multi-label":
        recall, precision = (_micro(report, side) for side in ("support", "predicted"))
        title = (
            f"The model finds {recall:.0%} of labels, and {precision:.0%} that it gives are right"
        )
    return Overview(title, _quality(report), _trust(report), _failures(report), next_steps(report))


def _micro(report: Report, side: str) -> float:
    hits = sum(row.recall * row.support for row in report.per_label)
    return hits / max(1, sum(getattr(row, side) for row in report.per_label))


def _quality(report: Report) -> list[str]:
    outlook, meaning = report.outlook, _MEANINGS.get(report.metric)
    name = METRIC_NAMES[report.metric] + (f", {meaning}" if meaning else "")
    sentences = [
        f"That is its {name}. 100 is perfect.",
        f"Always giving the same answer scores {percent(outlook.trivial_score)}.",
    ]
    if outlook.probe:
        sentences.append(
            f"A simple model that trains in seconds scores {percent(outlook.probe.score)}."
        )
    return sentences


def _trust(report: Report) -> list[str]:
    score, texts = report.chosen.scores[report.metric], counted(report.rows, "text")
    how = {
        "test": f"It was measured on {texts} that played no part in training.",
        "out-of-fold": f"Each of {texts} was scored by a copy of the model that had not seen it.",
        "validation": f"It was measured on {texts} that the model did not learn.",
    }
    sentences = [
        how[report.split],
        f"With other texts like them, expect {100 * score.low:.0f} to {100 * score.high:.0f}.",
    ]
    if round(100 * report.outlook.estimate) > round(100 * score.value):
        estimate = f"{100 * report.outlook.estimate:.0f}"
        sentences.append(
            f"The finished model has learnt them all, so it should reach about {estimate}."
        )
    return sentences + verdict.cautions(report.split, report.rows, report.data.duplicates)


def _failures(report: Report) -> list[str]:
    scored = [row for row in report.per_label if row.support and row.f1 < 1]
    if not scored:
        return ["It made no mistake on the labels of these texts."]
    worst = sorted(scored, key=lambda row: row.f1)[:_WORST_LABELS]
    named = ", ".join(f"{quoted([row.label])} ({100 * row.f1:.0f})" for row in worst)
    sentences = [f"Its weakest labels, by F1, are {named}."]
    matrix = report.confusion
    count, true, given = max(
        (count, true, given)
        for true, row in zip(matrix.labels, matrix.counts, strict=True)
        for given, count in zip(matrix.labels, row, strict=True)
        if true != given or len(matrix.labels) == 1
    )
    if count > 1 and true != given:
        sentences.append(
            f"Most often it takes {quoted([true])} for {quoted([given])}: {count:,} times."
        )
    return sentences


def next_steps(report: Report) -> list[str]:
    steps, probe = [], report.outlook.probe
    if report.plan and not any(member_kind(m.kind).trains_in_steps for m in report.members):
        steps.append("No encoder was fine-tuned. The default run has some, given the `--minutes`.")
    rarest = min(report.data.label_counts["train"].values())
    if rarest < _FEW_ROWS_FOR_A_LABEL or (
        probe and probe.gain_from_doubling >= verdict.GAIN_WORTH_LABELLING
    ):
        steps.append("More labelled texts would help. `emoray suggest` picks the most useful.")
    if report.mistakes:
        steps.append("Some mistakes may be in your labels. `emoray audit` lists the likely ones.")
    useful = [row for row in report.review.promises if row.answered >= _SHARE_WORTH_ANSWERING]
    if useful:
        best = min(useful, key=lambda row: abs(row.asked - 0.95))
        steps.append(
            f"`emoray serve --accuracy {best.asked:g}` answers about {best.answered:.0%} of texts "
            "alone, and marks the rest for a person."
        )
    return steps or ["`emoray serve` starts an endpoint, with a page to try the model."]
