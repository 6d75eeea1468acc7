"""Running probes on a group of Ray Train workers, spread over the nodes."""

import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import ray
from ray import train
from ray.train.collective import barrier
from ray.train.torch import get_device

from emoray.cluster.hardware import cluster_nodes, total
from emoray.cluster.nodes import on_node, working_nodes
from emoray.cluster.progress_actor import TrainRuns
from emoray.cluster.ray_internals import ray_is_private
from emoray.cluster.scratch import use_scratch_folder
from emoray.cluster.train_internals import ControllerWatcher
from emoray.cluster.trainer import make_trainer
from emoray.errors import TrainingError, UserError, last_line
from emoray.training.worker import Progress, Worker

_RUN_NAME = "check"
_COLLECTIVE_SECONDS = 300
# Enough for a node to start and pull the image.
_ROUND_SECONDS = 1500

type Probe = Callable[[Worker], None]
type Outcome = tuple[str, str | None]
"""A probe's name and, if it failed, why."""


def probe_scaling(workers: int | None) -> train.ScalingConfig:
    whole = total(cluster_nodes())
    devices = int(whole.gpus or whole.cpus)
    if devices < (workers or 1):
        kind = "GPU(s)" if whole.gpus else "CPU(s)"
        raise UserError(f"The cluster has {devices} {kind}, too few for {workers or 1} worker(s).")
    return train.ScalingConfig(
        num_workers=workers or min(2, devices), use_gpu=whole.gpus > 0, placement_strategy="SPREAD"
    )


def ask_gpu_nodes[Answer](question: Callable[[], Answer]) -> dict[str, Answer]:
    """By each node's address. A private Ray's node counts, since it hides a GPU it cannot use."""
    gpus_run = [node.running for node in cluster_nodes() if node.gpus]
    if gpus_run and not any(gpus_run):
        # Asking for a GPU makes the autoscaler start a node.
        ray.wait([ray.remote(num_gpus=1)(question).remote()], timeout=_ROUND_SECONDS)
    answers = {
        node["NodeManagerAddress"]: on_node(node["NodeID"], question).remote()
        for node in working_nodes()
        if node["Resources"].get("GPU") or ray_is_private()
    }
    return {address: ray.get(answer) for address, answer in answers.items()}


def run_probes(probes: Mapping[str, Probe], scaling: train.ScalingConfig) -> list[Outcome]:
    """Run the probes up to the first that fails."""
    problem, blamed = "The workers ended early.", 1
    with tempfile.TemporaryDirectory() as scratch, TrainRuns() as runs:
        watcher, config = ControllerWatcher(_RUN_NAME, runs.actor), {"probes": dict(probes)}
        where: dict[str, Any] = {"name": _RUN_NAME, "storage_path": scratch}
        trainer = make_trainer(
            _probe_on_worker, config, scaling, watcher, _COLLECTIVE_SECONDS, **where
        )
        run = runs.start(trainer.fit)
        ended, passed, _ = runs.poll(_ROUND_SECONDS)
        if not ended:
            problem = f"No answer in {_ROUND_SECONDS // 60} minutes. Did a worker node start?"
            blamed = len(probes)
        elif error := run.exception():
            problem = last_line(error)
        problem = str(ray.get(runs.actor.final_error.remote(_RUN_NAME)) or problem)
    failed = [name for name in probes if name not in passed][:blamed]
    return [*((name, None) for name in passed), *((name, problem) for name in failed)]


def _probe_on_worker(config: dict[str, Any]) -> None:
    use_scratch_folder()
    context, actor = train.get_context(), config["actor"]
    worker = Worker(context.get_world_rank(), context.get_world_size(), str(get_device()))
    try:
        for name, probe in config["probes"].items():
            probe(worker)
            # Ray's barrier, which holds where torch's communication is what is broken.
            barrier()
            ray.get(actor.post.remote(name, Progress("done")))
    except Exception as error:
        where = f"Rank {worker.rank} on {ray.util.get_node_ip_address()}"
        ray.get(actor.give_up.remote(_RUN_NAME, TrainingError(f"{where}: {last_line(error)}")))
        raise
