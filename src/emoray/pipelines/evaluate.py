"""Scoring finished models on labelled texts: one alone, or two side by side."""

import time
from collections.abc import Callable
from typing import Any

from emoray.data.cells import key
from emoray.data.dataset import Split
from emoray.data.labelled.held_out import load_labelled
from emoray.data.options import ReadOptions
from emoray.data.wording import counted, quoted
from emoray.errors import UserError
from emoray.evaluation import comparison, scoring
from emoray.evaluation.comparison import Comparison, Contestant
from emoray.model.model import Model
from emoray.runs.stored_dataset import count_trained_on
from emoray.tasks import Flags

type Note = Callable[[str], None]


def evaluate(
    model: Model, data: Any, options: ReadOptions, full: bool, note: Note
) -> scoring.Evaluation:
    split = _read(model, data, options, note)
    _note_rows_learnt("The model", model, split, note)
    probabilities = model.predict_proba(split.texts, full)
    decisions = model.ensemble.decide(probabilities)
    return scoring.evaluate(model.task, model.labels, split.targets, probabilities, decisions)


def compare(
    models: list[tuple[str, Model]], data: Any, options: ReadOptions, full: bool, note: Note
) -> Comparison:
    """`models` are the two, each with its name. The data is read as the first one's was."""
    (first_name, first), (second_name, second) = models
    if first.task is not second.task:
        raise UserError(
            f"{first_name} is {first.task.name}, and {second_name} is {second.task.name}, so they "
            "cannot be compared. Train both with the same --task."
        )
    for (name, model), (other_name, other) in models, models[::-1]:
        known = set(map(key, other.labels))
        if extra := [label for label in model.labels if key(label) not in known]:
            raise UserError(
                f"{name} has labels that {other_name} lacks: {quoted(extra)}. Train both with the "
                "same --label-names, or score each with `emoray evaluate`."
            )
    split = _read(first, data, options, note)

    def answer(name: str, model: Model) -> tuple[Contestant, Flags]:
        learnt = _note_rows_learnt(name, model, split, note)
        if learnt is None:
            note(
                f"{name} has no record of its training rows, so see that these are not among them."
            )
        for member in model.cascade_for(full).members:
            model.member(member)  # Loading is no part of the speed.
        started = time.perf_counter()
        decisions = model.ensemble.decide(model.predict_proba(split.texts, full))
        speed = len(split) / (time.perf_counter() - started)
        places = {key(label): place for place, label in enumerate(model.labels)}
        about = Contestant(
            path=name, id=model.manifest.id, texts_per_second=speed, rows_learnt=learnt
        )
        return about, decisions[:, [places[key(label)] for label in first.labels]]

    (a, by_a), (b, by_b) = (answer(*each) for each in models)
    return comparison.compare(first.labels, split, (a, b), by_a, by_b)


def _read(model: Model, data: Any, options: ReadOptions, note: Note) -> Split:
    conventions = model.manifest.conventions
    split, notes = load_labelled(
        data, labels=model.labels, task=model.task, options=options, conventions=conventions
    )
    for message in notes:
        note(message)
    return split


def _note_rows_learnt(name: str, model: Model, split: Split, note: Note) -> int | None:
    if seen := count_trained_on(model, split.texts):
        note(
            f"{name} was trained on {seen:,} of these {counted(len(split), 'text')}, which "
            "flatters its scores. Its report has those of held-out texts."
        )
    return seen
