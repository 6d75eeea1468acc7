"""Rescale a combiner's output so that, of the scores near 0.8, about 80% are right."""

from dataclasses import dataclass

import numpy as np

from emoray.ensemble.optimise import Parameter, most_probable
from emoray.evaluation.metrics import ratio
from emoray.tasks import MULTI_LABEL, Flags, Floats, Task

# The priors' standard deviations. Slopes are fitted as logarithms, which keeps them positive.
_SHARED_SPREAD = 1.0
_LABEL_SLOPE_SPREAD = 0.2
_LABEL_BIAS_SPREAD = 1.0
_BINS = 48


@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising straight line through each label's logits."""

    slope: Floats
    bias: Floats

    def apply(self, task: Task, probabilities: Floats) -> Floats:
        return task.activate(task.to_logits(probabilities) * self.slope + self.bias)

    def undo(self, task: Task, probabilities: Floats) -> Floats:
        return task.activate((task.to_logits(probabilities) - self.bias) / self.slope)


def fit_temperature(task: Task, probabilities: Floats, targets: Flags) -> Calibration:
    """One slope for all labels and no bias, so that the top label never changes."""
    logits = task.to_logits(probabilities)

    def loss(log_slope: Floats) -> tuple[float, list[Floats]]:
        scaled = logits * np.exp(log_slope)
        calibrated = task.activate(scaled)
        return task.log_loss(calibrated, targets), [((calibrated - targets) * scaled).sum()]

    (log_slope,) = most_probable(loss, [Parameter(np.zeros(1), _SHARED_SPREAD, len(targets))])
    labels = targets.shape[1]
    return Calibration(np.exp(log_slope).repeat(labels), np.zeros(labels))


def fit_platt(probabilities: Floats, targets: Flags) -> Calibration:
    """A slope and a bias for each yes-or-no label. Rare labels stay near the shared ones."""
    logits, texts, positives = _binned(MULTI_LABEL.to_logits(probabilities), targets)
    # Lines turn about the middle of the data, so that a steep one needs no large bias.
    pivot = ratio((logits * positives).sum(axis=0), positives.sum(axis=0))
    pivot = (pivot + ratio((logits * texts).sum(axis=0), texts.sum(axis=0))) / 2
    centred = logits - pivot

    def loss(
        log_slope: Floats, own_log_slope: Floats, shift: Floats, own_shift: Floats
    ) -> tuple[float, list[Floats]]:
        scaled = centred * np.exp(log_slope + own_log_slope)
        line = scaled + pivot + shift + own_shift
        errors = texts * MULTI_LABEL.activate(line) - positives
        by_slope, by_shift = (errors * scaled).sum(axis=0), errors.sum(axis=0)
        value = (texts * np.logaddexp(0, line) - positives * line).sum()
        return value, [by_slope.sum(), by_slope, by_shift.sum(), by_shift]

    doubt = ratio(positives * (texts - positives), texts)
    by_slope, by_shift = (doubt * centred**2).sum(axis=0), doubt.sum(axis=0)
    log_slope, own_log_slope, shift, own_shift = most_probable(
        loss,
        [
            Parameter(np.zeros(1), _SHARED_SPREAD, by_slope.sum()),
            Parameter(np.zeros_like(pivot), _LABEL_SLOPE_SPREAD, by_slope),
            Parameter(np.zeros(1), _SHARED_SPREAD, by_shift.sum()),
            Parameter(np.zeros_like(pivot), _LABEL_BIAS_SPREAD, by_shift),
        ],
    )
    slope = np.exp(log_slope + own_log_slope)
    return Calibration(slope, pivot * (1 - slope) + shift + own_shift)


def _binned(logits: Floats, targets: Flags) -> tuple[Floats, Floats, Floats]:
    """The mean logit, the texts and the positives in each [bin, label]: far fewer cells to fit."""
    labels = targets.shape[1]
    lowest, highest = logits.min(axis=0, initial=np.inf), logits.max(axis=0, initial=-np.inf)
    bins = ((logits - lowest) * ratio(np.array(_BINS - 1), highest - lowest)).astype(np.intp)
    cells = (bins * labels + np.arange(labels)).ravel()
    total, texts, positives = (
        np.bincount(cells, weights, _BINS * labels).reshape(_BINS, labels).astype(np.float64)
        for weights in (logits.ravel(), None, targets.ravel())
    )
    return ratio(total, texts), texts, positives
