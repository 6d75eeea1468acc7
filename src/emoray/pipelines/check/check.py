"""Trying a new cluster. A probe that fails ends its workers, and new ones take the rest."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from emoray.cluster.checkpoints import CheckpointStorage
from emoray.cluster.launcher import TRAIN_ENVIRONMENT
from emoray.cluster.probe_runs import Outcome, ask_gpu_nodes, probe_scaling, run_probes
from emoray.cluster.session import ray_session
from emoray.errors import UserError
from emoray.pipelines.check.gpus import gpu_problems
from emoray.pipelines.check.probes import PROBES
from emoray.runs.folder import RunFolder
from emoray.storage import objects
from emoray.training.worker import Worker

_STORAGE = "storage access"


def check_cluster(
    out: str, address: str | None, workers: int | None, log: Path
) -> Iterator[Outcome]:
    """Leaves nothing in `out`."""
    path, mark, options = out.partition("?")
    with ray_session(address, log, TRAIN_ENVIRONMENT), ExitStack() as stack:
        scaling, probes = probe_scaling(workers), dict(PROBES)
        yield from _check_gpus()
        try:
            folder = RunFolder(f"{path.rstrip('/')}/check-{secrets.token_hex(4)}{mark}{options}")
            folder.check_usable()
            stack.callback(_remove, folder)
            stack.enter_context(folder.locked())
            probes = {_STORAGE: partial(_reach, CheckpointStorage.of(folder)), **probes}
        except (UserError, OSError) as error:
            yield _STORAGE, str(error)
        while probes:
            for name, problem in run_probes(probes, scaling):
                del probes[name]
                yield name, problem


def _check_gpus() -> Iterator[Outcome]:
    answers = ask_gpu_nodes(gpu_problems)
    if any(own is not None for own in answers.values()):
        problems = [f"On {node}: {each}" for node, own in answers.items() for each in own or ()]
        yield "GPU and driver", " ".join(problems) or None


def _remove(folder: RunFolder) -> None:
    with suppress(UserError):
        objects.remove_folder(folder.location(folder.path))


def _reach(storage: CheckpointStorage, worker: Worker) -> None:
    storage.check_here()
