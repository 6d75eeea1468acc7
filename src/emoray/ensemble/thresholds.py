"""Per-label thresholds on calibrated probabilities, for multi-label tasks."""

import numpy as np

from emoray.evaluation.metrics import Metric, ratio
from emoray.tasks import Flags, Floats

_STEPS = 100
_GRID = np.arange(_STEPS) / _STEPS
# With this many positives, a threshold lies halfway between the fitted one and its fallback.
_SHARED_PRIOR_POSITIVES = 50
_LABEL_PRIOR_POSITIVES = 10

# Precision alone would ask for almost no labels and recall alone for all, so each only leans.
_RECALL_WEIGHTS: dict[Metric, float] = {"precision": 0.2, "recall": 0.8}
_MEANS_OVER_LABELS: set[Metric] = {"macro-f1", "weighted-f1", "precision", "recall"}


def fit_thresholds(probabilities: Floats, targets: Flags, metric: Metric) -> Floats:
    """Shrink each label's best threshold towards a shared one, and that one towards a half."""
    steps = np.minimum((probabilities * _STEPS).astype(np.intp), _STEPS - 1)
    positives = targets.sum(axis=0)
    if metric in ("accuracy", "jaccard"):
        shared = own = _best_for_whole_texts(steps, targets, metric)
    else:
        chosen, hits = _counts_above(steps.T, None), _counts_above(steps.T, targets.T)
        recall_weight = _RECALL_WEIGHTS.get(metric, 0.5)
        shared = own = _best_for_f(chosen.sum(axis=0), hits.sum(axis=0), recall_weight)
        if metric in _MEANS_OVER_LABELS:
            own = _best_for_f(chosen, hits, recall_weight)
    fallback = _shrink(shared, 0.5, positives.sum() / _SHARED_PRIOR_POSITIVES)
    return _shrink(own, fallback, positives / _LABEL_PRIOR_POSITIVES)


def _best_for_f(chosen: Floats, hits: Floats, recall_weight: float) -> Floats:
    """On calibrated probabilities, F1 is highest at a threshold of half that highest F1.

    The height of the curve's peak is far less noisy than the place of the peak.
    """
    positives = hits[..., :1]
    f_score = ratio(hits, recall_weight * positives + (1 - recall_weight) * chosen)
    return f_score.max(axis=-1) * (1 - recall_weight)


def _best_for_whole_texts(steps: np.ndarray, targets: Flags, metric: Metric) -> Floats:
    chosen, hits = _counts_above(steps, None), _counts_above(steps, targets)
    overlap = ratio(hits, chosen + hits[:, :1] - hits, when_empty=1.0)
    curve = (overlap == 1 if metric == "accuracy" else overlap).sum(axis=0)
    return _GRID[curve == curve.max()].mean()


def _counts_above(steps: np.ndarray, only: Flags | None) -> Floats:
    """[row, threshold]: how many of a row's cells reach each threshold of the grid."""
    cells = steps + _STEPS * np.arange(len(steps))[:, None]
    counts = np.bincount(
        cells.ravel("K") if only is None else cells[only], None, len(steps) * _STEPS
    )
    return counts.reshape(-1, _STEPS)[:, ::-1].cumsum(axis=1)[:, ::-1].astype(np.float64)


def _shrink(fitted: Floats, fallback: Floats | float, evidence: Floats | float) -> Floats:
    return fallback + (fitted - fallback) * evidence / (evidence + 1)
