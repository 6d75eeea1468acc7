"""The interface that every combiner has."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, Self

import numpy as np

from emoray.ensemble.held_out import HeldOut
from emoray.tasks import Floats, Task


class TriedOn(Enum):
    """The members on which `auto` tries a combiner."""

    EVERY_SUBSET = auto()
    THREE_OR_MORE = auto()
    """The best subset and all members, if they are enough for a vote."""
    LIKELY_SUBSETS = auto()
    """The best member, the best subset, all members, and all but one."""
    ALL_MEMBERS = auto()


@dataclass(frozen=True, eq=False)
class Combiner(ABC):
    """A fitted combiner. Its fields are arrays, and are saved under their names."""

    tried_on: ClassVar[TriedOn] = TriedOn.ALL_MEMBERS
    most_labels: ClassVar[float] = math.inf
    """With more, `auto` and the report leave it out."""
    calibrated_by_default: ClassVar[bool] = True
    without_folds: ClassVar[str | None] = None
    """If it uses out-of-fold logits, the combiner that it equals when there are none."""
    note_without_folds: ClassVar[str] = "it was fitted on validation logits alone"

    @abstractmethod
    def combine(self, task: Task, logits: Floats) -> Floats:
        """Turn logits [member, text, label] into probabilities [text, label], text by text."""

    @classmethod
    @abstractmethod
    def cross_fit(cls, held_out: HeldOut, members: list[int], seed: int) -> tuple[Self, Floats]:
        """Fit, and give each validation text's probabilities from a fit that did not see it."""


class RefittedCombiner(Combiner):
    """A combiner that is cheap enough to be fitted again for each cross-validation part."""

    @classmethod
    @abstractmethod
    def fit(cls, held_out: HeldOut, members: list[int]) -> Self: ...

    @classmethod
    def cross_fit(cls, held_out: HeldOut, members: list[int], seed: int) -> tuple[Self, Floats]:
        logits = held_out.logits[members]
        unseen = np.empty(held_out.targets.shape)
        for rest, left_out in held_out.parts(seed):
            part = logits.compress(left_out, axis=1).astype(np.float64)
            unseen[left_out] = cls.fit(rest, members).combine(held_out.task, part)
        return cls.fit(held_out, members), unseen
