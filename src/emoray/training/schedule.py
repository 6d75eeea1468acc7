"""Which rows each step takes, on which rank and at what learning rate.

All of it follows from the seed and the step, so a resumed run repeats an undisturbed one.
"""

import math
from functools import lru_cache

import numpy as np

from emoray.training.job import Job


def learning_rate(job: Job, step: int) -> float:
    """Linear warm-up, then linear decay to zero."""
    warmup = job.member.warmup
    # A number of steps that was meant for large data would take up the whole of a short run.
    warmup_steps = math.ceil(warmup * job.steps if warmup < 1 else min(warmup, job.steps // 2))
    if step < warmup_steps:
        return job.learning_rate * (step + 1) / warmup_steps
    return job.learning_rate * (job.steps - step) / (job.steps - warmup_steps)


def rows_of_step(job: Job, step: int) -> np.ndarray:
    epoch, batch = divmod(step, job.steps_per_epoch)
    size = job.member.batch_size
    return _shuffled(len(job.train), job.seed, epoch)[batch * size : (batch + 1) * size]


@lru_cache(maxsize=1)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def micro_batches(rows: np.ndarray, size: int | None, world_size: int) -> list[np.ndarray]:
    """Cut a step's rows into equally many parts for each rank. A part may be empty."""
    per_rank = math.ceil(len(rows) / (world_size * size)) if size else 1
    return np.array_split(rows, world_size * per_rank)


def is_evaluated(job: Job, steps_done: int) -> bool:
    per_epoch, times = job.steps_per_epoch, job.member.evaluations_per_epoch
    crossed = steps_done * times // per_epoch > (steps_done - 1) * times // per_epoch
    return crossed or steps_done == job.steps
