"""The interface that every combiner has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from emoray.ensemble.held_out import HeldOut
from emoray.tasks import Floats, Task


@dataclass(frozen=True, eq=False)
class Combiner(ABC):
    """A fitted combiner. Its fields are arrays, and are saved under their names."""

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
