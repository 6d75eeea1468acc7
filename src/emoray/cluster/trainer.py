"""One job as a Ray Train run. Its data goes by the object store, and its result by the storage."""

import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
from ray import train
from ray.train.torch import TorchTrainer, get_device
from ray.train.v2._internal.execution.callback import ControllerCallback

from emoray.cluster.placement import Placement
from emoray.cluster.process_group import PrivateTorchConfig
from emoray.errors import TrainingError, UserError
from emoray.evaluation.records import CurvePoint
from emoray.training.execute import execute
from emoray.training.job import Job
from emoray.training.result import Result
from emoray.training.worker import Progress, Worker

_RETRIES = 3
_SECONDS_BETWEEN_POSTS = 0.5
_WORKER_ENVIRONMENT = {
    # By default glibc hands each step's tensors back to the kernel, and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    # Threads that spin for long while they wait slow a busy machine a hundredfold.
    "GOMP_SPINCOUNT": "2000",
}


def make_trainer(placement: Placement, storage: str, board: Any) -> TorchTrainer:
    """Its `fit` resumes from whatever `storage` holds for the same job."""
    each = placement.each
    return TorchTrainer(
        _train_on_worker,
        train_loop_config={"job": ray.put(placement.job), "board": board, "cpus": each.cpus},
        torch_config=PrivateTorchConfig(),
        scaling_config=train.ScalingConfig(
            num_workers=placement.workers,
            use_gpu=each.gpus > 0,
            resources_per_worker={"CPU": each.cpus} | ({"GPU": each.gpus} if each.gpus else {}),
        ),
        run_config=train.RunConfig(
            name=placement.job.key,
            storage_path=storage,
            checkpoint_config=train.CheckpointConfig(num_to_keep=1),
            failure_config=train.FailureConfig(max_failures=_RETRIES),
            worker_runtime_env={"env_vars": _WORKER_ENVIRONMENT},
            callbacks=[_RegisterController(board)],
        ),
    )


@dataclass
class _RegisterController(ControllerCallback):
    """Lets the driver abort a run. Ray does that itself only for a run on the main thread."""

    board: Any

    def after_controller_start(self, train_run_context: Any) -> None:
        self.board.register.remote(ray.get_runtime_context().current_actor)


def _train_on_worker(config: dict[str, Any]) -> UserError | TrainingError | None:
    job: Job = ray.get(config["job"])
    torch.set_num_threads(int(config["cpus"]))
    context, checkpoint = train.get_context(), train.get_checkpoint()
    with (
        checkpoint.as_directory() if checkpoint else nullcontext() as resumed,
        tempfile.TemporaryDirectory() as result,
    ):
        if resumed and Result.is_in(Path(resumed)):
            return None
        worker = _TrainWorker(
            rank=context.get_world_rank(),
            world_size=context.get_world_size(),
            device=str(get_device()),
            resume_from=Path(resumed) if resumed else None,
            name=job.name,
            board=config["board"],
        )
        try:
            execute(job, Path(result), worker)
        except (UserError, TrainingError) as error:
            # Returned, because Ray would try again what can only fail the same way.
            return type(error)(str(error))
        worker.keep_checkpoint(Path(result))
    return None


@dataclass(kw_only=True)
class _TrainWorker(Worker):
    name: str
    board: Any
    _posted: tuple[str, float] = ("", 0.0)

    def show(self, progress: Progress) -> None:
        (stage, at), now = self._posted, time.monotonic()
        if self.rank == 0 and (progress.stage != stage or now - at > _SECONDS_BETWEEN_POSTS):
            self.board.post.remote(self.name, progress)
            self._posted = progress.stage, now

    def evaluated(self, point: CurvePoint) -> None:
        if self.rank == 0:
            self.board.post_point.remote(self.name, point)

    def keep_checkpoint(self, folder: Path) -> None:
        wrote = any(folder.iterdir())
        train.report({}, train.Checkpoint.from_directory(folder) if wrote else None)
