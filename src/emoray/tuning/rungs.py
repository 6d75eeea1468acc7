"""The points in a trial at which it may be stopped."""

import math
from collections.abc import Sequence
from dataclasses import replace

from emoray.evaluation.records import CurvePoint
from emoray.training.job import Job


def evaluated_at_rungs(job: Job, rungs: Sequence[float]) -> Job:
    """Evaluate often enough for the first rung, and still wherever the job did before."""
    if not rungs:
        return job
    own = job.member.evaluations_per_epoch
    needed = job.steps_per_epoch / (job.steps * min(rungs))
    changes = {"evaluations_per_epoch": own * math.ceil(needed / own)}
    return replace(job, member=job.member.model_copy(update=changes))


def rung_scores(job: Job, rungs: Sequence[float], curve: Sequence[CurvePoint]) -> list[float]:
    """The best score so far at each rung that `curve` has reached, by its nearest evaluation."""
    slack = job.steps_per_epoch / job.member.evaluations_per_epoch / 2
    scores = []
    for share in sorted(rungs):
        past = (at for at, point in enumerate(curve) if point.step + slack >= share * job.steps)
        if (nearest := next(past, None)) is not None:
            scores.append(max(point.validation_score for point in curve[: nearest + 1]))
    return scores
