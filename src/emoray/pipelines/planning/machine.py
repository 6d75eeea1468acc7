"""What a run can use, and how fast it is beside the machine that the time estimates come from."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

# What the two trials below take on the reference machine: see docs/benchmarks.md.
_REFERENCE_NETWORK_SECONDS = 0.042
_REFERENCE_PYTHON_SECONDS = 0.0078
_SECONDS_PER_TRIAL = 0.6


@dataclass(frozen=True)
class Machine:
    cpus: int
    gpus: int
    memory: float
    """Bytes on the largest node."""
    network_slowness: float = 1
    python_slowness: float = 1

    @classmethod
    def at(cls, address: str | None) -> Machine:
        """The cluster that the run will use, with the nodes that it can start, or this machine."""
        from emoray.cluster.hardware import total
        from emoray.cluster.placement import require_nodes
        from emoray.cluster.session import nodes_at, private_hardware

        nodes = [own] if (own := private_hardware(address)) else nodes_at(address)
        require_nodes(nodes)
        whole, memory = total(nodes), max(node.memory for node in nodes)
        return cls(max(1, int(whole.cpus)), int(whole.gpus), memory)

    def timed(self) -> Machine:
        """A cluster's processors are taken to be as fast as this one."""
        return replace(
            self,
            network_slowness=_network_seconds() / _REFERENCE_NETWORK_SECONDS,
            python_slowness=_typical_seconds(_compile_this_file) / _REFERENCE_PYTHON_SECONDS,
        )


def _network_seconds() -> float:
    """A training step of one layer, with cores as busy as they will be."""
    import torch

    from emoray.networks.neural import half_precision
    from emoray.networks.threads import side_by_side

    half = half_precision(torch.device("cpu"))

    def trial(_: int) -> float:
        nn, rows = torch.nn, torch.randn(320, 512)
        layer = nn.Sequential(nn.Linear(512, 3072), nn.GELU(), nn.Linear(3072, 512))
        optimizer = torch.optim.AdamW(layer.parameters(), fused=True)

        def step() -> None:
            with torch.autocast("cpu", half, enabled=half is not None):
                layer(rows).float().square().mean().backward()
            optimizer.step()

        return _typical_seconds(step)

    before, cores = torch.get_num_threads(), min(os.process_cpu_count() or 1, 4)
    torch.set_num_threads(cores)
    try:
        return sum(side_by_side(trial, range(cores))) / cores
    finally:
        torch.set_num_threads(before)


def _compile_this_file() -> None:
    """Stands for what a process does as it starts."""
    source = Path(__file__).read_text("utf-8")
    for _ in range(10):
        compile(source, __file__, "exec")


def _typical_seconds(work: Callable[[], None]) -> float:
    work()
    times, started = [], time.perf_counter()
    while (now := time.perf_counter()) - started < _SECONDS_PER_TRIAL:
        work()
        times.append(time.perf_counter() - now)
    return sorted(times)[len(times) // 2]
