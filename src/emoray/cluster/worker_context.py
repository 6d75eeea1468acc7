"""What a job needs from the driver before it can train on another node."""

from dataclasses import dataclass, field
from pathlib import Path

import ray

from emoray.cluster.checkpoints import CheckpointStorage
from emoray.cluster.credentials import borrow_credentials
from emoray.cluster.nodes import on_node, this_node
from emoray.cluster.remote_folder import RemoteFolder, offer_folder
from emoray.networks import OPENMP_ENVIRONMENT
from emoray.networks.base_model import base_files
from emoray.training.job import Job

WORKER_ENVIRONMENT = {
    # By default glibc hands each step's tensors back to the kernel, and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    **OPENMP_ENVIRONMENT,
}


@dataclass(frozen=True)
class WorkerContext:
    """Where the storage and the driver are. Make it on the driver, whose node it records."""

    storage: CheckpointStorage
    driver_node: str = field(default_factory=this_node)

    def prepare(self, job: Job) -> None:
        """Call on the worker."""
        self.storage.check_here()
        base = job.base
        if base and not base.is_local:
            borrow_credentials("HF")
        elif base and self.driver_node != this_node() and not base.shipped_copy.is_dir():
            offer = on_node(self.driver_node, _offer).remote(Path(base.source))
            ray.get(offer).open(base.shipped_copy)


def _offer(folder: Path) -> RemoteFolder:
    return offer_folder(folder, base_files(folder))
