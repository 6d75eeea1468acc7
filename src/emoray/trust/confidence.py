"""The chance that an answer is right, and how sure an answer must be to need no review."""

from dataclasses import dataclass, field

import numpy as np

from emoray.ensemble.calibration import Platt
from emoray.ensemble.ensemble import Ensemble
from emoray.tasks import Flags, Floats

_MARGINS = (0.0, 0.75), (0.02, 0.95)
"""How far the true accuracy may fall short, each with the chance that it falls no further."""


@dataclass(frozen=True, eq=False)
class Confidence:
    line: Floats
    """A slope and a bias for the logit of `chance_by_scores`, or nothing if that is calibrated."""
    held_out: Floats
    """The confidence of each held-out answer, highest first."""
    were_right: Flags
    _limits: dict[float, float] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def unmeasured(cls) -> Confidence:
        return cls(np.zeros(0), np.zeros(0), np.zeros(0, bool))

    @classmethod
    def fit(cls, ensemble: Ensemble, probabilities: Floats, targets: Flags) -> Confidence:
        """From held-out texts' probabilities. An answer is right if all of its labels are."""
        right, line = (ensemble.decide(probabilities) == targets).all(axis=1), np.zeros(0)
        # Labels come together, so the product of their chances is not the chance of them all.
        if ensemble.task.independent_labels or ensemble.calibration is None:
            fitted = Platt.fit(chance_by_scores(ensemble, probabilities)[:, None], right[:, None])
            line = np.concatenate([fitted.slope, fitted.bias])
        confidence = cls(line, np.zeros(0), right).of(ensemble, probabilities)
        order = np.argsort(-confidence, kind="stable")
        return cls(line, confidence[order], right[order])

    def of(self, ensemble: Ensemble, probabilities: Floats) -> Floats:
        chance = chance_by_scores(ensemble, probabilities)
        return Platt(*self.line).apply(chance) if len(self.line) else chance

    def limit(self, accuracy: float) -> float:
        """The least confidence from which answers are right that often. Infinite if none is."""
        if accuracy not in self._limits:
            from scipy.special import betainc

            if len(self._limits) > 100:
                self._limits.clear()
            right = self.were_right.cumsum()
            # One more mistake than was seen: of all the limits tried, some have a lucky run.
            wrong = np.arange(1, len(right) + 1) - right + 1
            # Answers of equal confidence pass or fail together.
            holds = np.diff(self.held_out, append=-1) < 0
            for shortfall, odds in _MARGINS:
                # The one-sided bound of Clopper and Pearson.
                holds &= betainc(right, wrong + 1, max(accuracy - shortfall, 0)) <= 1 - odds
            self._limits[accuracy] = float(self.held_out[holds & (right > 0)].min(initial=np.inf))
        return self._limits[accuracy]


def chance_by_scores(ensemble: Ensemble, probabilities: Floats) -> Floats:
    """The chosen label's score or, with several labels, the product of each decision's."""
    task = ensemble.task
    chosen = task.to_ballots(ensemble.decide(probabilities).astype(np.float64))
    return (task.to_ballots(probabilities) * chosen).sum(axis=-1).prod(axis=-1)
