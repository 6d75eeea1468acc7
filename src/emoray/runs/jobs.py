"""The jobs that a config asks for on a data set."""

from dataclasses import replace

import numpy as np

from emoray.config.schema import MemberConfig, RunConfig
from emoray.data.dataset import Dataset
from emoray.data.splits import stratified_folds
from emoray.errors import UserError
from emoray.member_kinds import member_kind
from emoray.networks.base_model import BaseModel, find_base_model
from emoray.training.job import Job


def plan_jobs(dataset: Dataset, config: RunConfig) -> list[Job]:
    """A job for each member, then one for each member and fold."""
    for member in config.members:
        if cause := member_kind(member.kind).why_not_in_a_model:
            raise UserError(cause)
    jobs = [member_job(dataset, member, config.seed) for member in config.members]
    return jobs + fold_jobs(jobs, dataset, config)


def fold_jobs(jobs: list[Job], dataset: Dataset, config: RunConfig) -> list[Job]:
    folds = fold_rows(dataset, config)
    return [
        replace(
            job,
            train=dataset.train.take(np.setdiff1d(np.arange(len(dataset.train)), rows)),
            to_score={"fold": dataset.train.take(rows).texts},
            fold=fold,
        )
        for job in jobs
        for fold, rows in enumerate(folds)
    ]


def member_job(dataset: Dataset, member: MemberConfig, seed: int) -> Job:
    kind, base = member_kind(member.kind), None
    if kind.has_base_model:
        base = find_base_model(member.model, member.revision)
        kind.check_base_model(member, base)
    return job_of(dataset, member, seed, base)


def job_of(dataset: Dataset, member: MemberConfig, seed: int, base: BaseModel | None) -> Job:
    return Job(
        member=member,
        base=base,
        task=dataset.task,
        labels=dataset.labels,
        train=dataset.train,
        validation=dataset.validation,
        to_score={"validation": dataset.validation.texts, "test": dataset.test.texts},
        run_seed=seed,
        descriptions=dataset.descriptions,
    )


def fold_rows(dataset: Dataset, config: RunConfig) -> list[np.ndarray]:
    """The training rows that each fold leaves out."""
    if not config.folds:
        return []
    folds = stratified_folds(dataset.train, config.folds, config.seed)
    rows = [np.flatnonzero(folds == fold) for fold in range(config.folds)]
    if not all(map(len, rows)):
        raise UserError(f"There are too few training rows for {config.folds} folds. Use fewer.")
    return rows
