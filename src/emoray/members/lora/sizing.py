"""How a language model is made to fit the hardware, worked out from its config alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from emoray.member_kinds import Machines
from emoray.members.decoders import PROCESS_BYTES, USABLE_GPU_SHARE, too_big
from emoray.networks.base_model import count_parameters
from emoray.training.job import Job

_PARAMETERS_PER_WORKER = 2e9
# What one layer keeps for the backward pass, for each token, in multiples of the width.
_ACTIVATIONS_PER_LAYER = 40
# A weight, its gradient, an fp32 copy, Adam's two moments and the best so far.
_BYTES_PER_TRAINED_PARAMETER = 22


@dataclass(frozen=True)
class Layout:
    workers: int
    zero_stage: int
    offload: bool
    gradient_checkpointing: bool
    micro_batch_size: int


def choose_layout(job: Job, machines: Machines, workers: int | None = None) -> Layout:
    """The fastest that fits, among those that the job's settings allow."""
    smallest = math.inf
    for layout in _layouts(job, machines, workers):
        if machines.gpus:
            share = job.member.gpus or 1
            room = machines.gpu_memory * share * USABLE_GPU_SHARE
        else:
            room = machines.memory_for_each(layout.workers)
        needed = device_bytes(job, layout, machines)
        if needed <= room:
            return layout
        smallest = min(smallest, needed)
    raise too_big(job, machines, smallest, layout.workers)


def _layouts(job: Job, machines: Machines, workers: int | None) -> Iterator[Layout]:
    """From the fastest to the one that takes least memory."""
    member, lora = job.member, job.member.lora
    counts = [workers] if workers else _worker_counts(job, machines)
    stages = [lora.zero_stage] if lora.zero_stage else [2, 3]
    offloads = [False, True] if lora.offload is None and machines.gpus else [bool(lora.offload)]
    given = lora.gradient_checkpointing
    checkpointings = [False, True] if given is None else [given]
    for offload, stage, count, checkpointing in product(offloads, stages, counts, checkpointings):
        size = member.micro_batch_size or math.ceil(member.batch_size / count)
        yield Layout(count, stage, offload, checkpointing, size)
        while size > 1 and not member.micro_batch_size and checkpointing == checkpointings[-1]:
            size = math.ceil(size / 2)
            yield Layout(count, stage, offload, checkpointing, size)


def _worker_counts(job: Job, machines: Machines) -> list[int]:
    """A larger model gets more GPUs, so that baselines that start together end together."""
    assert job.base is not None
    if "workers" in job.member.model_fields_set or not machines.gpus:
        return [job.member.workers]
    wanted = 2 ** math.ceil(math.log2(max(1, count_parameters(job.base) / _PARAMETERS_PER_WORKER)))
    return list(range(min(wanted, machines.gpus), machines.gpus + 1))


def device_bytes(job: Job, layout: Layout, machines: Machines) -> float:
    assert job.base is not None
    base, member = job.base, job.member
    number = 2 if (machines.gpus or machines.cpu_has_bf16) and member.precision != "fp32" else 4
    weights: float = count_parameters(base) * number
    if layout.zero_stage == 3:
        # Beside its shard, a worker holds the largest module whole, and the next one.
        gathered = 2 * max(weights / base.layers, base.vocabulary * base.width * number)
        weights = gathered + (0 if layout.offload and machines.gpus else weights / layout.workers)
    adapters = 20 * member.lora.rank * base.width * job.layers * _BYTES_PER_TRAINED_PARAMETER
    tokens = max(job.tokens_at_once(layout.micro_batch_size, longer_texts=1.5), member.max_length)
    if layout.gradient_checkpointing:
        kept = job.layers + 2 * _ACTIVATIONS_PER_LAYER
    else:
        kept = job.layers * _ACTIVATIONS_PER_LAYER
    return PROCESS_BYTES + weights + adapters + tokens * kept * base.width * number
