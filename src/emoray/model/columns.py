"""Predictions as columns, to stand beside those of the rows that were scored."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

import pyarrow as pa

from emoray.data.cells import key
from emoray.model.batch import Rows
from emoray.model.model import Model
from emoray.model.predictions import Prediction


def with_predictions(
    rows: Rows, predictions: Sequence[Prediction], model: Model, explain: bool
) -> pa.Table:
    """The columns depend on the model and the rows' own columns alone, never on the answers."""
    given = rows.columns
    if given is None:
        given = pa.table({"text": pa.array(rows.texts, pa.string())})
    added = dict(_columns(predictions, model, explain))
    ending = _free_ending(list(added), given.column_names)
    fields = [pa.field(name + ending, column.type) for name, column in added.items()]
    schema = pa.schema([*given.schema, *fields])
    return pa.Table.from_arrays([*given.columns, *added.values()], schema=schema)


def _columns(
    predictions: Sequence[Prediction], model: Model, explain: bool
) -> Iterator[tuple[str, pa.Array]]:
    answer = model.task.answer
    answers = [answer(each["labels"]) if each["scores"] else None for each in predictions]
    yield "prediction", pa.array(answers, pa.scalar(answer(model.labels)).type)
    yield from _scores("score", [each["scores"] for each in predictions], model.labels)
    for name in model.ensemble.members if explain else ():
        votes = [
            next((vote["scores"] for vote in each["members"] if vote["name"] == name), {})
            for each in predictions
        ]
        yield from _scores(f"{name}_score", votes, model.labels)


def _scores(prefix: str, scores: list[Any], labels: list[str]) -> Iterator[tuple[str, pa.Array]]:
    by_label = pa.array(scores, pa.struct([(label, pa.float32()) for label in labels]))
    return zip([f"{prefix}_{label}" for label in labels], by_label.flatten(), strict=True)


def _free_ending(ours: list[str], theirs: list[str]) -> str:
    """One ending for all of our names, so that a second model's columns are told apart."""
    taken = set(map(key, theirs))
    endings = chain([""], (f"_{number}" for number in count(2)))
    return next(end for end in endings if taken.isdisjoint(key(name + end) for name in ours))
