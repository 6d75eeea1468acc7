"""What a cascade gives up by answering for the ensemble, in any metric.

It is judged by the ensemble's calibrated probabilities, which are far less noisy than labels. So
a changed label costs little where the ensemble could have gone either way. Losses are counted in
mistakes: what one wrong label costs in micro F1.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from emoray.ensemble.ensemble import Ensemble
from emoray.evaluation.metrics import Metric, ratio
from emoray.tasks import Flags, Floats

_CONFIDENCE = 0.95
_USUAL_CHANGE = 1 / 3
"""The share of a mistake that one changed label comes to."""


class Loss(ABC):
    def __init__(
        self, metric: Metric, ensemble: Ensemble, chances: Floats, decisions: Flags
    ) -> None:
        """The calibrated ensemble gives the validation texts `chances` and `decisions`."""
        self._metric, self._ensemble = metric, ensemble
        self._chances, self._decisions = chances, decisions
        self._mistakes = max(float(_sizes(chances, decisions).sum()), 1)
        """As many as would cost the whole score."""
        self._weights: Floats = np.ones(1)
        """What a change to each label counts for."""

    @abstractmethod
    def of(self, decisions: Flags) -> Floats:
        """What each text is expected to lose by these labels. A gain makes up for no loss."""

    def upper_bound(self, losses: Floats) -> float:
        """What new texts lose at most. Fay and Feuer's bound holds for a few rare events too.

        It adds one change that was not seen. That falls on any label alike, however rare.
        """
        from scipy.special import gammaincinv

        unseen = _USUAL_CHANGE * self._weights
        mean = float(losses.sum() + unseen.mean())
        variance = float(np.square(losses).sum() + np.square(unseen).mean())
        bound = float(gammaincinv(mean**2 / variance, _CONFIDENCE)) * variance / mean
        return bound / self._mistakes

    def share(self, losses: Floats) -> float:
        return float(losses.sum()) / self._mistakes

    def rows_needed(self, max_loss: float) -> int:
        """With fewer validation rows, even a cascade that changes no answer cannot be trusted."""
        return math.ceil(len(self._decisions) * self.upper_bound(np.zeros(0)) / max_loss)


class MicroLoss(Loss):
    """Micro F1, which for one label a text is accuracy and Jaccard as well."""

    def of(self, decisions: Flags) -> Floats:
        changed = decisions != self._decisions
        if self._ensemble.task.independent_labels:
            return (np.abs(self._chances - self._ensemble.thresholds) * changed).sum(axis=1)
        # Users who compare with the full ensemble see every change, so none is free.
        regret = (self._chances * self._decisions - self._chances * decisions).sum(axis=1)
        return np.maximum(regret, _USUAL_CHANGE) * changed.any(axis=1)


class LabelMeanLoss(Loss):
    """A mean of labels' scores, by its slope: a change counts for more on a label of few texts."""

    def __init__(
        self, metric: Metric, ensemble: Ensemble, chances: Floats, decisions: Flags
    ) -> None:
        super().__init__(metric, ensemble, chances, decisions)
        actual, hits = chances.sum(axis=0), (chances * decisions).sum(axis=0)
        # Precision, recall and F1 all divide the hits by a mix of predicted and actual texts.
        mix = {"precision": 1.0, "recall": 0.0}.get(metric, 0.5)
        sizes = np.maximum(mix * decisions.sum(axis=0) + (1 - mix) * actual, 1)
        shares = (
            ratio(actual, actual.sum(keepdims=True)) if metric == "weighted-f1" else 1 / len(sizes)
        )
        self._weights = self._mistakes * shares / sizes
        self._break_even = mix * hits / sizes
        """The probability above which giving a label raises its score."""

    def of(self, decisions: Flags) -> Floats:
        taken = self._decisions.astype(np.int8) - decisions
        return np.maximum((taken * (self._chances - self._break_even)) @ self._weights, 0)


class TextMeanLoss(Loss):
    """Accuracy or Jaccard with several labels a text: a mean of texts' scores."""

    def __init__(
        self, metric: Metric, ensemble: Ensemble, chances: Floats, decisions: Flags
    ) -> None:
        super().__init__(metric, ensemble, chances, decisions)
        self._weights = np.full(1, self._mistakes / len(decisions))
        self._full = self._expected(decisions)

    def of(self, decisions: Flags) -> Floats:
        return np.maximum(self._full - self._expected(decisions), 0) * self._weights

    def _expected(self, decisions: Flags) -> Floats:
        exact = np.where(decisions, self._chances, 1 - self._chances).prod(axis=1)
        if self._metric == "accuracy":
            return exact
        both = (self._chances * decisions).sum(axis=1)
        either = np.maximum(self._chances, decisions).sum(axis=1)
        return np.where(decisions.any(axis=1), ratio(both, either), exact)


def budgeted_losses(
    metric: Metric, ensemble: Ensemble, chances: Floats, decisions: Flags
) -> dict[Metric, Loss]:
    """Micro F1 too, or a mean over labels would let the commonest ones go for next to nothing."""
    metrics: list[Metric] = [metric, "micro-f1"]
    return {each: loss_for(each, ensemble, chances, decisions) for each in metrics}


def loss_for(metric: Metric, ensemble: Ensemble, chances: Floats, decisions: Flags) -> Loss:
    kind: type[Loss] = LabelMeanLoss
    if metric in ("micro-f1", "accuracy", "jaccard"):
        whole_texts = metric != "micro-f1" and ensemble.task.independent_labels
        kind = TextMeanLoss if whole_texts else MicroLoss
    return kind(metric, ensemble, chances, decisions)


def rarities(chances: Floats, decisions: Flags) -> Floats:
    """How many times fewer texts each label has than the average one, and at least 1."""
    sizes = np.maximum(_sizes(chances, decisions), 1)
    return np.maximum(sizes.mean() / sizes, 1)


def _sizes(chances: Floats, decisions: Flags) -> Floats:
    """Half of each label's F1 denominator."""
    return (decisions.sum(axis=0) + chances.sum(axis=0)) / 2
