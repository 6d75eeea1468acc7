"""Where jobs would run, without running them or writing to the run's folder."""

from collections.abc import Sequence
from dataclasses import dataclass

from emoray.cluster.hardware import Hardware
from emoray.cluster.placement import Placement, place, refusals
from emoray.cluster.session import nodes_at
from emoray.training.job import Job


@dataclass(frozen=True)
class Plan:
    nodes: list[Hardware]
    placements: list[Placement]
    refused: dict[str, Exception]


def plan(jobs: Sequence[Job], address: str | None) -> Plan:
    nodes = nodes_at(address)
    refused = refusals(jobs, nodes)
    return Plan(nodes, place([job for job in jobs if job.name not in refused], nodes), refused)
