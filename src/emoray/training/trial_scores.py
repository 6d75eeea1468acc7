"""How a search scores a trial: by the labels that its member would give as a model by itself."""

import numpy as np

from emoray.ensemble.fitting import decide_alone
from emoray.evaluation.metrics import scores
from emoray.evaluation.records import RareLabels
from emoray.tasks import Flags, Floats
from emoray.training.job import Job


def trial_score(job: Job, logits: Floats, targets: Flags) -> float | None:
    if job.ranked_by is None:
        return None
    return scores(targets, decide_alone(job.task, logits, targets, job.ranked_by))[job.ranked_by]


def on_rare_labels(job: Job, logits: Floats) -> RareLabels:
    """The rarest third of the labels that the held-out rows have."""
    targets, counts = job.held_out.targets, job.train.targets.sum(axis=0)
    present = np.flatnonzero(targets.any(axis=0))
    rare = present[np.argsort(counts[present], kind="stable")[: -(-len(present) // 3)]]
    decisions = decide_alone(job.task, logits, targets, job.ranked_by or "macro-f1")
    found = scores(targets[:, rare], decisions[:, rare])
    return RareLabels(
        labels=[job.labels[label] for label in rare],
        precision=found["precision"],
        recall=found["recall"],
        f1=found["macro-f1"],
    )
