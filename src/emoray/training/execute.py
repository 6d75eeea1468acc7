"""Carry out a job: fit the member, then score with it as prediction will."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from emoray.chunks import by_characters
from emoray.evaluation.records import MemberRecord
from emoray.member_kinds import Member, at_precision, read
from emoray.tasks import Floats
from emoray.training.cross_validation import fit_with_folds
from emoray.training.job import Job
from emoray.training.result import INT8_ERRORS, MEMBER_FOLDER, Fitted, Result
from emoray.training.worker import Progress, Worker
from emoray.trust.familiarity import Familiarity

_SAMPLE = "sample"
_SAMPLE_CHARACTERS, _FEWEST_IN_SAMPLE, _MOST_IN_SAMPLE = 4_000, 12, 100
_TEXTS_TO_COMPARE, _LARGEST_BATCH_EFFECT = 6, 1e-4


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
    result, sample = _score(job, member, fitted, worker)
    if job.fold is not None:
        shutil.rmtree(member_folder)
    elif (rounded := at_precision(member, "int8")) is not member and _ignores_its_batch(
        rounded, job
    ):
        in_int8, rounded_sample = _score(job, rounded, fitted, worker)
        in_int8.logits[INT8_ERRORS] = rounded_sample - sample
        result = replace(result, in_int8=in_int8)
    result.save(folder)


def _score(job: Job, member: Member, fitted: Fitted, worker: Worker) -> tuple[Result, Floats]:
    """Also give the logits of the validation texts or, with none, of a sample."""
    member.logits(job.held_out.texts[:1])
    wanted = job.to_score | ({_SAMPLE: _sample(job)} if job.is_cross_validated else {})
    started, nothing = time.perf_counter(), np.zeros((0, len(job.labels)), np.float32)
    logits, features = {}, fitted.features
    for name, texts in wanted.items():
        if name == "validation" and texts:
            logits[name], features = read(member, texts)
        else:
            logits[name] = member.logits(texts) if texts else nothing
    record = MemberRecord(
        name=job.name,
        kind=job.member.kind,
        base_model=job.member.model if job.base else None,
        revision=job.base.revision if job.base else None,
        parameters=fitted.parameters,
        trained_parameters=fitted.trained_parameters,
        train_seconds=fitted.seconds,
        texts_per_second=sum(map(len, logits.values())) / (time.perf_counter() - started),
        device=worker.device.partition(":")[0],
        steps=fitted.steps,
        folds=job.folds,
        curve=fitted.curve,
    )
    sample = logits.pop(_SAMPLE, logits.get("validation", nothing))
    logits, familiarity = logits | fitted.logits, None
    if (held_out := logits.get("validation")) is not None and len(held_out) == len(job.held_out):
        features = held_out if features is None else features
        familiarity = Familiarity.fit(features, held_out, job.held_out.targets)
    return Result(record, logits, familiarity), sample


def _ignores_its_batch(member: Member, job: Job) -> bool:
    """In int8 that takes the very same bits from every kernel, which each processor must show."""
    texts = [text[: _SAMPLE_CHARACTERS // 20] for text in job.held_out.texts[:_TEXTS_TO_COMPARE]]
    alone = np.concatenate([member.logits([text]) for text in texts])
    return np.allclose(alone, member.logits(texts), rtol=0, atol=_LARGEST_BATCH_EFFECT)


def _sample(job: Job) -> list[str]:
    """The member has learnt all rows, and int8 moves those least. So join halves of two."""
    rows = np.random.default_rng(0).permutation(len(job.train))[:_MOST_IN_SAMPLE]
    whole = job.train.take(rows).texts
    texts = [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in pairwise([*whole, whole[0]])]
    within = next(by_characters(texts, _SAMPLE_CHARACTERS, _MOST_IN_SAMPLE))
    return texts[: max(within.stop, _FEWEST_IN_SAMPLE)]


def teacher_logits(
    job: Job, folder: Path, texts: Sequence[str], device: str | None, in_int8: bool
) -> Floats:
    """In half precision at least, where that is faster, since a student needs no more."""
    member = at_precision(job.kind.load(folder, device), "half")
    return (at_precision(member, "int8") if in_int8 else member).logits(texts)
