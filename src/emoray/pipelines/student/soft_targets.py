"""The texts that a student learns from, and the ensemble's scores for them."""

import json
from itertools import product
from typing import Any

from safetensors.numpy import load_file, save_file

from emoray.data.cells import fold
from emoray.data.dataset import Dataset
from emoray.data.options import ReadOptions
from emoray.data.sources import fetched
from emoray.data.unlabelled import Texts, distinct_sample
from emoray.digests import digest
from emoray.errors import UserError
from emoray.runs.folder import RunFolder
from emoray.tasks import Floats

_FILE = "scores.safetensors"


def open_unlabelled(source: Any, options: ReadOptions, dataset: Dataset) -> Texts:
    """The options describe the labelled data, so each holds here only if it fits."""
    source, given, conventions = fetched(source), options.text_column, dataset.conventions
    columns = dict.fromkeys([conventions.text_column or given, given, None] if given else [None])
    for encoding, column in product(dict.fromkeys([options.encoding, None]), columns):
        reading = ReadOptions(text_column=column, encoding=encoding)
        try:
            texts = Texts(source, reading, conventions, "train")
        except UserError as error:
            failure = str(error)
            continue
        by_position = column and column.isdecimal() and column != conventions.text_column
        if not (by_position and texts.has_header):
            return texts
    if "--text-column" in failure:
        failure += " If that option must name another in the labelled data, head this one `text`."
    raise UserError(failure)


def pick_unlabelled(unlabelled: Texts, dataset: Dataset, most: int) -> list[str]:
    """Leave out held-out texts, on which the student would seem to agree better than it does."""
    held_out = set(map(fold, [*dataset.validation.texts, *dataset.test.texts]))
    texts = (text for text in unlabelled.trainable() if fold(text) not in held_out)
    if kept := distinct_sample(texts, most):
        return kept
    raise UserError("The unlabelled data has no texts, other than validation and test texts.")


def fingerprint(*values: object) -> str:
    return digest(json.dumps(values), digits=12)


def save_soft_targets(folder: RunFolder, key: str, scores: Floats) -> None:
    with folder.storing(key) as place:
        save_file({"scores": scores.astype("float32")}, place / _FILE)


def stored_soft_targets(folder: RunFolder, key: str) -> Floats | None:
    file = folder.stored / key / _FILE
    return load_file(file)["scores"] if file.is_file() else None
