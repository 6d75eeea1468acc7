"""One job as a Ray Train run. Its data goes by the object store, and its result by the storage."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import ray
import torch
from ray import train
from ray.train.torch import get_device

from emoray.cluster.checkpoints import CheckpointStorage
from emoray.cluster.placement import Placement
from emoray.cluster.progress_actor import ReportingWorker
from emoray.cluster.ray_log import LOG
from emoray.cluster.scratch import use_scratch_folder
from emoray.cluster.train_internals import (
    CHECKPOINT_LIST_FILE,
    ControllerWatcher,
    PrivateTorchConfig,
    Trainer,
)
from emoray.cluster.worker_context import WORKER_ENVIRONMENT, WorkerContext
from emoray.errors import TrainingError, UserError, last_line
from emoray.storage import objects
from emoray.training.execute import execute
from emoray.training.job import Job
from emoray.training.result import Result
from emoray.training.worker import Worker

_MOST_ROUNDS_WITHOUT_PROGRESS = 2
_SECONDS_FOR_STORAGE_TO_RETURN, _POLL_SECONDS = 180, 2


def make_trainer(
    function: Callable[[dict[str, Any]], None],
    config: dict[str, Any],
    scaling: train.ScalingConfig,
    watcher: ControllerWatcher,
    collective_seconds: int = PrivateTorchConfig.timeout_s,
    **run_config: Any,
) -> Trainer:
    return Trainer(
        function,
        train_loop_config=config | {"actor": watcher.actor},
        torch_config=PrivateTorchConfig(timeout_s=collective_seconds),
        scaling_config=scaling,
        run_config=train.RunConfig(
            worker_runtime_env={"env_vars": WORKER_ENVIRONMENT}, callbacks=[watcher], **run_config
        ),
    )


def fit(placement: Placement, context: WorkerContext, actor: Any) -> train.Checkpoint:
    """Give the job's result. Try again for as long as that gets the job further, and no longer."""
    job, storage = placement.job, context.storage
    rounds_without_progress, checkpoint = 0, _latest_checkpoint(storage, job.key)
    while True:
        result, failure = None, None
        try:
            result = _trainer_for(placement, context, actor).fit()
        except (train.TrainingFailedError, ray.exceptions.RayActorError) as error:
            failure = error
        if final_error := ray.get(actor.final_error.remote(job.name)):
            raise final_error
        if result:
            return result.checkpoint
        LOG.error("%s failed: %s", job.name, failure)
        _wait_for_storage(storage, job, actor)
        before, checkpoint = checkpoint, _latest_checkpoint(storage, job.key)
        rounds_without_progress = rounds_without_progress + 1 if checkpoint == before else 0
        if rounds_without_progress == _MOST_ROUNDS_WITHOUT_PROGRESS:
            raise TrainingError(last_line(failure)) from failure


def _trainer_for(placement: Placement, context: WorkerContext, actor: Any) -> Trainer:
    """Its `fit` resumes from whatever the storage holds for the same job."""
    job, each = placement.job, placement.each
    return make_trainer(
        _train_on_worker,
        {"job": ray.put(job), "cpus": each.cpus, "context": context},
        train.ScalingConfig(
            num_workers=placement.workers,
            use_gpu=each.gpus > 0,
            resources_per_worker={"CPU": each.cpus} | ({"GPU": each.gpus} if each.gpus else {}),
        ),
        ControllerWatcher(job.name, actor),
        name=job.key,
        storage_path=context.storage.path,
        storage_filesystem=context.storage.filesystem,
        checkpoint_config=train.CheckpointConfig(num_to_keep=1),
        # Ray counts failures over a whole run, however far apart, so this bounds only one round.
        failure_config=train.FailureConfig(max_failures=1),
    )


def _wait_for_storage(storage: CheckpointStorage, job: Job, actor: Any) -> None:
    """The run may have failed because the storage's server is restarting."""
    deadline = time.monotonic() + _SECONDS_FOR_STORAGE_TO_RETURN
    while time.monotonic() < deadline:
        with suppress(UserError):
            objects.read(storage.file(f"{job.key}/{CHECKPOINT_LIST_FILE}"))
            return
        if stopped := ray.get(actor.final_error.remote(job.name)):
            raise stopped
        time.sleep(_POLL_SECONDS)


def _latest_checkpoint(storage: CheckpointStorage, key: str) -> str | None:
    """Also drops a list of checkpoints that a kill or a full disk damaged, which Ray refuses."""
    file = storage.file(f"{key}/{CHECKPOINT_LIST_FILE}")
    if (content := objects.read(file)) is None:
        return None
    try:
        names = [kept["checkpoint_dir_name"] for kept in json.loads(content)["checkpoint_results"]]
    except ValueError:
        names = []
    if names and all(objects.exists(storage.file(f"{key}/{name}")) for name in names):
        return str(names[-1])
    objects.remove_file(file)
    return None


def _train_on_worker(config: dict[str, Any]) -> None:
    job: Job = ray.get(config["job"])
    torch.set_num_threads(int(config["cpus"]))
    try:
        config["context"].prepare(job)
        _train(job, config["actor"])
    except (UserError, TrainingError) as error:
        # Not raised, because Ray would try again what can only fail the same way.
        ray.get(config["actor"].give_up.remote(job.name, type(error)(str(error))))


def _train(job: Job, actor: Any) -> None:
    run, checkpoint = train.get_context(), train.get_checkpoint()
    if checkpoint:
        print(f"{job.name} goes on from {checkpoint.path}", flush=True)
    worker = _TrainWorker(
        rank=run.get_world_rank(),
        world_size=run.get_world_size(),
        device=str(get_device()),
        name=job.name,
        actor=actor,
    )
    with train_or_resume(job, worker, checkpoint) as result:
        if result != worker.resume_from:
            worker.keep_checkpoint(result)


@contextmanager
def train_or_resume(job: Job, worker: Worker, checkpoint: Any) -> Iterator[Path]:
    """Execute the job, from Ray's checkpoint if there is one, and give the result's folder.

    A checkpoint that already holds the result is given as it is.
    """
    use_scratch_folder()
    with (
        checkpoint.as_directory() if checkpoint else nullcontext() as resumed,
        tempfile.TemporaryDirectory() as result,
    ):
        worker.resume_from = Path(resumed) if resumed else None
        if worker.resume_from and Result.is_in(worker.resume_from):
            yield worker.resume_from
        else:
            execute(job, Path(result), worker)
            yield Path(result)


class _TrainWorker(ReportingWorker):
    def keep_checkpoint(self, folder: Path) -> None:
        wrote = any(folder.iterdir())
        train.report({}, train.Checkpoint.from_directory(folder) if wrote else None)
