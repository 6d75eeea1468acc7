"""How much each label counts in the loss."""

import numpy as np

from emoray.config.schema import Recipe
from emoray.tasks import Flags, Floats, Task


def class_weights(task: Task, targets: Flags, recipe: Recipe) -> Floats:
    positives = targets.sum(axis=0).clip(min=1).astype(np.float64)
    negatives = (~targets).sum(axis=0).clip(min=1).astype(np.float64)
    if beta := recipe.effective_number_beta:
        # Cui et al. 2019: further rows of a label add less and less that is new.
        positives, negatives = 1 - beta**positives, 1 - beta**negatives
    power = getattr(recipe, task.weight_power_setting)
    return (task.imbalance(positives, negatives) ** power).astype(np.float32)
