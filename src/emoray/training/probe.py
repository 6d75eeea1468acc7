"""A linear probe: logistic regression on fixed features, drawn toward those of the label names.

Cross-validation picks the penalty, and the temperature that turns the result into honest logits.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from emoray.data.dataset import Split
from emoray.data.splits import copy_groups, stratified_folds
from emoray.tasks import Flags, Floats, Task
from emoray.training.job import Job

ROWS_FOR_A_FIRST_HEAD = 2_000
ROWS_FOR_A_MEMBER = 5_000
"""More would add little to so simple a model."""

_PENALTIES = 0.06, 0.4, 2.5, 15.0
"""For features whose mean squared length is 1."""
_NAME_PENALTY = 0.2
"""Moving a label's weights toward its name costs this share of what another direction would."""
_BIAS_PENALTY = 0.01
_MOST_ITERATIONS = 25
_ROWS_PER_LABEL = 10
_TINY = 1e-30


def sample_rows(job: Job, most: int) -> np.ndarray:
    """With very many labels, it takes more."""
    shuffled = np.random.default_rng(job.run_seed).permutation(len(job.train))
    return np.sort(shuffled[: max(most, _ROWS_PER_LABEL * len(job.labels))])


@dataclass(frozen=True)
class Head:
    weights: Floats
    """[feature, label]"""
    bias: Floats

    def logits(self, features: Floats) -> Floats:
        return (features @ self.weights + self.bias).astype(np.float32)


@dataclass(eq=False)
class Probe:
    task: Task
    rows: Split
    features: Floats
    """[row, feature]"""
    name_features: Floats
    """[label, feature]"""
    class_weight_power: float
    folds: int
    seed: int

    @classmethod
    def of(cls, job: Job, features: Floats, name_features: Floats) -> Probe:
        power, folds = job.member.class_weight_power, job.member.cv_folds
        return cls(job.task, job.train, features, name_features, power, folds, job.run_seed)

    def head(self, share: float = 1) -> Head:
        """Fitted on this share of the rows."""
        rows, (penalty, temperature) = self._sample(self._shuffled, share), self._settings
        weights = self._regress(rows, penalty) / temperature
        bias = self._bias - self.features[rows].mean(axis=0) @ weights
        return Head(weights, bias.astype(np.float32))

    def out_of_fold(self, share: float = 1) -> Floats:
        """Each row's logits from a fit on this share of the other folds' rows."""
        penalty, temperature = self._settings
        margins = self._by_penalty[penalty] if share == 1 else self._margins(penalty, share)
        return (margins / temperature + self._bias).astype(np.float32)

    @cached_property
    def _settings(self) -> tuple[float, float]:
        fits = {penalty: self._temper(margins) for penalty, margins in self._by_penalty.items()}
        penalty = min(fits, key=lambda penalty: fits[penalty][0])
        return penalty, fits[penalty][1]

    @cached_property
    def _by_penalty(self) -> dict[float, Floats]:
        return {penalty: self._margins(penalty, 1) for penalty in _PENALTIES}

    def _margins(self, penalty: float, share: float) -> Floats:
        margins = np.zeros(self.rows.targets.shape, np.float32)
        for fold in np.unique(self._fold_of):
            left_out = self._fold_of == fold
            rows = self._sample(self._shuffled[~left_out[self._shuffled]], share)
            if len(rows):
                centred = self.features[left_out] - self.features[rows].mean(axis=0)
                margins[left_out] = centred @ self._regress(rows, penalty)
        return margins

    def _temper(self, margins: Floats) -> tuple[float, float]:
        """The lowest loss that a temperature gives, and that temperature."""

        def loss(log_temperature: float) -> float:
            chances = self.task.activate(margins / np.exp(log_temperature) + self._prior)
            # A few rows that are all told apart would otherwise drive it to zero.
            return self.task.log_loss(chances, self.rows.targets) + log_temperature**2 / 8

        best = minimize_scalar(loss, bounds=(-6, 3), options={"xatol": 0.02})
        return float(best.fun), float(np.exp(best.x))

    def _regress(self, rows: np.ndarray, penalty: float) -> Floats:
        """Give weights [feature, label] for centred features."""
        task, targets = self.task, self.rows.targets[rows].astype(np.float32)
        features, scale = _standardised(self.features[rows])
        names = self.name_features - self.name_features.mean(axis=0)
        names = (names / (np.linalg.norm(names, axis=1, keepdims=True) + _TINY)).T
        likeness, counts = features @ names, self._counts(self.rows.targets[rows])
        wanted, labels = counts[..., None] * task.to_ballots(targets), targets.shape[1]
        penalties = np.full(names.size + labels + 1, penalty, np.float32)
        penalties[names.size :] = [*[_BIAS_PENALTY] * labels, penalty * _NAME_PENALTY * labels]

        def loss(values: Floats) -> tuple[float, Floats]:
            values = values.astype(np.float32)
            own, bias, pull = np.split(values, [names.size, -1])
            chances = task.activate(features @ own.reshape(names.shape) + bias + pull * likeness)
            errors = counts * (chances - targets)
            parts = (features.T @ errors).ravel(), errors.sum(axis=0), [np.vdot(errors, likeness)]
            surprise = -np.vdot(wanted, np.log(task.to_ballots(chances) + _TINY))
            gradient = np.concatenate(parts) + penalties * values
            return float(surprise + np.vdot(penalties * values, values) / 2), gradient

        options = {"maxiter": _MOST_ITERATIONS, "maxcor": 5}
        best = minimize(loss, np.zeros(len(penalties)), (), "L-BFGS-B", True, options=options).x
        weights = best[: names.size].reshape(names.shape) + best[-1] * names
        return (weights / scale).astype(np.float32)

    def _counts(self, targets: Flags) -> Floats:
        """How much each row counts or, where labels are independent, each of its flags."""
        positives, negatives = (np.maximum(f.sum(axis=0), 1.0) for f in (targets, ~targets))
        weights = self.task.imbalance(positives, negatives) ** self.class_weight_power
        counts = np.where(targets, weights, 1)
        if not self.task.independent_labels:
            counts = counts.prod(axis=1, keepdims=True)
        return counts.astype(np.float32)

    @cached_property
    def _prior(self) -> Floats:
        return self.task.to_logits((self.rows.targets.sum(axis=0) + 1) / (len(self.rows) + 2))

    @property
    def _bias(self) -> Floats:
        """Thresholds make up for rare labels later. With one label a text, this has to."""
        return self._prior * (1 if self.task.independent_labels else 1 - self.class_weight_power)

    @cached_property
    def _fold_of(self) -> np.ndarray:
        distinct = int(copy_groups(self.rows.texts).max()) + 1
        return stratified_folds(self.rows, min(self.folds, distinct), self.seed)

    @cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(len(self.rows))

    @staticmethod
    def _sample(rows: np.ndarray, share: float) -> np.ndarray:
        return rows[: max(1, round(share * len(rows)))]


def _standardised(features: Floats) -> tuple[Floats, float]:
    centred = features - features.mean(axis=0)
    scale = float(np.linalg.norm(centred) / np.sqrt(len(centred))) or 1.0
    return (centred / scale).astype(np.float32), scale
