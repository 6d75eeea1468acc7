"""Fit a cascade's stages, their order and their margins on held-out data, and say why."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile

import numpy as np

from emoray.ensemble.cascade.loss import budgeted_losses, rarities
from emoray.ensemble.cascade.plans import TOLERANCES, Plan, StageRisk
from emoray.ensemble.cascade.stages import Cascade, Stage, margins, stretched
from emoray.ensemble.combiners.linear import LinearStack
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.fitting import Candidate
from emoray.ensemble.held_out import HeldOut
from emoray.evaluation.wording import METRIC_NAMES
from emoray.tasks import Flags, Floats

_MOST_STAGES = 4
_SMALLEST_SAVING = 0.03
"""Of the work, for one more stage to be worth having."""
_SMALLEST_SPEED_UP = 1.25
_ENOUGH_CELLS = 60_000
_ENOUGH_TEXTS = 1_000
_RARITY_MARGIN = 1.0
"""The extra margin of a label, in logits, for each factor of e by which it is rarer."""
_OTHER_LOSSES = (1 / 3, 2 / 3, 2, 4, 8, 16)
"""The multiples of the allowed loss that the report shows too."""
_LOG_STRETCHES = np.linspace(-1, 1, 41)


@dataclass(frozen=True, eq=False)
class FittedCascade:
    cascade: Cascade
    reason: str
    max_loss: float
    """In points of the run's metric, and of micro F1."""
    unseen: list[Floats] = field(default_factory=list)
    """Each stage's probabilities for the validation texts, when fitted without them."""
    others: dict[float, Cascade] = field(default_factory=dict)
    """The same stages, at other allowed losses."""
    costs: dict[str, float] = field(default_factory=dict)


