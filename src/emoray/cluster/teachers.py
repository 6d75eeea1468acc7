"""Finished members score the student's texts, as Ray tasks spread over the cluster."""

import math
from collections.abc import Collection
from itertools import pairwise

import numpy as np
import ray
import torch

from emoray.cluster.hardware import cluster_nodes, total
from emoray.cluster.placement import Placement, place
from emoray.cluster.ray_log import LOG
from emoray.cluster.remote_folder import RemoteFolder, offer_folder
from emoray.cluster.worker_context import WorkerContext
from emoray.errors import TrainingError, last_line
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ShowProgress
from emoray.tasks import Floats
from emoray.training.execute import teacher_logits
from emoray.training.job import Job
from emoray.training.worker import Progress

_SHOWN_AS = "the student's texts"
# Each part loads its member anew, and one part for each worker would leave some idle at the end.
_PARTS_PER_WORKER = 4
_FEWEST_TEXTS_PER_PART = 2000


def score_on_workers(
    teachers: list[Job],
    in_int8: Collection[str],
    texts: list[str],
    folder: RunFolder,
    context: WorkerContext,
    show: ShowProgress,
) -> list[Floats]:
    """Give each teacher's logits. It gets the hardware that one of its training workers would."""
    nodes = cluster_nodes()
    running = total([node for node in nodes if node.running])
    parts: dict[str, list[ray.ObjectRef]] = {}
    for placement in place(teachers, nodes):
        share = placement.job.scoring_cost / sum(job.scoring_cost for job in teachers)
        wanted = math.ceil(share * running.holds(placement.each) * _PARTS_PER_WORKER)
        count = max(1, min(wanted, len(texts) // _FEWEST_TEXTS_PER_PART))
        name = placement.job.name
        parts[name] = _submit(folder, placement, context, texts, count, name in in_int8)
    waiting = [part for own in parts.values() for part in own]
    steps = len(waiting)
    try:
        while waiting:
            show({_SHOWN_AS: Progress("scoring", steps - len(waiting), steps)})
            ended, waiting = ray.wait(waiting, timeout=1)
            ray.get(ended)
    except ray.exceptions.RayError as error:
        LOG.error("Scoring the student's texts failed: %s", error)
        cause = last_line(error)
        raise TrainingError(f"The members could not score the student's texts. {cause}") from error
    finally:
        for part in waiting:
            ray.cancel(part, force=True)
    show({_SHOWN_AS: Progress("done", steps, steps)})
    return [np.concatenate(ray.get(parts[job.name])) for job in teachers]


def _submit(
    folder: RunFolder,
    placement: Placement,
    context: WorkerContext,
    texts: list[str],
    parts: int,
    in_int8: bool,
) -> list[ray.ObjectRef]:
    each, files = placement.each, folder.member_files(placement.job.key)
    assert files is not None
    job, member = ray.put(placement.job), offer_folder(files)
    task = ray.remote(num_cpus=each.cpus, num_gpus=each.gpus, memory=int(each.memory))(_score)
    device = "cuda" if each.gpus else "cpu"
    bounds = np.linspace(0, len(texts), parts + 1, dtype=int)
    return [
        task.remote(job, context, member, texts[start:end], device, int(each.cpus), in_int8)
        for start, end in pairwise(bounds)
    ]


def _score(
    job: Job,
    context: WorkerContext,
    files: RemoteFolder,
    texts: list[str],
    device: str,
    cpus: int,
    in_int8: bool,
) -> Floats:
    torch.set_num_threads(cpus)
    if job.kind.scores_with_base_model:
        context.prepare(job)
    return teacher_logits(job, files.open(), texts, device, in_int8)
