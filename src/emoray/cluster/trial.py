"""One trial, as Ray Tune runs it.

Each report holds one thing: "progress", a "point" of the curve, a checkpoint, or, last of all,
the result with its "score", "rare" labels and "record", or the "error". Tune stops a trial by
raising SystemExit from a report.
"""

import gc
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from ray import tune

from emoray.cluster.nodes import this_node
from emoray.cluster.placement import Placement
from emoray.cluster.progress_actor import TrainRuns
from emoray.cluster.train_internals import trainable_class
from emoray.cluster.trainer import fit, train_or_resume
from emoray.cluster.worker_context import WorkerContext
from emoray.errors import TrainingError, UserError
from emoray.evaluation.records import CurvePoint
from emoray.storage import objects
from emoray.training.job import Job
from emoray.training.result import Result
from emoray.training.trial_scores import on_rare_labels, trial_score
from emoray.training.worker import Progress, Throttle, Worker

SECONDS_TO_STOP = 120
_SECONDS_BETWEEN_REPORTS = 1.0
_LEADING_A_RUN = Lock()


def make_trainable(placements: dict[str, Placement], context: WorkerContext) -> type:
    """A trial's config names a `member` of `placements`, its `settings`, and any `checkpoint`."""
    resources = {name: _resources(placement) for name, placement in placements.items()}
    function = tune.with_parameters(_run_trial, placements=placements, context=context)

    class Trainable(trainable_class(function)):  # type: ignore[misc]
        @classmethod
        def default_resource_request(cls, config: dict[str, Any]) -> Any:
            return resources[config["member"]]

        def cleanup(self) -> None:
            super().cleanup()
            _wait_for_run_to_end()

    return Trainable


def _resources(placement: Placement) -> Any:
    if not placement.needs_ray_train:
        return tune.PlacementGroupFactory(
            [{"CPU": placement.each.cpus, "GPU": placement.each.gpus}]
        )
    # It only waits, and a CPU held for that could be the one that its workers need. It stands in
    # for the driver, so it runs on the driver's node.
    beside_driver = [{"ray.io/node-id": this_node()}]
    return tune.PlacementGroupFactory([{"memory": 2**20}], bundle_label_selector=beside_driver)


def _wait_for_run_to_end() -> None:
    """Tune would end this process at once, and the run's hardware would stay reserved."""
    _LEADING_A_RUN.acquire(timeout=SECONDS_TO_STOP)


def _run_trial(
    config: dict[str, Any], placements: dict[str, Placement], context: WorkerContext
) -> None:
    # This process may still hold the model of a trial that was stopped.
    gc.collect()
    placement = placements[config["member"]]
    placement = replace(placement, job=placement.job.with_settings(config["settings"]))
    try:
        if placement.needs_ray_train:
            _lead_run(placement, context)
        else:
            _train_here(placement, context, config["checkpoint"])
    except (UserError, TrainingError) as error:
        # Not raised, because Tune would try again what can only fail the same way.
        tune.report({"error": type(error)(str(error))})


def _train_here(placement: Placement, context: WorkerContext, interrupted_at: str | None) -> None:
    job, storage, checkpoint = placement.job, context.storage, tune.get_checkpoint()
    torch.set_num_threads(int(placement.each.cpus))
    context.prepare(job)
    if not checkpoint and interrupted_at and objects.exists(storage.file(interrupted_at)):
        checkpoint = tune.Checkpoint(storage.file(interrupted_at).path, storage.filesystem)
    worker = _TrialWorker(device="cuda:0" if placement.each.gpus else "cpu")
    with train_or_resume(job, worker, checkpoint) as result:
        _report_result(job, result)


@dataclass
class _TrialWorker(Worker):
    _throttle: Throttle = field(default_factory=lambda: Throttle(_SECONDS_BETWEEN_REPORTS))

    def show(self, progress: Progress) -> None:
        if self._throttle.lets_through(progress):
            tune.report({"progress": progress})

    def evaluated(self, point: CurvePoint) -> None:
        tune.report({"point": point})

    def keep_checkpoint(self, folder: Path) -> None:
        tune.report({}, checkpoint=tune.Checkpoint.from_directory(folder))


def _lead_run(placement: Placement, context: WorkerContext) -> None:
    """Ray Train resumes it by itself, from what the storage holds under the job's key."""
    job, progress = placement.job, Progress("loading")
    with _LEADING_A_RUN, TrainRuns(SECONDS_TO_STOP) as runs:
        run = runs.start(fit, placement, context, runs.actor)
        while True:
            ended, news, points = runs.poll(_SECONDS_BETWEEN_REPORTS)
            if ended:
                break
            progress = news.get(job.name, progress)
            # Even if nothing is new, since only a report can hear that the trial is stopped.
            tune.report({"progress": progress})
            for _, point in points:
                tune.report({"point": point})
    if (error := run.exception()) and error.__cause__:
        # Its workers died, and it has had its retries.
        tune.report({"error": RuntimeError(str(error))})
        return
    with run.result().as_directory() as result:
        _report_result(job, Path(result))


def _report_result(job: Job, folder: Path) -> None:
    result, checkpoint = Result.load(folder), tune.Checkpoint.from_directory(folder)
    logits = result.logits["validation"]
    score, rare = trial_score(job, logits, job.held_out.targets), on_rare_labels(job, logits)
    tune.report({"score": score, "rare": rare, "record": result.record}, checkpoint=checkpoint)
