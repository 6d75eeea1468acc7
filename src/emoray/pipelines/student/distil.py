"""The student: a few layers of a member's base model, which learn the ensemble's answers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from emoray.cluster.launcher import Launcher
from emoray.config.schema import MemberConfig
from emoray.data.dataset import Split
from emoray.data.unlabelled import distinct_sample
from emoray.ensemble.ensemble import Ensemble
from emoray.errors import TrainingError, UserError
from emoray.networks.base_model import find_base_model
from emoray.pipelines.assemble import Assembly
from emoray.pipelines.student.soft_targets import (
    fingerprint,
    save_soft_targets,
    stored_soft_targets,
)
from emoray.runs.contents import TrainedStudent
from emoray.tasks import Floats
from emoray.training.job import Job

_LAYERS = 2
_FEWEST_STEPS = 300
_GOOD_ENOUGH = 0.9
"""Of the best encoder's score. One that falls short may not know the language."""
_LARGEST_USEFUL_COST = 0.5
"""As a share of the ensemble's."""
_INHERITED = {"batch_size", "max_length", "freeze_embeddings", "precision", "cpus", "gpus"}


def add_student(
    launcher: Launcher, assembly: Assembly, members: list[Job], unlabelled: Sequence[str]
) -> None:
    """Train it, or find it finished, and add it to the assembly's contents."""
    student, asked_for = student_job(assembly, members), assembly.config.student is True
    if student is None:
        return
    if not asked_for and (cause := why_useless(student, assembly)):
        launcher.view.note(f"No student is trained: {cause}. Add --student to have one anyway.")
        return
    try:
        assembly.contents.student = _distil(launcher, assembly, members, student, unlabelled)
    except (UserError, TrainingError) as error:
        if asked_for:
            raise
        launcher.view.note(f"{error}\nThe model goes without a student.")


def _distil(
    launcher: Launcher,
    assembly: Assembly,
    members: list[Job],
    student: Job,
    unlabelled: Sequence[str],
) -> TrainedStudent:
    folder, ensemble = assembly.folder, assembly.trial.ensemble
    texts = [*assembly.dataset.train.texts, *unlabelled]
    texts = distinct_sample(texts, assembly.config.distillation.max_texts)
    positions = assembly.held_out.positions(ensemble.members)
    taught_by = [assembly.contents.members[at].model_dump(exclude={"cost"}) for at in positions]
    key = f"lessons-{fingerprint(taught_by, ensemble.combiner_name, texts)}"
    # Always read back, since scoring again could round otherwise and so retrain the student.
    if stored_soft_targets(folder, key) is None:
        teachers = [members[at] for at in positions]
        logits = launcher.score(teachers, assembly.rounding.members, texts)
        save_soft_targets(folder, key, ensemble.probabilities(np.stack(logits)))
    scores = stored_soft_targets(folder, key)
    assert scores is not None
    job = with_soft_targets(student, texts, scores)
    launcher.finish_all([job])
    return TrainedStudent(key=job.key, cost=job.scoring_cost, lessons_key=key)


def student_job(assembly: Assembly, jobs: list[Job]) -> Job | None:
    """The job without its soft targets, or None if there is no base model for it."""
    settings = assembly.config.distillation
    parent = _narrowest_good_encoder(jobs, assembly.choice.ensemble) or jobs[0]
    if settings.model:
        base = find_base_model(settings.model)
    elif parent.base and parent.kind.is_transformers_folder:
        base = parent.base
    else:
        return None
    member = MemberConfig(
        **parent.member.model_dump(include=_INHERITED),
        name=_free_name(jobs),
        model=settings.model or parent.member.model,
        layers=settings.layers or max(1, min(_LAYERS, base.layers - 1)),
        epochs=settings.epochs,
        min_steps=_FEWEST_STEPS,
        learning_rate=settings.learning_rate,
        # The ensemble's scores are to be copied as they are.
        class_weight_power=0,
        dropout=0,
        keep_best="loss",
        patience=None,
    )
    return replace(parent, member=member, base=base)


def why_useless(student: Job, assembly: Assembly) -> str | None:
    """Why no cascade could use the student."""
    held_out = assembly.held_out
    full = sum(held_out.costs[at] for at in held_out.positions(assembly.choice.ensemble.members))
    if student.scoring_cost > _LARGEST_USEFUL_COST * full:
        return "the ensemble is nearly as cheap to run as a student"
    return "there will be no cascade" if assembly.cascade_fitter.objection() else None


def with_soft_targets(student: Job, texts: list[str], scores: Floats) -> Job:
    return replace(student, train=Split(texts, student.task.decide(scores)), soft_targets=scores)


def _narrowest_good_encoder(jobs: list[Job], ensemble: Ensemble) -> Job | None:
    encoders = [job for job in jobs if job.kind.is_transformers_folder]
    merit = {job.name: ensemble.credibility[job.name] for job in encoders}
    good = [job for job in encoders if merit[job.name] >= _GOOD_ENOUGH * max(merit.values())]
    # The first layers of a shallow model hold more of it than those of a deep one.
    return min(good, key=_width_and_depth, default=None)


def _width_and_depth(job: Job) -> tuple[int, int]:
    assert job.base is not None
    return job.base.width, job.base.layers


def _free_name(jobs: list[Job]) -> str:
    taken = {job.name.lower() for job in jobs}
    names = ("student" if number == 1 else f"student-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
