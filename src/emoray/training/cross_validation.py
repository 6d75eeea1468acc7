"""With no validation rows, a job gives each training row's logits from a fit that left it out."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from emoray.data.splits import stratified_folds
from emoray.evaluation.records import CurvePoint
from emoray.training.job import Job
from emoray.training.result import Fitted
from emoray.training.worker import Progress, Worker

_PROGRESS_FILE = "fits.json"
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


def first_fit(job: Job) -> Job:
    """The one whose learning curve the job reports."""
    return next(folds_of(job))[1] if job.is_cross_validated else job


def steps_in_all(job: Job) -> int:
    fits = job.folds + (not job.kind.cross_validates) if job.is_cross_validated else 1
    return fits * first_fit(job).steps


@dataclass(kw_only=True)
class FoldWorker(Worker):
    """Shows one fit as a part of a longer job."""

    parent: Worker
    fits_done: int
    fits: int
    earlier: BaseModel | None = None
    """What the earlier fits gave. Without it, this fit keeps no checkpoints."""

    @classmethod
    def of(cls, parent: Worker, fits_done: int, fits: int) -> FoldWorker:
        place = parent.rank, parent.world_size, parent.device
        return cls(*place, parent=parent, fits_done=fits_done, fits=fits)

    def keep_checkpoint(self, folder: Path) -> None:
        if self.earlier is not None:
            if self.rank == 0:
                (folder / _PROGRESS_FILE).write_text(self.earlier.model_dump_json())
            self.parent.keep_checkpoint(folder)

    def show(self, progress: Progress) -> None:
        step, steps = progress.step + self.fits_done * progress.steps, self.fits * progress.steps
        left = progress.seconds_left
        if left is not None:
            left = left / (progress.steps - progress.step) * (steps - step) if left else None
        self.parent.show(Progress(progress.stage, step, steps, seconds_left=left))

    def evaluated(self, point: CurvePoint) -> None:
        if self.fits_done == 0:
            self.parent.evaluated(point)


class _FitsDone(BaseModel):
    count: int = 0
    seconds: float = 0.0
    curve: list[CurvePoint] = []
    logits: dict[int, list[float]] = {}
    """By training row."""


def fit_with_folds(job: Job, folder: Path, worker: Worker) -> Fitted:
    """For any kind of member: one fit for each fold, and then one on all rows."""
    done, fits = _FitsDone(), job.member.cv_folds + 1
    if worker.resume_from:
        done = _FitsDone.model_validate_json((worker.resume_from / _PROGRESS_FILE).read_bytes())
    interrupted = done.count

    def next_worker() -> FoldWorker:
        checkpoint = worker.resume_from if done.count == interrupted else None
        own = FoldWorker.of(worker, done.count, fits)
        return replace(own, earlier=done, resume_from=checkpoint)

    for left_out, fold in list(folds_of(job))[done.count :]:
        with tempfile.TemporaryDirectory() as name:
            fitted = job.kind.fit(fold, place := Path(name, "member"), next_worker())
            if worker.rank == 0:
                logits = job.kind.load(place, worker.device).logits(fold.validation.texts)
                done.logits |= zip(np.flatnonzero(left_out).tolist(), logits.tolist(), strict=True)
        done.count, done.seconds = done.count + 1, done.seconds + fitted.seconds
        done.curve = done.curve or fitted.curve
    # The loop ends with an evaluation. This one is of rows that were learnt, and is not kept.
    whole = replace(job, validation=job.train.take([0])).with_settings(_WITHOUT_CHOOSING)
    fitted = job.kind.fit(whole, folder, next_worker())
    held_out = np.array([done.logits[row] for row in sorted(done.logits)], np.float32)
    seconds = done.seconds + fitted.seconds
    return replace(fitted, seconds=seconds, curve=done.curve, logits={"validation": held_out})
