"""The driver's side of the searches: which trial starts, which stops, and what is kept of each."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emoray.cluster.checkpoints import CheckpointStorage
from emoray.cluster.hardware import Hardware, cluster_nodes
from emoray.cluster.placement import Placement, has_room, place, refusals
from emoray.errors import TrainingError, UserError, last_line
from emoray.evaluation.records import CurvePoint
from emoray.pipelines.tuning.search import Search
from emoray.pipelines.tuning.trials import Trial
from emoray.pipelines.tuning.values import as_recipe, with_values
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ShowProgress
from emoray.runs.tensorboard import CurveWriter
from emoray.training.worker import Progress, Stage

_STAGES: dict[str, Stage] = {"finished": "done", "stopped": "stopped", "failed": "failed"}


def _place_trials(searches: Sequence[Search], nodes: Sequence[Hardware]) -> dict[str, Placement]:
    """What each trial of a member gets, by name. A search that cannot be placed is given up."""
    refused = refusals([search.job for search in searches], nodes)
    for search in searches:
        search.failure = refused.get(search.job.name)
    jobs = [s.job for s in searches if not s.failure for _ in range(s.settings.trials_at_once)]
    # One size for all trials of a member, so that each can reuse the actor of the last.
    largest_first = sorted(place(jobs, nodes), key=lambda p: (-p.each.gpus, -p.each.cpus))
    return {placement.job.name: placement for placement in largest_first}


@dataclass
class TrialCoordinator:
    searches: Sequence[Search]
    folder: RunFolder
    storage: CheckpointStorage
    curves: CurveWriter
    show: ShowProgress

    def __post_init__(self) -> None:
        self._nodes = cluster_nodes()
        self.placements = _place_trials(self.searches, self._nodes)
        self.running: dict[str, tuple[Search, Trial]] = {}
        """By Tune's id for the trial."""
        self._clock = time.monotonic()

    @property
    def wants_trial(self) -> bool:
        return any(search.wants_trial for search in self.searches)

    def close(self) -> bool:
        """Save the searches, and say whether they are all done."""
        for search in self.searches:
            search.stored.save(self.folder)
        return not (self.running or self.wants_trial)

    def start(self, trial_id: str) -> dict[str, Any] | None:
        """Give the config of the next trial, if there is one and the hardware has room for it."""
        busy = [search for search, _ in self.running.values()]
        ready = [
            s for s in self.searches if s.wants_trial and busy.count(s) < s.settings.trials_at_once
        ]
        # In turn, and with no overtaking, so that a member with many workers is not starved.
        for search in sorted(ready, key=lambda search: (search.turns_had, -search.job.cost)):
            if not self._has_room(search, busy):
                break
            if trial := search.next_trial():
                self.running[trial_id] = search, trial
                search.stored.save(self.folder)
                self.show({search.label(trial): Progress("loading")})
                return {
                    "member": search.job.name,
                    "settings": as_recipe(search.job, trial.values),
                    "checkpoint": trial.checkpoint,
                }
        return None

    def _has_room(self, search: Search, busy: Sequence[Search]) -> bool:
        wanted, *others = (self.placements[each.job.name] for each in (search, *busy))
        runs = sum(placement.needs_ray_train for placement in (wanted, *others))
        return has_room(wanted, others, self._nodes, runs)

    def goes_on(self, trial_id: str, report: dict[str, Any]) -> bool:
        search, trial = self.running[trial_id]
        stop = False
        if progress := report.get("progress"):
            self.show({search.label(trial): progress})
            trial.steps = progress.step or trial.steps
            stop = 0 < progress.step < progress.steps and search.seconds_left <= 0
        if point := report.get("point"):
            self._add(search, trial, point)
            search.stored.save(self.folder)
            stop = search.falls_behind(trial)
        return not stop or search.must_finish(trial)

    def _add(self, search: Search, trial: Trial, point: CurvePoint) -> None:
        trial.add(point)
        self.curves.write([(search.log_name(trial), point)])

    def look_at(self, tune_trials: Sequence[Any]) -> None:
        """Call often, with Tune's trials."""
        before, self._clock = self._clock, time.monotonic()
        for search in self.searches:
            search.stored.seconds += self._clock - before
        for theirs in (each for each in tune_trials if each.trial_id in self.running):
            search, trial = self.running[theirs.trial_id]
            if theirs.is_finished():
                del self.running[theirs.trial_id]
                self._end(search, trial, theirs)
            elif theirs.checkpoint and self._relative(theirs.checkpoint.path) != trial.checkpoint:
                trial.checkpoint = self._relative(theirs.checkpoint.path)
                search.stored.save(self.folder)

    def _end(self, search: Search, trial: Trial, theirs: Any) -> None:
        report, label = theirs.last_result, search.label(trial)
        error = report.get("error")
        if theirs.status == theirs.ERROR:
            error = RuntimeError(Path(theirs.error_file).read_text())
        crashed = error and not isinstance(error, UserError | TrainingError)
        if isinstance(error, UserError) or (crashed and trial.number == 0):
            # Other values would not help. The trial is left as running, for the next run to retry.
            log = self.folder.shown(self.folder.ray_log)
            search.failure = TrainingError(f"{last_line(error)} (see {log})") if crashed else error
            self.show({label: Progress("failed")})
            return
        if error:
            trial.state, trial.score, trial.error = "failed", None, last_line(error)
        elif "score" in report:
            self._finish(search, trial, report, theirs.checkpoint)
        else:
            trial.state = "stopped"
        trial.checkpoint = None
        search.stored.save(self.folder)
        self.curves.end(search.log_name(trial))
        for leftover in (trial.key, self._relative(theirs.path)):
            self.folder.drop_checkpoints(leftover)
        stage = _STAGES[trial.state]
        self.show({label: Progress(stage, trial.steps, search.stored.full_steps, trial.score)})

    def _finish(self, search: Search, trial: Trial, report: dict[str, Any], result: Any) -> None:
        score, record = report["score"], report["record"]
        # A Ray Train run can end before its last evaluations are passed on.
        for point in record.curve[len(trial.curve) :]:
            self._add(search, trial, point)
        leader = search.stored.winner
        if leader is None or (score, -trial.number) > (leader.score, -leader.number):
            with self.folder.receiving(with_values(search.job, trial.values)) as place:
                result.to_directory(place)
        trial.state, trial.score, trial.seconds = "finished", score, record.train_seconds
        trial.rare = report["rare"]
        if search.job.is_cross_validated:
            trial.steps = search.stored.full_steps

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self.storage.path}/")
