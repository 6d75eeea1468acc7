"""A data set from texts alone, and a file that names the labels."""

from typing import Any

import numpy as np

from emoray.chunks import by_characters
from emoray.data.cells import fold
from emoray.data.dataset import Dataset, Split
from emoray.data.labelled.examples import LONGEST_TEXT
from emoray.data.labelled.held_out import load_labelled
from emoray.data.labels.naming import Naming
from emoray.data.options import ReadOptions
from emoray.data.unlabelled import Texts, distinct_sample
from emoray.data.wording import quoted
from emoray.errors import UserError
from emoray.tasks import SINGLE_LABEL, TASKS

_MOST_PLAIN_TEXTS = 3_000
_MOST_PLAIN_CHARACTERS = 400_000


def load_plain_texts(
    sources: list[Any], naming: Naming, options: ReadOptions, validation: Any, test: Any
) -> Dataset:
    if validation is not None:
        raise UserError(
            "The training data has no labels, so nothing is chosen on --validation. Train on "
            "that file, or give it as --test."
        )
    if len(labels := naming.names) < 2:
        raise UserError(f"{naming.origin} names only {quoted(labels)}. List two labels or more.")
    task = TASKS[options.task or SINGLE_LABEL.name]
    notes = [
        f"The data has no labels, so the model is built from the {len(labels):,} names in "
        f"{naming.origin}: {quoted(labels)}."
    ]
    scored = nothing = Split([], np.zeros((0, len(labels)), bool))
    if test is not None:
        scored, about = load_labelled(test, labels=labels, task=task, options=options)
        notes += about
    files, held_out = (
        [Texts(s, options, split="train") for s in sources],
        set(map(fold, scored.texts)),
    )
    every = (text for file in files for text in file.trainable() if len(text) <= LONGEST_TEXT)
    texts = distinct_sample(
        (text for text in every if fold(text) not in held_out), _MOST_PLAIN_TEXTS
    )
    notes += [note for file in files for note in file.notes]
    if not texts:
        raise UserError("The data has no texts. Give a file with one on each line.")
    # More would only take longer.
    texts = texts[next(by_characters(texts, _MOST_PLAIN_CHARACTERS, _MOST_PLAIN_TEXTS))]
    train = Split(texts, np.zeros((len(texts), len(labels)), bool))
    return Dataset(task, labels, train, nothing, scored, notes, descriptions=naming.descriptions)
