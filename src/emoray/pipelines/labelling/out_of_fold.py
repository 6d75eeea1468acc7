"""Probabilities for a run's training rows from fits that left them out, where the run made none.

Training its encoders again for each fold would take too long, so quick models stand in for them.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from emoray.config.loading import load_config
from emoray.ensemble.combiners import CAUTIOUS, PLAIN
from emoray.ensemble.fitting import cross_validate
from emoray.ensemble.held_out import HeldOut
from emoray.member_kinds import member_kind, read
from emoray.model.model import Model
from emoray.pipelines.assemble import Assembly
from emoray.runs.jobs import fold_rows, job_of
from emoray.tasks import Floats
from emoray.training.cross_validation import folds_of
from emoray.training.job import Job
from emoray.training.probe import Probe
from emoray.training.worker import Worker


def training_probabilities(assembly: Assembly, note: Callable[[str], None]) -> Floats:
    dataset, config, held_out = assembly.dataset, assembly.config, assembly.held_out
    if held_out.fold_logits is not None:
        order = np.concatenate(fold_rows(dataset, config)).argsort()
        logits = dict(zip(held_out.names, held_out.fold_logits[:, order], strict=True))
    else:
        note(
            "The run did not cross-validate, so its training rows are judged by a linear model and "
            "any frozen probe. Those err more often than the ensemble does."
        )
        without_validation = replace(dataset, validation=dataset.validation.take([]))
        job = job_of(without_validation, load_config(members=["linear"]).members[0], 0, None)
        logits = {"linear": _fold_by_fold(job)} | _probes(job, Model(assembly.folder.model))
    names, stacked = list(logits), np.stack(list(logits.values()))
    rows = HeldOut(dataset.task, names, stacked, dataset.train.targets, [1.0] * len(names))
    fitted = cross_validate(rows, CAUTIOUS if len(names) > 1 else PLAIN, None, config.metric, 0)
    return fitted.scores_like(fitted.ensemble)


def _fold_by_fold(job: Job) -> Floats:
    logits = np.zeros(job.train.targets.shape, np.float32)
    for left_out, fold in folds_of(job):
        with tempfile.TemporaryDirectory() as name:
            job.kind.fit(fold, place := Path(name, "member"), Worker())
            logits[left_out] = job.kind.load(place).logits(fold.validation.texts)
    return logits


def _probes(job: Job, model: Model) -> dict[str, Floats]:
    """A frozen encoder's features owe nothing to the labels."""
    logits = {}
    for entry in model.manifest.members:
        kind = member_kind(entry.kind)
        if kind.is_transformers_folder and not kind.trains_in_steps:
            member = model.member(entry.name)
            texts, names = read(member, job.train.texts), read(member, job.label_phrases)
            logits[f"probe {entry.name}"] = Probe.of(
                job, texts.features, names.features
            ).out_of_fold()
    return logits
