"""One member's search: which trial comes next, and when the budget is spent."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emoray.config.schema import RunConfig
from emoray.config.tuning import Budget, TuningSettings
from emoray.digests import digest
from emoray.errors import TrainingError
from emoray.evaluation.metrics import Metric
from emoray.pipelines.tuning.early_stopping import Rungs
from emoray.pipelines.tuning.opening import Opening
from emoray.pipelines.tuning.trials import StoredSearch, Trial, stored_searches
from emoray.pipelines.tuning.values import as_recipe, own_values, with_values
from emoray.runs.folder import RunFolder
from emoray.training.cross_validation import steps_in_all
from emoray.training.job import Job


class Search:
    def __init__(
        self, job: Job, settings: TuningSettings, metric: Metric, known: Sequence[StoredSearch]
    ) -> None:
        """Continues the one of `known` that has the same job, space and metric, if there is one."""
        self.rungs = Rungs(replace(job, ranked_by=metric), settings)
        self.job, self.settings = self.rungs.job, settings
        space = settings.model_dump_json(exclude=set(Budget.model_fields))
        key = f"{job.name}-{digest(f'{job.key} {space} {metric}', digits=12)}"
        new = StoredSearch(key=key, member=job.name, full_steps=steps_in_all(job), metric=metric)
        self.stored = next((search for search in known if search.key == key), new)
        self._interrupted = [trial for trial in self.stored.trials if trial.state == "running"]
        self.failure: Exception | None = None
        """Why the search was given up for this run."""

    @property
    def best_recipe(self) -> dict[str, Any]:
        """The settings that turn the job that was given into the winner's."""
        winner = self.stored.winner
        recipe = as_recipe(self.job, winner.values if winner else own_values(self.job))
        return recipe | {"evaluations_per_epoch": self.job.member.evaluations_per_epoch}

    @property
    def seconds_left(self) -> float:
        return 60 * (self.settings.minutes or math.inf) - self.stored.seconds

    @property
    def turns_had(self) -> int:
        return len(self.stored.trials) - len(self._interrupted)

    @property
    def wants_trial(self) -> bool:
        """Once false it stays so, whatever the trials that still run do: Tune asks no more."""
        stored = self.stored
        if self.failure:
            return False
        if self._interrupted or not stored.trials:
            return True
        if stored.exhausted or len(stored.trials) >= (self.settings.most_trials or math.inf):
            return False
        # A trial with no time to finish could not win.
        return self.seconds_left > max(trial.seconds for trial in stored.trials)

    def next_trial(self) -> Trial | None:
        """None also while it waits for trials that are running."""
        from emoray.pipelines.tuning.suggest import Space

        if self._interrupted:
            return self._interrupted.pop(0)
        stored, tried = self.stored, [trial.values for trial in self.stored.trials]
        opening = Opening(self.job, self.settings, stored.trials)
        if opening.must_wait:
            return None
        values = opening.next_values() if tried else own_values(self.job)
        values = values or Space(self.job, self.settings).suggest(stored.records(), tried)
        if values is None:
            stored.exhausted = True
            return None
        key = with_values(self.job, values).key
        compared = opening.is_comparing_weightings
        trial = Trial(number=len(tried), values=values, key=key, is_compared=compared)
        stored.trials.append(trial)
        return trial

    def must_finish(self, trial: Trial) -> bool:
        """The preset's trial is never stopped. If it fails, no other is until one has finished."""
        preset_failed = self.stored.trials[0].state == "failed"
        return trial.number == 0 or (preset_failed and self.stored.winner is None)

    def falls_behind(self, trial: Trial) -> bool:
        return not trial.is_compared and self.rungs.falls_behind(trial, self.stored.trials)

    def label(self, trial: Trial) -> str:
        return f"{self.job.name} trial {trial.number}"

    def log_name(self, trial: Trial) -> str:
        return f"{self.stored.key}/trial-{trial.number}"

    def check_for_winner(self, folder: RunFolder) -> None:
        """Call at the end. A search in which every trial failed is not kept, and so runs again."""
        if self.failure or self.stored.winner:
            return
        cause = next(trial.error for trial in self.stored.trials if trial.error)
        self.failure = TrainingError(f"None of its trials ran to the end. {cause}")
        self.stored.trials, self.stored.seconds, self.stored.exhausted = [], 0.0, False
        self.stored.save(folder)


def open_searches(jobs: Sequence[Job], config: RunConfig, folder: RunFolder) -> list[Search]:
    known = stored_searches(folder)
    return [Search(job, config.tuning, config.metric, known) for job in jobs]
