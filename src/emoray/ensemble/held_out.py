"""The members' logits on texts that they were not trained on. Test data never comes here."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from emoray.errors import UserError
from emoray.evaluation.metrics import Metric, scores
from emoray.tasks import Flags, Floats, Task

CROSS_VALIDATION_PARTS = 5


@dataclass(eq=False)
class HeldOut:
    """Validation logits and, after a run with folds, out-of-fold logits of the training rows."""

    task: Task
    names: list[str]
    logits: Floats
    """[member, text, label]"""
    targets: Flags
    """[text, label]"""
    costs: list[float]
    """The relative cost of running each member."""
    fold_logits: Floats | None = None
    fold_targets: Flags | None = None
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    """What has been fitted on these rows, so that choosing and reporting share the work."""

    def __post_init__(self) -> None:
        self.targets = np.asarray(self.targets, dtype=bool)
        self.logits = self._checked(self.logits, self.targets)
        if self.fold_logits is not None:
            self.fold_targets = np.asarray(self.fold_targets, dtype=bool)
            self.fold_logits = self._checked(self.fold_logits, self.fold_targets)

    def _checked(self, logits: Floats, targets: Flags) -> Floats:
        logits = np.asarray(logits, dtype=np.float32)
        expected = (len(self.names), *targets.shape)
        if logits.shape != expected:
            raise UserError(
                f"The members' logits have the shape {logits.shape}, but the members and the "
                f"held-out rows need {expected}. Train again to renew them."
            )
        for name, member_logits in zip(self.names, logits, strict=True):
            if not np.isfinite(member_logits).all():
                raise UserError(
                    f"Member '{name}' gave logits that are not finite numbers. "
                    "Train it again with a lower learning rate, or leave it out."
                )
        return logits

    def positions(self, members: Sequence[str]) -> list[int]:
        if not members or not set(members) <= set(self.names):
            raise UserError(
                f"Cannot combine {list(members)}. Name one or more of {', '.join(self.names)}."
            )
        return [self.names.index(member) for member in members]

    @property
    def cost_by_name(self) -> dict[str, float]:
        return dict(zip(self.names, self.costs, strict=True))

    def member_scores(self, metric: Metric) -> Floats:
        """Each member's own score, before any calibration or fitted threshold."""
        return np.array([member[metric] for member in self._scores])

    @cached_property
    def _scores(self) -> list[dict[Metric, float]]:
        task = self.task
        return [scores(self.targets, task.decide(task.activate(each))) for each in self.logits]

    def parts(self, seed: int) -> list[tuple[HeldOut, Flags]]:
        """Split for cross-validation, into the rows to fit on and a mask of the rows left out."""
        key = ("parts", seed)
        if key not in self.cache:
            assigned = _assign_parts(self.targets, seed)
            masks = [assigned == part for part in np.unique(assigned)]
            self.cache[key] = [(self._rows(~mask), mask) for mask in masks]
        return self.cache[key]

    def _rows(self, mask: Flags) -> HeldOut:
        logits = self.logits.compress(mask, axis=1)
        return HeldOut(self.task, self.names, logits, self.targets[mask], self.costs)


def _assign_parts(targets: Flags, seed: int) -> np.ndarray:
    """Give each text a part, spreading every text's rarest label evenly over the parts."""
    rarest_first = np.argsort(targets.sum(axis=0), kind="stable")
    rarest = targets[:, rarest_first].argmax(axis=1)
    order = np.lexsort((np.random.default_rng(seed).random(len(targets)), rarest))
    return np.argsort(order) % CROSS_VALIDATION_PARTS
