"""What each job asks of the hardware, and whether it can ever get it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import psutil

from emoray.cluster.hardware import Hardware, total
from emoray.errors import UserError
from emoray.member_kinds import GIGABYTE, Machines
from emoray.training.job import Job

# Ray Train starts several processes beside the driver for each run.
_DRIVER_BYTES_PER_RUN = 1.5 * GIGABYTE
_GPU_SHARES = 0.25, 0.5
# Nothing holds a member to its share of a GPU, so the estimate gets room to be wrong.
_SHARING_MARGIN = 1.2


@dataclass(frozen=True, eq=False)
class Placement:
    job: Job
    workers: int
    each: Hardware
    """What is set aside for a worker. Its memory is never more than the nodes can give."""
    estimated_memory: float

    @property
    def needs_ray_train(self) -> bool:
        """Any other trial trains in Tune's own process, which saves starting several more."""
        return self.workers > 1 or self.job.kind.needs_process_group


def has_room(
    wanted: Placement, running: Iterable[Placement], nodes: Sequence[Hardware], train_runs: int
) -> bool:
    """`train_runs` is how many Ray Train runs the driver would then have."""
    free = total(nodes)
    for other in running:
        free = free.plus(other.each, -other.workers)
    most_runs = max(2, psutil.virtual_memory().total // _DRIVER_BYTES_PER_RUN)
    return free.holds(wanted.each) >= wanted.workers and train_runs <= most_runs


def require_nodes(nodes: Sequence[Hardware]) -> None:
    if not nodes:
        raise UserError(
            "No node of this cluster offers a CPU, and it names none that it could start. "
            "Start a worker node, and run this on the head with `ray job submit`."
        )


def place(jobs: Sequence[Job], nodes: Sequence[Hardware]) -> list[Placement]:
    """Give each job its share, longest first."""
    require_nodes(nodes)
    least = [_least(job, nodes) for job in sorted(jobs, key=lambda job: -job.cost)]
    for placement in least:
        _check_fits(placement, nodes)
    used = _nodes_used(least, nodes)
    return _share_cpus(_share_gpus(least, used), used)


def refusals(jobs: Sequence[Job], nodes: Sequence[Hardware]) -> dict[str, Exception]:
    """The language models that the hardware cannot hold. They stop no other job."""
    refused: dict[str, Exception] = {}
    for job in jobs:
        try:
            if nodes and job.kind.fails_alone:
                _check_fits(_least(job, nodes), nodes)
        except UserError as error:
            refused[job.name] = error
    return refused


def _least(job: Job, nodes: Sequence[Hardware]) -> Placement:
    """The least that the job can run on, whichever of the GPUs it gets."""
    member, most_memory = job.member, max(node.memory for node in nodes)
    smallest_gpu = min((node.gpu_memory for node in nodes if node.gpus), default=0)
    gpus = float(smallest_gpu > 0) if member.gpus is None else member.gpus
    gpus = gpus if job.kind.uses_gpu else 0
    all_gpus, memories = int(total(nodes).gpus) if gpus else 0, tuple(n.memory for n in nodes)
    bf16 = job.kind.scores_with_base_model and _has_bf16()
    need = job.kind.needs(job, Machines(all_gpus, smallest_gpu, most_memory, memories, bf16))
    if job.kind.shares_gpu and gpus and member.gpus is None and need.workers == 1:
        room = need.gpu_memory * _SHARING_MARGIN / smallest_gpu
        gpus = next((share for share in _GPU_SHARES if share >= room), 1)
    # The estimate only limits how many run at once; it is too rough to refuse a job by.
    memory = min(need.memory, most_memory / need.workers)
    each = Hardware(member.cpus or 1, gpus, memory, need.gpu_memory)
    return Placement(job, need.workers, each, need.memory)


def _has_bf16() -> bool:
    """The workers' processors are taken to be like this one. Each checks again as it starts."""
    from emoray.networks.neural import half_precision, pick_device

    return half_precision(pick_device("cpu")) is not None


def _demand(placements: Sequence[Placement]) -> Hardware:
    # The linear member is over in seconds, so nothing is kept for it.
    return total([p.each for p in placements if p.job.base for _ in range(p.workers)])


def _nodes_used(placements: Sequence[Placement], nodes: Sequence[Hardware]) -> list[Hardware]:
    """Spare hardware is shared out only on these, so that no node starts for the sake of it."""
    demand, used = _demand(placements), [node for node in nodes if node.running]
    for node in nodes:
        have = total(used)
        if not node.running and (
            have.cpus < demand.cpus or (have.gpus < demand.gpus and node.gpus)
        ):
            used.append(node)
    return used


def _share_gpus(placements: Sequence[Placement], nodes: Sequence[Hardware]) -> list[Placement]:
    """Members share a GPU only for want of more: spare ones go to whichever would end last."""
    gpus = {p: p.each.gpus for p in placements}
    spare = total(nodes).gpus - _demand(placements).gpus
    flexible = [p for p in placements if p.job.member.gpus is None]
    while growing := [p for p in flexible if 0 < gpus[p] < 1 and gpus[p] <= spare]:
        slowest = max(growing, key=lambda p: p.job.cost / gpus[p])
        spare -= gpus[slowest]
        gpus[slowest] *= 2
    return [replace(p, each=replace(p.each, gpus=gpus[p])) for p in placements]


def _share_cpus(placements: Sequence[Placement], nodes: Sequence[Hardware]) -> list[Placement]:
    """Spare CPUs go to whichever job would otherwise end last."""
    cpus = {p: p.each.cpus for p in placements}
    spare = total(nodes).cpus - _demand(placements).cpus
    flexible = [p for p in placements if not p.job.member.cpus and not p.each.gpus]

    def can_grow(placement: Placement) -> bool:
        if (more := cpus[placement] + 1) > placement.job.useful_cpus:
            return False
        return placement.workers <= min(spare, sum(node.cpus // more for node in nodes))

    while growing := list(filter(can_grow, flexible)):
        slowest = max(growing, key=lambda p: p.job.cost / cpus[p] / p.workers)
        cpus[slowest] += 1
        spare -= slowest.workers
    return [replace(p, each=replace(p.each, cpus=cpus[p])) for p in placements]


def _check_fits(placement: Placement, nodes: Sequence[Hardware]) -> None:
    name, each, whole = placement.job.name, placement.each, total(nodes)
    if each.gpus > 1 or (0 < each.gpus < 1 and placement.workers > 1):
        raise UserError(
            f"{name} asks for {each.gpus:g} GPUs for each of {placement.workers} worker(s). "
            "To train on several GPUs, set `gpus: 1` and give their number as `workers`."
        )
    if sum(node.holds(each) for node in nodes) < placement.workers:
        raise UserError(
            f"{name} can never start: it asks for {placement.workers} worker(s) with "
            f"{each.cpus:g} CPU(s) and {each.gpus:g} GPU(s) each, and Ray has at most "
            f"{whole.cpus:g} CPU(s) and {whole.gpus:g} GPU(s) on {len(nodes)} node(s). "
            "Lower `workers`, `cpus` or `gpus`."
        )
