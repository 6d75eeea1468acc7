"""What a job needs from the driver before it can train on another node."""

from dataclasses import dataclass, field
from pathlib import Path

import ray

from emoray.cluster.credentials import borrow_credentials
from emoray.cluster.nodes import on_node, this_node
from emoray.cluster.parcel import Parcel, send_folder
from emoray.cluster.storage import Storage
from emoray.members.pretrained import base_files
from emoray.training.job import Job


@dataclass(frozen=True)
class Supplies:
    """Make it on the driver."""

    storage: Storage
    driver_node: str = field(default_factory=this_node)


def prepare(job: Job, supplies: Supplies) -> None:
    """Call on the worker."""
    supplies.storage.check_here()
    base = job.base
    if base and not base.is_local:
        borrow_credentials("HF")
    elif base and supplies.driver_node != this_node() and not base.shipped_copy.is_dir():
        offer = on_node(supplies.driver_node, _offer).remote(Path(base.source))
        ray.get(offer).open(base.shipped_copy)


def _offer(folder: Path) -> Parcel:
    return send_folder(folder, base_files(folder))
