"""A short job as a plain Ray task, which has no checkpoints.

A Ray Train run starts five processes, which takes longer than such a job. Tasks also follow each
other in one process, so its imports are paid for once.
"""

import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from pyarrow import fs

from emoray.cluster.placement import Placement
from emoray.cluster.progress_actor import ReportingWorker
from emoray.cluster.ray_log import LOG
from emoray.cluster.scratch import use_scratch_folder
from emoray.cluster.worker_context import WORKER_ENVIRONMENT, WorkerContext
from emoray.errors import TrainingError, UserError, last_line
from emoray.training.execute import execute
from emoray.training.job import Job

_RETRIES_AFTER_A_LOST_WORKER = 3
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class StoredResult:
    """Stands for Ray Train's `Checkpoint`, which takes seconds to import."""

    filesystem: fs.FileSystem
    path: str

    def to_directory(self, folder: Path) -> None:
        _copy_folder(self.filesystem, self.path, fs.LocalFileSystem(), str(folder))


def fit(placement: Placement, context: WorkerContext, actor: Any) -> StoredResult:
    job, each = placement.job, placement.each
    task = ray.remote(
        num_cpus=each.cpus,
        num_gpus=each.gpus,
        max_retries=_RETRIES_AFTER_A_LOST_WORKER,
        runtime_env={"env_vars": WORKER_ENVIRONMENT | {"OMP_NUM_THREADS": f"{each.cpus:.0f}"}},
    )(_execute)
    worker = ReportingWorker(device="cuda:0" if each.gpus else "cpu", name=job.name, actor=actor)
    running = task.remote(ray.put(job), context, worker)
    while not ray.wait([running], timeout=_POLL_SECONDS)[0]:
        if stopped := ray.get(actor.final_error.remote(job.name)):
            ray.cancel(running, force=True)
            raise stopped
    try:
        outcome = ray.get(running)
    except ray.exceptions.RayError as error:
        LOG.error("%s failed: %s", job.name, error)
        raise TrainingError(last_line(error)) from error
    if isinstance(outcome, Exception):
        raise outcome
    return StoredResult(context.storage.filesystem, outcome)


def _execute(job: Job, context: WorkerContext, worker: ReportingWorker) -> str | Exception:
    use_scratch_folder()
    # Named as Ray Train's are, so that the same clean-up removes it.
    place = context.storage.file(f"{job.key}/checkpoint_{secrets.token_hex(4)}")
    try:
        context.prepare(job)
        with tempfile.TemporaryDirectory() as result:
            execute(job, Path(result), worker)
            _copy_folder(fs.LocalFileSystem(), result, place.filesystem, place.path)
    except (UserError, TrainingError) as error:
        # Given back, because Ray would wrap it in a traceback.
        return type(error)(str(error))
    return place.path


def _copy_folder(source: fs.FileSystem, path: str, target: fs.FileSystem, new_path: str) -> None:
    target.create_dir(new_path)
    for each in source.get_file_info(fs.FileSelector(path, recursive=True)):
        if each.type == fs.FileType.Directory:
            target.create_dir(new_path + each.path.removeprefix(path))
    fs.copy_files(path, new_path, source, target)
