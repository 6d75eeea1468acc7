"""What to expect on new texts, what simpler answers score, and whether more labels would help."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from emoray.data.dataset import Dataset
from emoray.ensemble.combiners import PLAIN
from emoray.ensemble.fitting import cross_validate
from emoray.ensemble.held_out import HeldOut
from emoray.evaluation.bootstrap import PairedTest, Scored
from emoray.evaluation.metrics import Metric, scores
from emoray.evaluation.records import MemberRecord, Record
from emoray.evaluation.report.candidates import CandidateEvaluator
from emoray.tasks import Flags, Floats

type LogitsByRows = Mapping[int, Floats]
"""A probe's held-out logits, by the number of rows that it learnt from."""

_NEXT_DOUBLING = 0.8
"""Each doubling of the rows gains about this share of what the one before did."""
_GROWTH_OF_LEAD = 0.25
"""A model that leads the probe gains this share of its lead besides, with each doubling."""


class LearningPoint(Record):
    rows: int
    score: float


class FrozenProbe(Record):
    name: str
    score: float
    lead: PairedTest
    """Above zero, the model that ships is the better one."""
    learning_curve: list[LearningPoint]
    """On the rows that choices are made on."""
    gain_from_doubling: float
    """What twice the training rows would probably add."""


class Outlook(Record):
    """Scores are in the report's metric."""

    estimate: float
    """The score to expect on new texts."""
    rows_per_fit: int | None
    """Under cross-validation, the rows that the members learnt from before they gave a score."""
    trivial_score: float
    """Of the best answer that is the same for every text."""
    probe: FrozenProbe | None


def outlook_of(
    dataset: Dataset,
    evaluator: CandidateEvaluator,
    chosen: Scored,
    members: Sequence[MemberRecord],
    probes: Mapping[str, LogitsByRows],
) -> Outlook:
    """`members` are those that the model asks."""
    metric, probe, rows_per_fit = evaluator.metric, None, None
    if name := next((name for name in evaluator.best_members() if name in probes), None):
        probe = _frozen_probe(name, probes[name], evaluator, chosen)
    estimate = chosen.values[metric]
    if folds := min((member.folds for member in members if member.folds), default=0):
        rows_per_fit = round(len(dataset.train) * (1 - 1 / folds))
        if probe and evaluator.test_logits is None:
            gain = probe.gain_from_doubling + _GROWTH_OF_LEAD * max(0, estimate - probe.score)
            estimate += min(gain * math.log2(len(dataset.train) / rows_per_fit), (1 - estimate) / 3)
    return Outlook(
        estimate=estimate,
        rows_per_fit=rows_per_fit,
        trivial_score=_trivial_score(dataset, evaluator.targets, metric),
        probe=probe,
    )


def _frozen_probe(
    name: str, logits: LogitsByRows, evaluator: CandidateEvaluator, chosen: Scored
) -> FrozenProbe:
    held_out, metric = evaluator.held_out, evaluator.metric

    def score(rows: int) -> float:
        alone = HeldOut(held_out.task, [name], logits[rows][None], held_out.targets, [1.0])
        return cross_validate(alone, PLAIN, None, metric, evaluator.seed).score

    curve = [LearningPoint(rows=rows, score=score(rows)) for rows in sorted(logits)]
    scored = evaluator.score(evaluator.alone(name))
    return FrozenProbe(
        name=name,
        score=scored.values[metric],
        lead=chosen.against(scored, metric),
        learning_curve=curve,
        gain_from_doubling=_gain_from_doubling(curve[-3:]),
    )


def _gain_from_doubling(curve: Sequence[LearningPoint]) -> float:
    """Errors fall as a power of the rows. Carry that on from the last point."""
    if len(curve) < 2:
        return 0.0
    errors = np.array([max(1 - point.score, 1e-3) for point in curve])
    slope = np.polyfit(np.log2([point.rows for point in curve]), np.log2(errors), 1)[0]
    return float((1 - curve[-1].score) * max(0, 1 - 2 ** (_NEXT_DOUBLING * slope)))


def _trivial_score(dataset: Dataset, targets: Flags, metric: Metric) -> float:
    """The commonest label or, where a text can have several, also no label and every label."""
    commonest = np.arange(len(dataset.labels)) == dataset.train.targets.sum(axis=0).argmax()
    answers = [commonest]
    if dataset.task.independent_labels:
        answers += [np.zeros_like(commonest), np.ones_like(commonest)]
    return max(scores(targets, np.tile(each, (len(targets), 1)))[metric] for each in answers)
