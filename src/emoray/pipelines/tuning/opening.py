"""A search's first trials, which change one thing at a time: the rate, and then the weighting.

A dozen random trials seldom have both right at once, and do not show what either one did.
"""

import math
from collections.abc import Iterator, Sequence

from emoray.config.tuning import TuningSettings
from emoray.pipelines.tuning.trials import Trial
from emoray.pipelines.tuning.values import (
    RATE_STEP,
    Values,
    own_values,
    rate_range,
    strengths,
    usual_rate,
    weighting_of,
)
from emoray.training.job import Job

_SAME_RATE = 1.6
"""A rate within this factor of one that was tried would show nothing new."""


class Opening:
    def __init__(self, job: Job, settings: TuningSettings, trials: Sequence[Trial]) -> None:
        self._job, self._settings, self._trials = job, settings, trials
        self._lowest, self._highest = rate_range(job, settings)
        own = own_values(job)
        self._first = own if own["weighting"] in settings.weightings else next(self._variants())
        self._rate_trials = [
            t for t in trials if weighting_of(t.values) == weighting_of(self._first)
        ]
        self._is_past_rates = any(trial not in self._rate_trials for trial in trials[1:])

    @property
    def is_comparing_weightings(self) -> bool:
        return not self._rates_left() and bool(self._weightings_left())

    @property
    def must_wait(self) -> bool:
        """For trials that will show which rate is best."""
        running = any(trial.state == "running" for trial in self._rate_trials)
        return running and self.is_comparing_weightings and not self._is_past_rates

    def next_values(self) -> Values | None:
        """None once the opening is over."""
        if rates := self._rates_left():
            return self._first | {"learning_rate": rates[0]}
        return next(iter(self._weightings_left()), None)

    def _rates_left(self) -> list[float]:
        """A step to each side of the likeliest rate, and on from there while that gains."""
        if self._is_past_rates:
            return []
        centres = [self._likeliest_rate(), self._best_rate()]
        wanted = [rate * step for rate in centres for step in (1, RATE_STEP, 1 / RATE_STEP)]
        tried = [float(trial.values["learning_rate"]) for trial in self._rate_trials]
        return [
            rate
            for rate in map(self._in_range, wanted)
            if all(abs(math.log(rate / other)) > math.log(_SAME_RATE) for other in tried)
        ]

    def _weightings_left(self) -> list[Values]:
        tried = [weighting_of(trial.values) for trial in self._trials]
        rate: Values = {"learning_rate": self._best_rate()}
        return [each | rate for each in self._variants() if weighting_of(each) not in tried]

    def _variants(self) -> Iterator[Values]:
        """Each kind of weighting at a middling strength, other than the job's own."""
        own = weighting_of(own_values(self._job))
        for weighting in self._settings.weightings:
            options = strengths(self._job, self._settings, weighting)
            others = [each for each in options if each != own] or options
            yield {"learning_rate": self._job.learning_rate} | others[len(others) // 2]

    def _likeliest_rate(self) -> float:
        own, usual = self._job.learning_rate, usual_rate(self._job)
        return self._in_range(own if abs(math.log(own / usual)) < math.log(RATE_STEP) else usual)

    def _best_rate(self) -> float:
        finished = [trial for trial in self._rate_trials if trial.state == "finished"]
        if best := max(finished, key=lambda trial: trial.score or 0.0, default=None):
            return self._in_range(float(best.values["learning_rate"]))
        return self._likeliest_rate()

    def _in_range(self, rate: float) -> float:
        return min(max(float(f"{rate:.3g}"), self._lowest), self._highest)
