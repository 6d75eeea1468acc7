"""Choose the members that score in int8, by what the ensemble would lose on held-out rows.

Changed labels are priced as a cascade's are, and the two share one budget.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from emoray.data.wording import listed
from emoray.ensemble.cascade.loss import budgeted_losses
from emoray.ensemble.fitting import Candidate
from emoray.ensemble.held_out import HeldOut
from emoray.tasks import Floats

INT8_COST = 0.5
"""Of a member's time in fp32."""
_SHARE_BESIDE_A_CASCADE = 2 / 3
_ENOUGH_TRIALS, _ENOUGH_CELLS = 20_000, 2_000_000


@dataclass(frozen=True)
class Rounding:
    members: list[str] = field(default_factory=list)
    loss: float = 0
    """In points."""
    refused: list[str] = field(default_factory=list)

    @property
    def reason(self) -> str:
        sentences = []
        if self.members:
            sentences.append(
                f"On a CPU, it runs {listed(self.members)} in int8, which is faster and is "
                f"expected to lose {self.loss:.2f} points of those allowed."
            )
        if self.refused:
            sentences.append(f"In int8, {listed(self.refused)} would change too many answers.")
        return " ".join(sentences)


def choose_rounding(
    chosen: Candidate, held_out: HeldOut, errors: Mapping[str, Floats], max_loss: float
) -> Rounding:
    """`errors` are what int8 adds to members' logits, for the held-out rows or for fewer others."""
    ensemble, costs = chosen.ensemble, held_out.cost_by_name
    able = sorted((n for n in ensemble.members if n in errors), key=lambda name: -costs[name])
    if not able or not max_loss:
        return Rounding()
    exact = held_out.logits[held_out.positions(ensemble.members)].astype(np.float64)
    chances = ensemble.probabilities(exact)
    losses = budgeted_losses(chosen.metric, ensemble, chances, ensemble.decide(chances)).values()
    may_cascade = all(loss.rows_needed(max_loss / 100) <= len(chances) for loss in losses)
    allowed = max_loss * (_SHARE_BESIDE_A_CASCADE if may_cascade else 1)

    def mean_loss(draws: Iterable[Floats]) -> float:
        # Rounding could as well have gone the other way.
        logits = (exact + sign * drawn for drawn in draws for sign in (1, -1))
        answers = (ensemble.decide(ensemble.probabilities(each)) for each in logits)
        lost = [[loss.share(loss.of(decisions)) for loss in losses] for decisions in answers]
        return 100 * float(np.mean(lost, axis=0).max())

    def expected_loss(rounded: list[str]) -> float:
        added = np.zeros((len(exact), *errors[rounded[0]].shape))
        added[[ensemble.members.index(name) for name in rounded]] = [errors[n] for n in rounded]
        # Few labels change, so a row's own error is a noisy guide. But hard rows have the largest.
        own = mean_loss([added]) if added.shape == exact.shape else 0
        return max(own, mean_loss(_redrawn(added, exact.shape[1])))

    taken: list[str] = []
    spent = 0.0
    for name in able:
        if (loss := expected_loss([*taken, name])) <= allowed:
            taken, spent = [*taken, name], loss
    return Rounding(taken, spent, [name for name in able if name not in taken])


def _redrawn(errors: Floats, rows: int) -> Iterator[Floats]:
    """Give each of so many rows the errors [member, text, label] of a random text, many times."""
    _, texts, labels = errors.shape
    random = np.random.default_rng(0)
    for _ in range(math.ceil(min(_ENOUGH_TRIALS, _ENOUGH_CELLS / labels) / rows)):
        yield errors[:, random.integers(texts, size=rows)]
