"""Whether a text is like those that a member learnt from, judged by the features that it reads.

A text's distance is the Mahalanobis distance to the nearest label's centre (Lee et al. 2018).
"""

import math
from dataclasses import dataclass

import numpy as np

from emoray.tasks import Flags, Floats

FALSE_ALARMS = 0.05
"""The share of ordinary texts that are taken for unfamiliar."""
_SHRINKAGE = 0.5
"""Of the covariance, toward a round one. A few hundred rows cannot show all its directions."""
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
        return _squared_distances(features @ self.whitening, self.centres).min(axis=1) > self.limit

    @classmethod
    def fit(cls, features: Floats, logits: Floats, targets: Flags) -> Familiarity:
        """From rows that the member had not learnt, since it draws those closer than new ones."""
        rows = np.random.default_rng(0).permutation(len(features))[:_MOST_ROWS]
        # A row counts for the likeliest of its labels or, if it has none, for the likeliest of all.
        labels = np.where(targets, logits, logits - np.ptp(logits) - 1).argmax(axis=1)[rows]
        features, width = features[rows].astype(np.float64), features.shape[1]
        if width == 1:
            # A lone feature is a distance already, such as a text's share of unknown n-grams.
            return cls(np.ones((1, 1)), np.zeros((1, 1)), _limit(np.square(features[:, 0])))
        _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        centres = np.stack([features[groups == own].mean(axis=0) for own in range(len(sizes))])
        residuals, weight = features - centres[groups], (1 - _SHRINKAGE) / len(rows)
        round_part = max(np.square(residuals).mean(), 1e-3 * features.var(axis=0).mean(), 1e-9)
        covariance = weight * residuals.T @ residuals + _SHRINKAGE * round_part * np.eye(width)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        centres = centres @ whitening
        distances = _leaving_one_out(features @ whitening, centres, groups, weight)
        return cls(whitening.astype(np.float32, "C"), centres.astype(np.float32), _limit(distances))


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    """[point, centre]"""
    # Texts lie close together, far from the origin, where squares would lose the differences.
    middle = centres.mean(axis=0)
    points, centres = points - middle, centres - middle
    lengths = np.square(points).sum(axis=1, keepdims=True)
    return lengths + np.square(centres).sum(axis=1) - 2 * points @ centres.T


def _leaving_one_out(points: Floats, centres: Floats, groups: np.ndarray, weight: float) -> Floats:
    """Each whitened row's distance, had it not been among the rows (by Sherman and Morrison)."""
    sizes, own = np.bincount(groups)[groups], (np.arange(len(points)), groups)
    residuals, further = points - centres[groups], sizes / np.maximum(sizes - 1, 1)
    distances = _squared_distances(points, centres)
    along = (points * residuals).sum(axis=1, keepdims=True) - residuals @ centres.T
    gain = weight * further / np.maximum(1 - weight * further * distances[own], 1e-9)
    distances += gain[:, None] * np.square(along)
    distances[own] = np.where(sizes > 1, distances[own] * np.square(further), np.inf)
    return distances.min(axis=1)


def _limit(distances: Floats) -> Floats:
    """With too few rows for this rank, no text can be called unusual."""
    rank = math.ceil((len(distances) + 1) * (1 - FALSE_ALARMS)) - 1
    return np.append(np.sort(distances), np.inf)[rank : rank + 1]
