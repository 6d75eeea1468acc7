"""Carry out a job: fit the member, then score with it as prediction will."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emoray.chunks import by_characters
from emoray.evaluation.records import MemberRecord
from emoray.member_kinds import read
from emoray.tasks import Floats
from emoray.training.cross_validation import fit_with_folds
from emoray.training.job import Job
from emoray.training.result import MEMBER_FOLDER, Result
from emoray.training.worker import Progress, Worker
from emoray.trust.familiarity import Familiarity

_CHARACTERS_TO_TIME = 4_000


def execute(job: Job, folder: Path, worker: Worker) -> None:
    """Run on every rank. Rank 0 leaves the result in `folder`."""
    worker.show(Progress("loading"))
    member_folder = folder / MEMBER_FOLDER
    needs_folds = job.is_cross_validated and not job.kind.cross_validates
    fitted = (fit_with_folds if needs_folds else job.kind.fit)(job, member_folder, worker)
    if worker.rank != 0:
        return

    worker.show(Progress("scoring", fitted.steps, fitted.steps))
    # The saved member does the scoring, so stored logits are the ones that users will get.
    member = job.kind.load(member_folder, worker.device)
    member.logits(job.held_out.texts[:1])
    started, nothing = time.perf_counter(), np.zeros((0, len(job.labels)), np.float32)
    logits, features = {}, fitted.features
    for name, texts in job.to_score.items():
        if name == "validation" and texts:
            logits[name], features = read(member, texts)
        else:
            logits[name] = member.logits(texts) if texts else nothing
    if not (timed := sum(map(len, logits.values()))):
        texts = job.train.texts
        timed = len(member.logits(texts[next(by_characters(texts, _CHARACTERS_TO_TIME, 100))]))
    record = MemberRecord(
        name=job.name,
        kind=job.member.kind,
        base_model=job.member.model if job.base else None,
        revision=job.base.revision if job.base else None,
        parameters=fitted.parameters,
        trained_parameters=fitted.trained_parameters,
        train_seconds=fitted.seconds,
        texts_per_second=timed / (time.perf_counter() - started),
        device=worker.device.partition(":")[0],
        steps=fitted.steps,
        folds=job.folds,
        curve=fitted.curve,
    )
    if job.fold is not None:
        shutil.rmtree(member_folder)
    logits, familiarity = logits | fitted.logits, None
    if (held_out := logits.get("validation")) is not None and len(held_out) == len(job.held_out):
        features = held_out if features is None else features
        familiarity = Familiarity.fit(features, held_out, job.held_out.targets)
    Result(record, logits, familiarity).save(folder)


def teacher_logits(job: Job, folder: Path, texts: Sequence[str], device: str | None) -> Floats:
    """In half precision where that is faster, since a student needs no more."""
    member: Any = job.kind.load(folder, device)
    return (replace(member, rough=True) if hasattr(member, "rough") else member).logits(texts)
