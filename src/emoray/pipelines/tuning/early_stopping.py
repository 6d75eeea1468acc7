"""Which trials to stop early, by asynchronous successive halving (ASHA).

Tune's own `ASHAScheduler` spaces its rungs too widely for a short training, and cannot resume.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from emoray.evaluation.records import CurvePoint
from emoray.pipelines.tuning.trials import Trial
from emoray.training.job import Job

if TYPE_CHECKING:
    from emoray.pipelines.tuning.search import Search


def evaluated_at_rungs(job: Job, rungs: Sequence[float]) -> Job:
    """Evaluate often enough for the first rung, and still wherever the job did before."""
    if not rungs:
        return job
    own = job.member.evaluations_per_epoch or 1
    needed = job.steps_per_epoch / (job.steps * min(rungs))
    return job.with_settings({"evaluations_per_epoch": own * math.ceil(needed / own)})


def rung_scores(job: Job, rungs: Sequence[float], curve: Sequence[CurvePoint]) -> list[float]:
    """The best score so far at each rung that `curve` has reached, by its nearest evaluation."""
    slack = job.steps_per_epoch / (job.member.evaluations_per_epoch or 1) / 2
    scores = []
    for share in sorted(rungs):
        past = (at for at, point in enumerate(curve) if point.step + slack >= share * job.steps)
        if (nearest := next(past, None)) is not None:
            scores.append(max(point.validation_score for point in curve[: nearest + 1]))
    return scores


def falls_behind(search: Search, trial: Trial) -> bool:
    """Whether the trial should stop at its latest evaluation.

    It is judged on the stored curves, so the answer is the same after an interruption, and a
    trial that led and then diverged sets no bar for the others.
    """
    at_rungs = partial(rung_scores, search.job, search.settings.rungs)
    scores = at_rungs(trial.curve)
    # It is judged at a rung and once more after it. Of two trials that start together, the one
    # that is a moment ahead would otherwise pass every rung for want of a rival.
    if scores == at_rungs(trial.curve[:-2]) or trial.steps == search.job.steps:
        return False
    others = [other for other in search.stored.trials if other is not trial]
    rivals = [at_rungs(other.curve) for other in others if other.state != "failed"]
    rung = min(len(scores), max(map(len, rivals), default=0)) - 1
    if rung < 0:
        return False
    field = [theirs[rung] for theirs in rivals if len(theirs) > rung]
    return bool(
        scores[rung] < np.percentile(field, (1 - 1 / search.settings.reduction_factor) * 100)
    )
