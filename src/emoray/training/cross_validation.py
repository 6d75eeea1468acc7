"""With no validation rows, a job gives each training row's logits from a fit that left it out."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emoray.data.splits import stratified_folds
from emoray.evaluation.records import CurvePoint
from emoray.training.job import Job
from emoray.training.result import Fitted
from emoray.training.worker import Progress, Worker

# Rows that chose the weights, or when to stop, would flatter them.
_WITHOUT_CHOOSING = {"keep_best": "last", "evaluations_per_epoch": 0}


def folds_of(job: Job) -> Iterator[tuple[np.ndarray, Job]]:
    """For each fold, a mask of the rows left out, and the job that has them for validation."""
    fold_of = stratified_folds(job.train, job.member.cv_folds, job.run_seed)
    for fold in range(job.member.cv_folds):
        left_out = fold_of == fold
        train, validation = (job.train.take(np.flatnonzero(rows)) for rows in (~left_out, left_out))
        own = replace(job, train=train, validation=validation)
        # One fold's learning curve stands for all.
        curve = {"evaluations_per_epoch": job.member.evaluations_per_epoch} if fold == 0 else {}
        yield left_out, own.with_settings(_WITHOUT_CHOOSING | curve)


@dataclass(kw_only=True)
class FoldWorker(Worker):
    """Shows one fit as a part of a longer job. It keeps no checkpoints of its own."""

    parent: Worker
    fits_done: int
    fits: int

    @classmethod
    def of(cls, parent: Worker, fits_done: int, fits: int) -> FoldWorker:
        place = parent.rank, parent.world_size, parent.device
        return cls(*place, parent=parent, fits_done=fits_done, fits=fits)

    def show(self, progress: Progress) -> None:
        step, steps = progress.step + self.fits_done * progress.steps, self.fits * progress.steps
        left = progress.seconds_left
        if left is not None:
            left = left / (progress.steps - progress.step) * (steps - step) if left else None
        self.parent.show(Progress(progress.stage, step, steps, seconds_left=left))

    def evaluated(self, point: CurvePoint) -> None:
        if self.fits_done == 0:
            self.parent.evaluated(point)


def fit_with_folds(job: Job, folder: Path, worker: Worker) -> Fitted:
    """For any kind of member: one fit for each fold, and then one on all rows."""
    logits, fits = np.zeros(job.train.targets.shape, np.float32), []
    for done, (left_out, fold) in enumerate(folds_of(job)):
        with tempfile.TemporaryDirectory() as name:
            place, own = Path(name, "member"), FoldWorker.of(worker, done, job.member.cv_folds)
            fits.append(job.kind.fit(fold, place, own))
            if worker.rank == 0:
                logits[left_out] = job.kind.load(place, worker.device).logits(fold.validation.texts)
    # The loop ends with an evaluation. This one is of rows that were learnt, and is not kept.
    whole = replace(job, validation=job.train.take([0])).with_settings(_WITHOUT_CHOOSING)
    fitted = job.kind.fit(whole, folder, worker)
    seconds = sum(each.seconds for each in (*fits, fitted))
    return replace(fitted, seconds=seconds, curve=fits[0].curve, logits={"validation": logits})
