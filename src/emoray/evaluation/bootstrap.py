"""How far a score, or the gap between two scores, can be trusted."""

from dataclasses import dataclass

import numpy as np

from emoray.evaluation.metrics import METRICS, Metric, resampled_f1, resampled_scores, scores
from emoray.evaluation.records import Record
from emoray.tasks import Flags, Floats

RESAMPLES = 1000
MOST_RESAMPLED_TEXTS = 10_000
SIGNIFICANCE = 0.05
_ROUNDING = 1e-9


class Interval(Record):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class PairedTest(Record):
    difference: Interval
    p_value: float
    significant: bool


class Bootstrap:
    """One set of resamples of a split, shared by everything scored on it so that gaps are paired.

    A large split is stood in for by a random part of it, whose spread is scaled to the full size.
    """

    def __init__(self, targets: Flags, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.targets = targets
        self._rows = random.permutation(len(targets))[:MOST_RESAMPLED_TEXTS]
        size = len(self._rows)
        self._scale = np.sqrt(size / len(targets))
        # The first row holds each text once, and gives the score that the others vary around.
        self._counts = np.ones((1 + RESAMPLES, size), dtype=np.float32)
        for counts in self._counts[1:]:
            counts[:] = np.bincount(random.integers(size, size=size), minlength=size)

    def score(self, decisions: Flags) -> Scored:
        values = scores(self.targets, decisions)
        drawn = resampled_scores(self.targets[self._rows], decisions[self._rows], self._counts)
        samples = {
            metric: np.clip(values[metric] + (draws[1:] - draws[0]) * self._scale, 0, 1)
            for metric, draws in drawn.items()
        }
        return Scored(decisions, values, samples)

    def label_gaps(self, first: Flags, second: Flags) -> list[tuple[float, float, PairedTest]]:
        """For each label, the two F1 scores, and the second's lead."""
        once, rows = np.ones((1, len(first)), np.float32), self._rows
        before, after = (resampled_f1(self.targets, own, once)[0] for own in (first, second))
        drawn = [resampled_f1(self.targets[rows], f[rows], self._counts) for f in (first, second)]
        changes = drawn[1] - drawn[0]
        gaps = after - before + (changes[1:] - changes[0]) * self._scale
        by_label = zip(before, after, gaps.T, (first != second).sum(axis=0).tolist(), strict=True)
        return [(a, b, _paired_test(b - a, own, disputed)) for a, b, own, disputed in by_label]


@dataclass(frozen=True)
class Scored:
    """Decisions with their scores on the split and on each resample of it."""

    decisions: Flags
    values: dict[Metric, float]
    samples: dict[Metric, Floats]

    def intervals(self) -> dict[Metric, Interval]:
        return {metric: _interval(self.values[metric], self.samples[metric]) for metric in METRICS}

    def against(self, other: Scored, metric: Metric) -> PairedTest:
        """Test, two-sided, whether this score differs from the other's."""
        disputed = int((self.decisions != other.decisions).any(axis=1).sum())
        gap = self.values[metric] - other.values[metric]
        return _paired_test(gap, self.samples[metric] - other.samples[metric], disputed)


def _paired_test(gap: float, gaps: Floats, disputed: int) -> PairedTest:
    """`disputed` is the number of texts that the two answer differently."""
    difference = _interval(gap, gaps)
    crossings = min(np.sum(gaps <= _ROUNDING), np.sum(gaps >= -_ROUNDING))
    # A bootstrap is too sure of a handful of texts. No exact test on the disputed ones could give
    # less than the chance of all of them falling one way.
    p_value = min(1.0, max(2 * (crossings + 1) / (len(gaps) + 1), 2 * 0.5**disputed))
    significant = p_value < SIGNIFICANCE and not difference.low <= 0 <= difference.high
    return PairedTest(difference=difference, p_value=p_value, significant=significant)


def _interval(value: float, samples: Floats) -> Interval:
    low, high = np.quantile(samples, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    return Interval(value=value, low=min(low, value), high=max(high, value))