class CascadeFitter:
    """Uses cross-validated answers, since an ensemble is too sure on the rows it was fitted on."""

    def __init__(
        self, ensemble: Ensemble, chosen: Candidate, max_loss: float, seed: int, spent: float = 0
    ) -> None:
        """The loss is bounded by `max_loss`, and its expected size must leave room for `spent`."""
        self._ensemble, self._max_loss, self._seed, self._spent = ensemble, max_loss, seed, spent
        self._wanted = chosen.scores_like(ensemble)
        full = chosen.ensemble, chosen.scores_like(chosen.ensemble), ensemble.decide(self._wanted)
        self._losses = budgeted_losses(chosen.metric, *full)
        self._extra_margins = (_RARITY_MARGIN * np.log(rarities(*full[1:]))).tolist()

    def objection(self) -> str | None:
        """Why there can be no cascade, whatever its stages."""
        if not self._max_loss:
            return "no loss is allowed"
        needs = {key: loss.rows_needed(self._max_loss / 100) for key, loss in self._losses.items()}
        rows, metric = len(self._wanted), max(needs, key=needs.__getitem__)
        if rows < needs[metric]:
            return (
                f"it takes about {needs[metric]:,} validation rows to be sure of losing at most "
                f"{self._max_loss:g} points of {METRIC_NAMES[metric]}, and this run has {rows:,}"
            )
        return None

    def fit(self, held_out: HeldOut) -> FittedCascade:
        """Build stages from the members of `held_out`: the ensemble's, and any student."""
        if objection := self.objection():
            return self._refuse(objection)
        if not (groups := _groups(self._order(held_out))):
            return self._refuse("no cheaper stage would save work")
        unseen = [self._cross_fit(held_out, members) for members in groups]
        plan = self._plan(held_out, list(map(self._measure_risk, groups, unseen, strict=True)))
        tolerance = self._highest_tolerance(plan, self._max_loss)
        if tolerance is None or plan.outcome(tolerance).cost * _SMALLEST_SPEED_UP > 1:
            return self._refuse(
                f"no stages would save much work and lose at most {self._max_loss:g} points. "
                "To allow more, run `emoray combine` with --max-loss"
            )
        stacks = [self._distil(held_out, members) for members in groups]

        def cascade(tolerance: float) -> Cascade:
            stage = partial(Stage, extra_margins=self._extra_margins)
            stages = map(stage, groups, stacks, plan.least_margins(tolerance), strict=True)
            return Cascade(self._ensemble, list(stages))

        allowed = [times * self._max_loss for times in _OTHER_LOSSES]
        others = {loss: self._highest_tolerance(plan, loss) for loss in allowed}
        outcome = plan.outcome(tolerance)
        lost = " and ".join(
            f"{100 * loss.share(losses):.2f} points of {METRIC_NAMES[metric]}"
            for (metric, loss), losses in zip(self._losses.items(), outcome.losses, strict=True)
        )
        return FittedCascade(
            _calibrated(cascade(tolerance), [*unseen, self._wanted], held_out.targets),
            f"That is the full ensemble, which ships behind a cascade. On {len(self._wanted):,} "
            f"validation rows the cascade does {outcome.cost:.0%} of the work, and is expected to "
            f"lose {lost}, of the {self._max_loss:g} allowed.",
            self._max_loss,
            unseen,
            {loss: cascade(found) for loss, found in others.items() if found is not None},
            held_out.cost_by_name,
        )

    def _refuse(self, cause: str) -> FittedCascade:
        reason = f"There is no cascade: {cause}."
        return FittedCascade(Cascade(self._ensemble), reason, self._max_loss)

    def _order(self, held_out: HeldOut) -> list[str]:
        """Keep adding the member that saves most, at the place where it does."""

        @cache
        def stage_risk(*members: str) -> StageRisk:
            names = list(members)
            logits = held_out.logits[held_out.positions(names)]
            scores = self._distil(held_out, names).combine(held_out.task, logits)
            return self._measure_risk(names, scores)

        def cost(order: list[str]) -> float:
            plan = self._plan(held_out, [stage_risk(*sorted(names)) for names in _groups(order)])
            # By smoothed losses, so that no order wins by luck with the few texts that go wrong.
            within = bisect_right(
                TOLERANCES,
                self._max_loss / 100,
                key=lambda tolerance: max(
                    max(loss.upper_bound(np.zeros(0)), self._spent / 100)
                    + loss.share(plan.outcome(tolerance).risks)
                    for loss in self._losses.values()
                ),
            )
            return plan.outcome(TOLERANCES[max(within - 1, 0)]).cost

        order: list[str] = []
        lowest = 1.0
        while len(order) < _MOST_STAGES:
            longer = [
                [*order[:place], name, *order[place:]]
                for name in held_out.names
                if name not in order and not {name, *order} >= set(self._ensemble.members)
                for place in range(len(order) + 1)
            ]
            best = min(longer, key=cost, default=None)
            if best is None or cost(best) > lowest * (1 - _SMALLEST_SAVING):
                break
            order, lowest = best, cost(best)
        return order

    def _highest_tolerance(self, plan: Plan, max_loss: float) -> float | None:
        """Stopping at the first that fails keeps the bound's confidence over the whole search."""

        def is_safe(tolerance: float) -> bool:
            pairs = zip(self._losses.values(), plan.outcome(tolerance).losses, strict=True)
            return all(
                max(100 * loss.upper_bound(own), 100 * loss.share(own) + self._spent) <= max_loss
                for loss, own in pairs
            )

        return max(takewhile(is_safe, TOLERANCES), default=None)

    def _plan(self, held_out: HeldOut, stages: list[StageRisk]) -> Plan:
        return Plan(stages, self._ensemble.members, held_out.cost_by_name)

    def _measure_risk(self, members: list[str], scores: Floats) -> StageRisk:
        decisions = self._ensemble.decide(scores)
        losses = np.stack([loss.of(decisions) for loss in self._losses.values()])
        return StageRisk.of(members, margins(self._ensemble, scores, self._extra_margins), losses)

    def _cross_fit(self, held_out: HeldOut, members: list[str]) -> Floats:
        logits, unseen = held_out.logits[held_out.positions(members)], np.empty(self._wanted.shape)
        for _, left_out in held_out.parts(self._seed):
            stack = self._distil(held_out, members, np.flatnonzero(~left_out))
            unseen[left_out] = stack.combine(held_out.task, logits[:, left_out])
        return unseen

    def _distil(
        self, held_out: HeldOut, members: list[str], among: np.ndarray | None = None
    ) -> LinearStack:
        count, labels = self._wanted.shape
        rows = np.random.default_rng(self._seed).permutation(count if among is None else among)
        rows = rows[: max(_ENOUGH_TEXTS, _ENOUGH_CELLS // labels)]
        logits = held_out.logits[held_out.positions(members)][:, rows]
        return LinearStack.distil(held_out.task, logits, self._wanted[rows])


def _calibrated(cascade: Cascade, unseen: list[Floats], targets: Flags) -> Cascade:
    """Calibrate each stage on the texts that it answers.

    Scores that are right on average over all texts need not be so over the easy or the hard ones.
    And a copy of a noisy ensemble, such as a forest or a vote, is less sure than it should be.
    `unseen` holds cross-validated probabilities: each stage's, and last the ensemble's.
    """
    ensemble, stages, left = cascade.ensemble, [], np.ones(len(targets), dtype=bool)
    for stage, scores in zip(cascade.stages, unseen[:-1], strict=True):
        own = left & (stage.spare_margins(ensemble, scores) > 0)
        stages.append(replace(stage, stretch=_best_stretch(ensemble, scores[own], targets[own])))
        left &= ~own
    return Cascade(ensemble, stages, _best_stretch(ensemble, unseen[-1][left], targets[left]))


def _best_stretch(ensemble: Ensemble, scores: Floats, targets: Flags) -> float:
    # By the Brier score, since a few wrong labels among sure texts would rule a log loss.
    def error(log_stretch: float) -> float:
        errors = stretched(ensemble, scores, np.exp(log_stretch)) - targets
        return float(np.square(errors).sum()) + log_stretch**2

    return float(np.exp(min(_LOG_STRETCHES, key=error)))


def _groups(order: list[str]) -> list[list[str]]:
    """The members that have been asked by each stage."""
    return [order[: number + 1] for number in range(len(order))]
