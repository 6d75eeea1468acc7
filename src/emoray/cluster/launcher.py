"""The one launcher, of members, folds, the student, baselines and a search's trials.

It imports and starts Ray only once a job needs it, since that takes seconds.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from emoray.errors import TrainingError, UserError
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ProgressView, ShowProgress, finished_progress
from emoray.tasks import Floats
from emoray.training.job import Job
from emoray.training.worker import Progress

if TYPE_CHECKING:
    from emoray.cluster.experiment import Coordinator
    from emoray.cluster.placement import Placement
    from emoray.cluster.worker_context import WorkerContext

TRAIN_ENVIRONMENT = {
    # At the default of 2 s, every report and every change of state waits that long.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",
    # Each run would start one more process for it.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
}


@dataclass
class Launcher:
    """Use it only while the folder is locked. Ray stays up until `stack` closes."""

    folder: RunFolder
    address: str | None
    view: ProgressView
    stack: ExitStack

    def finish(self, jobs: Sequence[Job]) -> dict[str, Exception]:
        """Run the jobs that the folder has no result for. Give the errors, by job name."""
        folder = self.folder
        kept = [job for job in jobs if folder.has_finished(job)]
        to_run = [job for job in jobs if not folder.has_finished(job)]
        self._say_what_resumes(to_run)
        with self.view.live() as show:
            show({j.name: finished_progress("reused", j, folder.result(j.key)) for j in kept})
            return self._run(to_run, folder, show) if to_run else {}

    def finish_all(self, jobs: Sequence[Job]) -> None:
        raise_failures(self.finish(jobs))

    def run_trials(self, make_coordinator: Callable[..., Coordinator]) -> None:
        """Have Ray Tune run the jobs that a search comes up with as it goes."""
        # Before Ray starts, because importing Tune points its logger at the terminal.
        from emoray.cluster.experiment import run_experiment
        from emoray.runs.tensorboard import CurveWriter

        self._import_ray_train()
        context, folder = self._context, self.folder
        with self.view.live() as show, CurveWriter(folder.logs) as curves:
            run_experiment(make_coordinator(folder, context.storage, curves, show), folder, context)

    def score(self, members: list[Job], in_int8: list[str], texts: list[str]) -> list[Floats]:
        """Give each finished member's logits for the student's texts."""
        context = self._context
        from emoray.cluster.teachers import score_on_workers

        with self.view.live() as show:
            return score_on_workers(members, in_int8, texts, self.folder, context, show)

    @cached_property
    def _context(self) -> WorkerContext:
        """Start Ray, and have every running node show that it can reach the run's folder."""
        from emoray.cluster.checkpoints import CheckpointStorage
        from emoray.cluster.session import ray_session
        from emoray.cluster.worker_context import WorkerContext

        self.stack.enter_context(ray_session(self.address, self.folder.ray_log, TRAIN_ENVIRONMENT))
        storage = CheckpointStorage.of(self.folder)
        storage.check_everywhere()
        return WorkerContext(storage)

    def _run(self, jobs: list[Job], folder: RunFolder, show: ShowProgress) -> dict[str, Exception]:
        """Side by side, as many as the hardware holds, longest first. A failure stops no other."""
        from emoray.cluster.in_process import needs_no_ray, run_here

        # A short job has no checkpoints of its own, but other settings may have left it some.
        begun = folder.unfinished_keys()
        short = {job.key for job in jobs if job.is_short and job.key not in begun}
        if short and needs_no_ray(jobs, self.address):
            return run_here(jobs, folder, show)
        if len(short) < len(jobs):
            self._import_ray_train()
        context = self._context
        from emoray.cluster.hardware import cluster_nodes
        from emoray.cluster.placement import has_room, place, refusals
        from emoray.cluster.progress_actor import TrainRuns
        from emoray.runs.tensorboard import CurveWriter

        nodes = cluster_nodes()
        failures = refusals(jobs, nodes)
        show(dict.fromkeys(failures, Progress("failed")))
        waiting = place([job for job in jobs if job.name not in failures], nodes)
        starting = Progress("loading" if all(node.running for node in nodes) else "waiting")
        show({placement.job.name: Progress("waiting") for placement in waiting})
        running: dict[Future[Any], Placement] = {}
        with CurveWriter(folder.logs) as curves, TrainRuns() as runs:
            while waiting or running:
                for placement in list(waiting):
                    if has_room(placement, running.values(), nodes, len(running) + 1):
                        waiting.remove(placement)
                        fit = partial(self._fit, placement, placement.job.key in short)
                        running[runs.start(fit, context, runs.actor)] = placement
                        show({placement.job.name: starting})
                ended, progress, points = runs.poll()
                curves.write(points)
                for future in ended:
                    job = running.pop(future).job
                    try:
                        future.result()
                        progress[job.name] = finished_progress("done", job, folder.result(job.key))
                    except (UserError, TrainingError) as error:
                        failures[job.name], progress[job.name] = error, Progress("failed")
                show(progress)
        return failures

    def _import_ray_train(self) -> None:
        """It takes seconds, and points its logger at the terminal, even if Ray is running."""
        import ray.train.torch  # noqa: F401

        from emoray.cluster.ray_log import ray_output_to

        self.stack.enter_context(ray_output_to(self.folder.ray_log))

    def _fit(self, placement: Placement, short: bool, context: WorkerContext, actor: Any) -> None:
        fit: Callable[..., Any]
        if short:
            from emoray.cluster.short_job import fit
        else:
            from emoray.cluster.trainer import fit

        folder = self.folder
        try:
            result = fit(placement, context, actor)
        except TrainingError as error:
            raise TrainingError(f"{error} (see {folder.shown(folder.ray_log)})") from error
        with folder.receiving(placement.job) as place:
            result.to_directory(place)

    def _say_what_resumes(self, jobs: Sequence[Job]) -> None:
        left = self.folder.unfinished_keys()
        for job in jobs:
            if job.key in left:
                self.view.note(f"Resuming {job.name}.")
            elif job.name in {key.rpartition("-")[0] for key in left}:
                self.view.note(f"The data or settings of {job.name} changed, so it starts again.")


def raise_failures(failures: dict[str, Exception]) -> None:
    if failures:
        mistakes_only = all(isinstance(error, UserError) for error in failures.values())
        causes = "\n".join(f"{name} failed. {error}" for name, error in failures.items())
        kind = UserError if mistakes_only else TrainingError
        raise kind(f"{causes}\nMembers that finished are kept for the next run.")
