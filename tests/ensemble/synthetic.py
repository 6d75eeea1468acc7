"""Held-out logits with a known truth."""

import numpy as np

from emoray.ensemble.held_out import HeldOut


def draw(task, rows, noises=(1.0, 1.0, 1.0), labels=4, seed=0):
    """Logits and targets. A member without noise is perfectly calibrated."""
    random = np.random.default_rng(seed)
    truth = 2.5 * random.normal(size=(rows, labels)) - np.linspace(0.5, 2.5, labels)
    luck = (random.logistic if task.independent_labels else random.gumbel)(size=truth.shape)
    targets = task.decide(task.activate(truth + luck))
    return np.stack([truth + noise * random.normal(size=truth.shape) for noise in noises]), targets


def hold(task, logits, targets, costs=None, folds=(None, None)):
    names = [f"m{number}" for number in range(len(logits))]
    return HeldOut(task, names, logits, targets, costs or [1.0] * len(names), *folds)


def held_out(task, rows=300, **options):
    return hold(task, *draw(task, rows, **options))
