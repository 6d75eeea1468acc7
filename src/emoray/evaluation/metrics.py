"""Scores for decisions and targets held as boolean matrices [text, label]."""

from typing import Literal, get_args

import numpy as np

from emoray.tasks import Flags, Floats

Metric = Literal[
    "accuracy", "precision", "recall", "macro-f1", "micro-f1", "weighted-f1", "jaccard"
]
METRICS: tuple[Metric, ...] = get_args(Metric)


def scores(targets: Flags, decisions: Flags) -> dict[Metric, float]:
    """Every metric, from 0 to 1."""
    once = np.ones((1, len(targets)), dtype=np.float32)
    return {
        metric: float(values[0])
        for metric, values in resampled_scores(targets, decisions, once).items()
    }


def resampled_scores(targets: Flags, decisions: Flags, counts: Floats) -> dict[Metric, Floats]:
    """Every metric for each resample, where `counts` [resample, text] says how often a text is in.

    Precision and recall are macro averages. A macro average leaves out labels that are in neither
    the targets nor the decisions. Accuracy asks for the exact set of labels, and Jaccard is the
    mean over texts, in which no label against no label scores 1.
    """
    both, either = targets & decisions, targets | decisions
    union = either.sum(axis=1)
    per_text = np.stack([both.sum(axis=1) == union, ratio(both.sum(axis=1), union, 1.0)], axis=1)
    accuracy, jaccard = ratio(counts @ per_text, counts.sum(axis=1, keepdims=True)).T
    hits, actual, predicted = _tallies(targets, decisions, counts)
    f1 = ratio(2 * hits, actual + predicted)
    labels_seen = (actual + predicted > 0).sum(axis=1)
    return {
        "accuracy": accuracy,
        "precision": ratio(ratio(hits, predicted).sum(axis=1), labels_seen),
        "recall": ratio(ratio(hits, actual).sum(axis=1), labels_seen),
        "macro-f1": ratio(f1.sum(axis=1), labels_seen),
        "micro-f1": ratio(2 * hits.sum(axis=1), (actual + predicted).sum(axis=1)),
        "weighted-f1": ratio((f1 * actual).sum(axis=1), actual.sum(axis=1)),
        "jaccard": jaccard,
    }


def resampled_f1(targets: Flags, decisions: Flags, counts: Floats) -> Floats:
    """[resample, label]"""
    hits, actual, predicted = _tallies(targets, decisions, counts)
    return ratio(2 * hits, actual + predicted)


def _tallies(targets: Flags, decisions: Flags, counts: Floats) -> list[Floats]:
    flags = targets & decisions, targets, decisions
    return [(counts @ own.astype(counts.dtype)).astype(np.float64) for own in flags]


def ratio(top: np.ndarray, bottom: np.ndarray, when_empty: float = 0.0) -> Floats:
    """Divide, giving `when_empty` where there is nothing to divide by."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), when_empty)
    return np.divide(top, bottom, out=result, where=bottom > 0)
