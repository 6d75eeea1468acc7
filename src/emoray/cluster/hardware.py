"""The nodes that a run may use: those that run now, and those that the autoscaler can start."""

import math
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import yaml

from emoray.cluster.nodes import on_node, working_nodes
from emoray.cluster.ray_internals import ray_is_private
from emoray.member_kinds import GIGABYTE

# `ray up` leaves the cluster's config here on the head, where submitted jobs run.
_AUTOSCALER_CONFIG = "~/ray_bootstrap_config.yaml"
_ACCELERATOR = "accelerator_type:"
_USABLE_GPU_GIGABYTES = {
    "T4": 15,
    "V100": 15,
    "A10G": 22,
    "L4": 22,
    "L40S": 44,
    "A100": 39,
    "A100-40G": 39,
    "A100-80G": 79,
    "H100": 79,
    "H200": 139,
    "B200": 178,
}
_UNKNOWN_GPU_GIGABYTES = 15
_UNKNOWN_GIGABYTES_PER_CPU = 2


@dataclass(frozen=True)
class Hardware:
    """What a node has, or what a worker takes."""

    cpus: float
    gpus: float
    memory: float
    gpu_memory: float = 0
    """Bytes on each GPU."""
    running: bool = True
    """False for a node that the autoscaler would have to start."""

    def holds(self, worker: Hardware) -> int:
        pairs = (self.cpus, worker.cpus), (self.gpus, worker.gpus), (self.memory, worker.memory)
        return min(math.floor(have / need + 1e-6) for have, need in pairs if need)

    def plus(self, other: Hardware, times: float = 1) -> Hardware:
        return Hardware(
            self.cpus + times * other.cpus,
            self.gpus + times * other.gpus,
            self.memory + times * other.memory,
        )


def total(nodes: Sequence[Hardware]) -> Hardware:
    result = Hardware(0, 0, 0)
    for node in nodes:
        result = result.plus(node)
    return result


def cluster_nodes() -> list[Hardware]:
    """Running nodes first. A head without CPUs is left out."""
    nodes = [_measured(node) for node in working_nodes()]
    file = Path(_AUTOSCALER_CONFIG).expanduser()
    if ray_is_private() or not file.is_file():
        return nodes
    return nodes + startable_nodes(yaml.safe_load(file.read_bytes()), nodes)


def startable_nodes(config: Mapping[str, Any], running: Sequence[Hardware] = ()) -> list[Hardware]:
    """The workers that a cluster config allows besides those that are running."""
    most = room = config.get("max_workers", 0)
    already = Counter((node.cpus, node.gpus) for node in running)
    nodes: list[Hardware] = []
    for name, group in config.get("available_node_types", {}).items():
        node = replace(_declared(group["resources"]), running=False)
        is_head = name == config.get("head_node_type")
        allowed = group.get("max_workers", 0 if is_head else most) + is_head
        started = min(already[node.cpus, node.gpus], allowed)
        already[node.cpus, node.gpus] -= started
        if node.cpus:
            nodes += [node] * (allowed - started)
            room += is_head
    return nodes[: max(0, room - len(running))]


def _declared(resources: Mapping[str, float]) -> Hardware:
    cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
    kinds = [name.removeprefix(_ACCELERATOR) for name in resources if name.startswith(_ACCELERATOR)]
    gigabytes = _USABLE_GPU_GIGABYTES.get("".join(kinds[:1]), _UNKNOWN_GPU_GIGABYTES)
    memory = resources.get("memory", cpus * _UNKNOWN_GIGABYTES_PER_CPU * GIGABYTE)
    return Hardware(cpus, gpus, memory, gigabytes * GIGABYTE if gpus else 0)


def _measured(node: Mapping[str, Any]) -> Hardware:
    hardware = _declared(node["Resources"])
    if hardware.gpus:
        with suppress(ray.exceptions.RayError):
            measured = ray.get(on_node(node["NodeID"], _smallest_gpu_bytes).remote())
            return replace(hardware, gpu_memory=measured or hardware.gpu_memory)
    return hardware


def _smallest_gpu_bytes() -> int | None:
    try:
        return min(int(megabytes) for (megabytes,) in ask_nvidia_smi("memory.total")) * 2**20
    except ValueError:
        return None


def ask_nvidia_smi(*fields: str) -> list[list[str]]:
    """A row for each GPU of this machine, or none if it cannot tell."""
    query = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.check_output(query, timeout=30, text=True).strip().splitlines()
    except OSError, subprocess.SubprocessError:
        return []
    return [line.rsplit(", ", len(fields) - 1) for line in lines]
