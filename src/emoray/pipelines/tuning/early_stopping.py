"""Which trials to stop early, by asynchronous successive halving (ASHA) with a margin for noise.

Tune's own `ASHAScheduler` spaces its rungs too widely for a short training, and cannot resume.
"""

import math
from collections.abc import Sequence

import numpy as np

from emoray.config.tuning import TuningSettings
from emoray.evaluation.records import CurvePoint
from emoray.pipelines.tuning.trials import Trial
from emoray.training.cross_validation import first_fit, steps_in_all
from emoray.training.job import Job


class Rungs:
    """A job that cross-validates has a curve for its first fold, whose end is its last rung."""

    def __init__(self, job: Job, settings: TuningSettings) -> None:
        fit, self._full_steps = first_fit(job), steps_in_all(job)
        self._steps = sorted({min(share * self._full_steps, fit.steps) for share in settings.rungs})
        self._rows, self._reduction_factor = len(fit.validation), settings.reduction_factor
        self.job, own = job, job.member.evaluations_per_epoch or 1
        if self._steps:
            # Often enough for the first rung, and still wherever the job evaluated before.
            needed = own * math.ceil(fit.steps_per_epoch / self._steps[0] / own)
            self.job = job.with_settings({"evaluations_per_epoch": needed})
        self._slack = fit.steps_per_epoch / (self.job.member.evaluations_per_epoch or 1) / 2

    def scores(self, curve: Sequence[CurvePoint]) -> list[float]:
        """The best score so far at each rung that `curve` has reached, by its nearest point."""
        found = []
        for rung in self._steps:
            past = (at for at, point in enumerate(curve) if point.step + self._slack >= rung)
            if (nearest := next(past, None)) is not None:
                found.append(max(point.merit for point in curve[: nearest + 1]))
        return found

    def falls_behind(self, trial: Trial, trials: Sequence[Trial]) -> bool:
        """Whether the trial should stop at its latest evaluation.

        It is judged on the stored curves, so the answer is the same after an interruption, and a
        trial that led and then diverged sets no bar for the others.
        """
        scores = self.scores(trial.curve)
        # It is judged at a rung and once more after it. Of two trials that start together, the
        # one that is a moment ahead would otherwise pass every rung for want of a rival.
        if scores == self.scores(trial.curve[:-2]) or trial.steps == self._full_steps:
            return False
        rivals = [self.scores(t.curve) for t in trials if t is not trial and t.state != "failed"]
        rung = min(len(scores), max(map(len, rivals), default=0)) - 1
        if rung < 0:
            return False
        field = [theirs[rung] for theirs in rivals if len(theirs) > rung]
        bar = np.percentile(field, (1 - 1 / self._reduction_factor) * 100)
        return bool(scores[rung] < bar - math.sqrt(bar * (1 - bar) / self._rows))
