"""A sum of the members' logits, with one weight for each: few enough to fit on very few rows."""

from typing import Self

import numpy as np

from emoray.ensemble.combiners.averages import Mean
from emoray.ensemble.combiners.base import TriedOn
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.optimise import Parameter, map_estimate
from emoray.tasks import Floats

# The priors' standard deviations. Weights are fitted as logarithms, which keeps them positive.
_SHARED_SPREAD = 1.0
_MEMBER_SPREAD = 0.7
_BIAS_SPREAD = 1.0


class Blend(Mean):
    """The plain mean, from which a weight moves only as far as the held-out log loss pays for."""

    tried_on = TriedOn.LIKELY_SUBSETS

    @classmethod
    def fit(cls, held_out: HeldOut, members: list[int]) -> Self:
        task, targets, logits = held_out.task, held_out.targets, held_out.logits[members]
        centred = logits - logits.sum(axis=1, keepdims=True) / max(len(targets), 1)
        shares = (targets.sum(axis=0) + 1) / (len(targets) + 2)

        # The bias is not kept. It only stops the members' class weights from counting against them.
        def loss(shared: Floats, own: Floats, bias: Floats) -> tuple[float, list[Floats]]:
            weights = np.exp(shared + own)
            chances = task.activate(np.tensordot(weights, centred, 1) + bias)
            by_weight = np.tensordot(centred, errors := chances - targets) * weights
            return task.log_loss(chances, targets), [by_weight.sum(), by_weight, errors.sum(axis=0)]

        count, rows = len(members), len(targets)
        shared, own, _ = map_estimate(
            loss,
            [
                Parameter(np.full(1, -np.log(count)), _SHARED_SPREAD, rows / 3),
                Parameter(np.zeros(count), _MEMBER_SPREAD, rows / 3 / count**2),
                Parameter(task.to_logits(shares), _BIAS_SPREAD, rows * shares * (1 - shares)),
            ],
        )
        return cls(np.exp(shared + own))
