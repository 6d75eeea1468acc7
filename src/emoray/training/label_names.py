"""A head for texts that have no labels, from the embeddings of the labels' names.

Each label starts at its name, and moves toward the texts that lie nearest to it. Names and texts
are different kinds of writing, so a label's own texts describe it better than its name does.
"""

import numpy as np

from emoray.tasks import SINGLE_LABEL, Floats, Task
from emoray.training.probe import Head

_ROUNDS = 3
_SHARPNESS = 2.0
"""Logits for each standard deviation of likeness."""
_WEIGHT_OF_A_NAME = 0.5
_ROWS_TO_TRUST = 20
"""With this many texts for a label, they count half as much as they could."""
_LIKENESS_OF_A_LABEL = 0.4
"""In standard deviations, where a text can have several."""


def head_from_names(task: Task, features: Floats, names: Floats) -> Head:
    texts = features - (middle := features.mean(axis=0) * len(features) / (len(features) + 10))
    names = centres = _unit(names - names.mean(axis=0))
    for _ in range(_ROUNDS):
        weights, bias = _balanced(texts, centres)
        shares = SINGLE_LABEL.activate(texts @ weights + bias)
        rows = shares.sum(axis=0)[:, None]
        own = _unit(shares.T @ texts) * rows / (rows + _ROWS_TO_TRUST)
        centres = _unit(_WEIGHT_OF_A_NAME * names + own)
    weights, bias = _balanced(texts, centres)
    if task.independent_labels:
        bias = np.full_like(bias, -_SHARPNESS * _LIKENESS_OF_A_LABEL)
    return Head(weights.astype(np.float32), (bias - middle @ weights).astype(np.float32))


def _balanced(texts: Floats, centres: Floats) -> tuple[Floats, Floats]:
    """Weights, and a bias against the labels that are near to everything."""
    weights = centres.T * _SHARPNESS / ((texts @ centres.T).std() or 1)
    rows = SINGLE_LABEL.activate(texts @ weights).sum(axis=0)
    return weights, -np.log((rows + 1) / (rows.mean() + 1))


def _unit(rows: Floats) -> Floats:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)
