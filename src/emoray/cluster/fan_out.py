"""Run jobs side by side: as many as the hardware holds, longest first."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import ray
from ray.train import TrainingFailedError

from emoray.cluster.board import Board
from emoray.cluster.placement import Hardware, Placement, place, total
from emoray.cluster.ray_log import LOG
from emoray.cluster.trainer import make_trainer
from emoray.errors import TrainingError, UserError
from emoray.runs.folder import RunFolder
from emoray.runs.tensorboard import CurveWriter
from emoray.runs.view import ShowProgress, finished_progress
from emoray.training.job import Job
from emoray.training.worker import Progress

_POLL_SECONDS = 0.5


def cluster_nodes() -> list[Hardware]:
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Hardware(r.get("CPU", 0), r.get("GPU", 0), r.get("memory", 0)) for r in resources]


def run_jobs(jobs: Sequence[Job], folder: RunFolder, show: ShowProgress) -> dict[str, Exception]:
    """Leave each job's result in `folder`. One that fails stops no other; give those by name."""
    nodes = cluster_nodes()
    waiting, free = place(jobs, nodes), total(nodes)
    show({placement.job.name: Progress("waiting") for placement in waiting})
    # On the driver's node, so that it outlives any worker's.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    board = ray.remote(num_cpus=0, label_selector=here)(Board).remote()
    running: dict[Future[None], Placement] = {}
    failures: dict[str, Exception] = {}
    with ThreadPoolExecutor(len(jobs)) as threads, CurveWriter(folder.logs) as curves:
        try:
            while waiting or running:
                # Waiting runs are held back here, because each costs Ray several processes.
                for placement in list(waiting):
                    if free.holds(placement.each) >= placement.workers:
                        waiting.remove(placement)
                        free = free.plus(placement.each, -placement.workers)
                        running[threads.submit(_run, placement, folder, board)] = placement
                        show({placement.job.name: Progress("loading")})
                ended, _ = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
                progress, points = ray.get(board.take.remote())
                curves.write(points)
                for future in ended:
                    placement = running.pop(future)
                    free = free.plus(placement.each, placement.workers)
                    job = placement.job
                    try:
                        future.result()
                        progress[job.name] = finished_progress("done", folder.result(job.key))
                    except (UserError, TrainingError) as error:
                        failures[job.name], progress[job.name] = error, Progress("failed")
                show(progress)
        finally:
            _abort(board, running)
    return failures


def _run(placement: Placement, folder: RunFolder, board: Any) -> None:
    try:
        result = make_trainer(placement, str(folder.checkpoints), board).fit()
    except TrainingFailedError as error:
        LOG.error("%s failed: %s", placement.job.name, error)
        cause = str(error).strip().splitlines()[-1]
        raise TrainingError(f"{cause} (see {folder.ray_log})") from error
    if result.return_value is not None:
        raise result.return_value
    with folder.receiving(placement.job) as place:
        result.checkpoint.to_directory(place)


def _abort(board: Any, running: dict[Future[None], Placement]) -> None:
    """End the runs that are left, whose threads would otherwise keep the process alive."""
    # Again and again, because a run that has only just started is not yet on the board.
    while not all(future.done() for future in running):
        with suppress(ray.exceptions.RayError):
            for controller in ray.get(board.controllers.remote()):
                controller.abort.remote()
        wait(running, _POLL_SECONDS)
    ray.kill(board)
