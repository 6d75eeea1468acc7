"""What a cascade gives up by answering for the ensemble, as a share of micro F1.

It is judged by the ensemble's calibrated probabilities, which are far less noisy than labels. So
a changed label costs little where the ensemble could have gone either way.
"""

import math

import numpy as np

from emoray.ensemble.fitting import Trial
from emoray.tasks import Flags, Floats

_CONFIDENCE = 0.95
_USUAL_CHANGE = 1 / 3
"""The share of a mistake that one changed label comes to."""


class Loss:
    def __init__(self, full: Trial, decisions: Flags) -> None:
        """`decisions` are the labels that the full ensemble gives the validation texts."""
        self._ensemble, self._chances = full.ensemble, full.probabilities
        self._decisions = decisions
        # Half of F1's denominator, which for one label a text is the number of texts.
        self._labels = max(float(decisions.sum() + self._chances.sum(dtype=np.float64)) / 2, 1)

    def of(self, decisions: Flags) -> Floats:
        """The mistakes that each text is expected to gain from these labels."""
        changed = decisions != self._decisions
        if self._ensemble.task.independent_labels:
            return (np.abs(self._chances - self._ensemble.thresholds) * changed).sum(axis=1)
        # Users who compare with the full ensemble see every change, so none is free.
        regret = (self._chances * self._decisions - self._chances * decisions).sum(axis=1)
        return np.maximum(regret, _USUAL_CHANGE) * changed.any(axis=1)

    def upper_bound(self, losses: Floats) -> float:
        """What new texts lose at most. Fay and Feuer's bound holds for a few rare events too."""
        from scipy.special import gammaincinv

        mean = float(losses.sum()) + _USUAL_CHANGE
        variance = float(np.square(losses).sum()) + _USUAL_CHANGE**2
        return float(gammaincinv(mean**2 / variance, _CONFIDENCE)) * variance / mean / self._labels

    def share(self, losses: Floats) -> float:
        return float(losses.sum()) / self._labels

    def rows_needed(self, max_loss: float) -> int:
        """With fewer validation rows, even a cascade that changes no answer cannot be trusted."""
        return math.ceil(len(self._decisions) * self.upper_bound(np.zeros(0)) / max_loss)
