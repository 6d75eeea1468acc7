"""A short job in the caller's own process. With none to run beside it, Ray would only delay it."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from emoray.errors import TrainingError, UserError
from emoray.evaluation.records import CurvePoint
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ShowProgress, finished_progress
from emoray.runs.tensorboard import CurveWriter
from emoray.training.execute import execute
from emoray.training.job import Job
from emoray.training.worker import Progress, Throttle, Worker

_SECONDS_BETWEEN_UPDATES = 0.5


def needs_no_ray(jobs: Sequence[Job], address: str | None) -> bool:
    """Whether these short jobs are just one, which was not asked to run anywhere in particular."""
    has_ray = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    if address or os.environ.get("RAY_ADDRESS") or has_ray or len(jobs) > 1:
        return False
    return jobs[0].member.cpus is None and jobs[0].member.gpus is None


def run_here(jobs: Sequence[Job], folder: RunFolder, show: ShowProgress) -> dict[str, Exception]:
    """Give the errors, by job name."""
    failures: dict[str, Exception] = {}
    for job in jobs:
        try:
            with (
                _torch_for(job) if job.base else nullcontext("cpu") as device,
                CurveWriter(folder.logs) as curves,
                folder.receiving(job) as place,
            ):
                execute(job, place, _Showing(device=device, job=job, view=show, curves=curves))
            show({job.name: finished_progress("done", job, folder.result(job.key))})
        except (UserError, TrainingError) as error:
            failures[job.name] = error
            show({job.name: Progress("failed")})
    return failures


@contextmanager
def _torch_for(job: Job) -> Iterator[str]:
    """Give the device. The caller's random numbers and threads are as before afterwards."""
    import torch

    from emoray.networks.neural import pick_device

    device, threads = pick_device(None), torch.get_num_threads()
    torch.set_num_threads(min(threads, job.useful_cpus))
    try:
        with torch.random.fork_rng([0] if device.type == "cuda" else []), torch.enable_grad():
            yield device.type
    finally:
        torch.set_num_threads(threads)


@dataclass(kw_only=True)
class _Showing(Worker):
    job: Job
    view: ShowProgress
    curves: CurveWriter
    _throttle: Throttle = field(default_factory=lambda: Throttle(_SECONDS_BETWEEN_UPDATES))

    def show(self, progress: Progress) -> None:
        if self._throttle.lets_through(progress):
            self.view({self.job.name: progress})

    def evaluated(self, point: CurvePoint) -> None:
        self.curves.write([(self.job.name, point)])
