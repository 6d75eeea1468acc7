"""What each job asks of the hardware, and whether it can ever get it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from emoray.errors import UserError
from emoray.training.job import Job

_GIGABYTE = 2**30
_PROCESS_BYTES = _GIGABYTE
_WIDTH_PER_USEFUL_CPU = 48


@dataclass(frozen=True)
class Hardware:
    """What a node has, or what a worker takes."""

    cpus: float
    gpus: float
    memory: float

    def holds(self, worker: "Hardware") -> int:
        pairs = (self.cpus, worker.cpus), (self.gpus, worker.gpus), (self.memory, worker.memory)
        return min(math.floor(have / need + 1e-6) for have, need in pairs if need)

    def plus(self, other: "Hardware", times: float = 1) -> "Hardware":
        return Hardware(
            self.cpus + times * other.cpus,
            self.gpus + times * other.gpus,
            self.memory + times * other.memory,
        )


@dataclass(frozen=True, eq=False)
class Placement:
    job: Job
    workers: int
    each: Hardware


def total(nodes: Sequence[Hardware]) -> Hardware:
    result = Hardware(0, 0, 0)
    for node in nodes:
        result = result.plus(node)
    return result


def place(jobs: Sequence[Job], nodes: Sequence[Hardware]) -> list[Placement]:
    """Give each job its share, longest first."""
    jobs = sorted(jobs, key=lambda job: -job.cost)
    has_gpus = any(node.gpus for node in nodes)
    gpus = {job.name: _gpus(job, has_gpus) for job in jobs}
    cpus = _share_cpus(jobs, gpus, nodes)
    # The estimate only limits how many run at once; it is too rough to refuse a job by.
    most_memory = max(node.memory for node in nodes)
    placements = []
    for job in jobs:
        workers = _workers(job)
        memory = min(memory_estimate(job), most_memory / workers)
        placement = Placement(job, workers, Hardware(cpus[job.name], gpus[job.name], memory))
        _check_fits(placement, nodes)
        placements.append(placement)
    return placements


def memory_estimate(job: Job) -> float:
    """Bytes for one worker: weights, gradients, Adam's state, the best copy and activations."""
    if job.base is None:
        return _PROCESS_BYTES
    embeddings = job.base.vocabulary * job.base.width
    weights = 22 * job.layer_parameters + (4 if job.member.freeze_embeddings else 22) * embeddings
    texts = job.member.micro_batch_size or job.member.batch_size / job.member.workers
    activations = 80 * texts * job.tokens_per_text * job.base.width * job.layers
    return _PROCESS_BYTES + weights + activations


def _workers(job: Job) -> int:
    return job.member.workers if job.base else 1


def _gpus(job: Job, has_gpus: bool) -> float:
    if job.base is None:
        return 0
    return float(has_gpus) if job.member.gpus is None else job.member.gpus


def _share_cpus(
    jobs: Sequence[Job], gpus: dict[str, float], nodes: Sequence[Hardware]
) -> dict[str, int]:
    """One CPU for each worker, and the spare ones to whichever job would otherwise end last."""
    cpus = {job.name: job.member.cpus or 1 for job in jobs}
    # The linear member is over in seconds, so no CPU is kept for it.
    spare = total(nodes).cpus - sum(cpus[job.name] * _workers(job) for job in jobs if job.base)
    flexible = [job for job in jobs if not job.member.cpus and not gpus[job.name]]

    def can_grow(job: Job) -> bool:
        more, workers = cpus[job.name] + 1, _workers(job)
        if job.base is None or more > job.base.width / _WIDTH_PER_USEFUL_CPU:
            return False
        return workers <= min(spare, sum(node.cpus // more for node in nodes))

    while growing := list(filter(can_grow, flexible)):
        slowest = max(growing, key=lambda job: job.cost / cpus[job.name] / _workers(job))
        cpus[slowest.name] += 1
        spare -= _workers(slowest)
    return cpus


def _check_fits(placement: Placement, nodes: Sequence[Hardware]) -> None:
    each, whole = placement.each, total(nodes)
    if sum(node.holds(each) for node in nodes) < placement.workers:
        raise UserError(
            f"{placement.job.name} can never start: it asks for {placement.workers} worker(s) with "
            f"{each.cpus:g} CPU(s) and {each.gpus:g} GPU(s) each, and Ray has {whole.cpus:g} CPU(s) "
            f"and {whole.gpus:g} GPU(s) on {len(nodes)} node(s). Lower `workers`, `cpus` or `gpus`."
        )
