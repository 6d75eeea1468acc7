"""Whether a text is like those that a member learnt from, judged by the features that it reads.

A text's distance is the Mahalanobis distance to the nearest label's centre (Lee et al. 2018).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from emoray.tasks import Flags, Floats

FALSE_ALARMS = 0.05
"""The share of ordinary texts that are taken for unfamiliar."""
_SHRINKAGE = 0.5
"""Of the covariance, toward a round one. A few hundred rows cannot show all its directions."""
_PARTS = 5
_MOST_ROWS = 4_000


@dataclass(frozen=True, eq=False)
class Familiarity:
    whitening: Floats
    """[feature, feature]"""
    centres: Floats
    """[centre, feature], already whitened."""
    limit: Floats
    """One number: the longest distance that is still familiar."""

    def is_unfamiliar(self, features: Floats) -> Flags:
        return self._distances(features) > self.limit

    @classmethod
    def fit(cls, features: Floats, logits: Floats, targets: Flags) -> Familiarity:
        """From rows that the member had not learnt, since it draws those closer than new ones."""
        rows = np.random.default_rng(0).permutation(len(features))[:_MOST_ROWS]
        # A row counts for the likeliest of its labels or, if it has none, for the likeliest of all.
        labels = np.where(targets, logits, logits - np.ptp(logits) - 1).argmax(axis=1)[rows]
        features = features[rows].astype(np.float64)
        distances = np.full(len(rows), np.inf)
        for part in range(_PARTS if len(rows) >= _PARTS else 0):
            left_out = np.arange(len(rows)) % _PARTS == part
            others = cls._around(features[~left_out], labels[~left_out])
            distances[left_out] = others._distances(features[left_out])
        # With too few rows for this rank, no text can be called unusual.
        rank = math.ceil((len(rows) + 1) * (1 - FALSE_ALARMS)) - 1
        limit = np.append(np.sort(distances), np.inf)[rank : rank + 1]
        return replace(cls._around(features, labels), limit=limit)

    @classmethod
    def _around(cls, features: Floats, labels: np.ndarray) -> Familiarity:
        width, limit = features.shape[1], np.full(1, np.inf)
        if width == 1:
            # A lone feature is a distance already, such as a text's share of unknown n-grams.
            return cls(np.ones((1, 1), np.float32), np.zeros((1, 1), np.float32), limit)
        groups = np.unique(labels, return_inverse=True)[1]
        centres = np.stack(
            [features[groups == own].mean(axis=0) for own in range(groups.max() + 1)]
        )
        residuals = features - centres[groups]
        round_part = max(np.square(residuals).mean(), 1e-3 * features.var(axis=0).mean(), 1e-9)
        covariance = residuals.T @ residuals * (1 - _SHRINKAGE) / len(residuals)
        covariance[np.diag_indices(width)] += _SHRINKAGE * round_part
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        return cls(
            whitening.astype(np.float32, "C"), (centres @ whitening).astype(np.float32), limit
        )

    def _distances(self, features: Floats) -> Floats:
        """Squared."""
        middle = self.centres.mean(axis=0)
        # Texts lie close together, far from the origin, where squares would lose the differences.
        points, centres = features @ self.whitening - middle, self.centres - middle
        to_centres = np.square(centres).sum(axis=1) - 2 * points @ centres.T
        return np.square(points).sum(axis=1) + to_centres.min(axis=1)
