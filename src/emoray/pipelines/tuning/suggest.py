"""The values to try after the opening, from Optuna's TPE.

Its study is made anew from the trials' records each time, so a search has no other state to save.
"""

from collections.abc import Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from emoray.config.tuning import TuningSettings
from emoray.evaluation.records import TrialRecord
from emoray.pipelines.tuning.values import RATE_STEP, Values, rate_range, strengths, weighting_of
from emoray.training.job import Job

_RANDOM_TRIALS = 3
_ATTEMPTS_AT_NEW_VALUES = 100


class Space:
    def __init__(self, job: Job, settings: TuningSettings) -> None:
        self._job = job
        self._lowest, self._highest = rate_range(job, settings)
        self._forms = [
            form for name in settings.weightings for form in strengths(job, settings, name)
        ]
        self._choices = CategoricalDistribution(range(len(self._forms)))

    def suggest(self, ended: Sequence[TrialRecord], tried: Sequence[Values]) -> Values | None:
        """Give values that are not among `tried`, or None if the space seems to have no more."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = self._job.seed + len(tried)
        model = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, seed=seed, multivariate=False
        )
        study = optuna.create_study(direction="maximize", sampler=model)
        rates = self._rates_near_the_best(ended)
        study.add_trials([self._as_evidence(trial, rates) for trial in ended])
        chance = optuna.samplers.RandomSampler(seed)
        for _ in range(_ATTEMPTS_AT_NEW_VALUES):
            if (values := self._draw(study, rates)) not in tried:
                return values
            # In a small space the model would name its favourite again and again.
            study.sampler = chance
        return None

    def _rates_near_the_best(self, ended: Sequence[TrialRecord]) -> FloatDistribution:
        """With so few trials TPE mostly explores, and the opening has ruled the far rates out."""
        low, high = self._lowest, self._highest
        finished = [trial for trial in ended if trial.score and not trial.stopped_early]
        if best := max(finished, key=lambda trial: trial.score or 0.0, default=None):
            rate = min(max(float(best.values["learning_rate"]), low), high)
            low, high = max(low, rate / RATE_STEP), min(high, rate * RATE_STEP)
        return FloatDistribution(low, high, log=True)

    def _draw(self, study: optuna.Study, rates: FloatDistribution) -> Values:
        drawn = study.ask({"rate": rates, "form": self._choices}).params
        rate = min(max(float(f"{drawn['rate']:.3g}"), rates.low), rates.high)
        return {"learning_rate": rate, **self._forms[drawn["form"]]}

    def _as_evidence(self, trial: TrialRecord, rates: FloatDistribution) -> FrozenTrial:
        """TPE ranks finished trials first, stopped ones by how far they got, failed ones last."""
        rate, form = float(trial.values["learning_rate"]), weighting_of(trial.values)
        # The preset's values may lie outside the space, and then say nothing of it.
        known: dict[str, tuple[float, BaseDistribution]] = {}
        if form in self._forms:
            known["form"] = self._forms.index(form), self._choices
        if rates.low <= rate <= rates.high:
            known["rate"] = rate, rates
        finished = trial.score is not None and not trial.stopped_early
        return create_trial(
            state=TrialState.COMPLETE if finished else TrialState.PRUNED,
            value=trial.score if finished else None,
            params={name: value for name, (value, _) in known.items()},
            distributions={name: options for name, (_, options) in known.items()},
            intermediate_values={} if trial.score is None else {len(trial.curve): trial.score},
        )
