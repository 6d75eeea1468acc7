"""Predictions as columns, to stand beside those of the rows that were scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

import pyarrow as pa

from emoray.data.cells import key
from emoray.data.output.spelling import json_column
from emoray.model.batch import Rows
from emoray.model.model import Model
from emoray.model.predictions import Prediction
from emoray.model.question import Question

_Named = Iterator[tuple[str, pa.Array]]
_ABOUT_THE_ANSWER = "confidence", "unfamiliar", "review", "words"


@dataclass
class Columns:
    """Their names and types never depend on the answers, so every chunk has the same."""

    model: Model
    question: Question
    as_json: bool
    """Whether they are a prediction's own fields, rather than one column for each score."""
    ending: str = ""
    """What keeps all of our names apart from the input's."""
    renamed: list[str] = field(default_factory=list)
    """Common words such as `review`, which the input has too. They move no other name."""

    def beside(self, rows: Rows, predictions: Sequence[Prediction]) -> pa.Table:
        given = rows.columns
        if given is None:
            given = pa.table({"text": pa.array(rows.texts, pa.string())})
        added = dict(self._fields(predictions) if self.as_json else self._flat(predictions))
        taken = given.column_names
        self.ending = _free_ending([n for n in added if n not in _ABOUT_THE_ANSWER], taken)
        more = {n: _free_ending([n + self.ending], taken) for n in _ABOUT_THE_ANSWER if n in added}
        names = [name + self.ending + more.get(name, "") for name in added]
        self.renamed = [name + self.ending + own for name, own in more.items() if own]
        fields = map(pa.field, names, (column.type for column in added.values()), strict=True)
        schema = pa.schema([*given.schema, *fields])
        return pa.Table.from_arrays([*given.columns, *added.values()], schema=schema)

    def _fields(self, predictions: Sequence[Any]) -> _Named:
        names = ["labels", "scores", "confidence", *self._marks]
        for name in [*names, "members", "words"] if self.question.explain else names:
            yield name, json_column(prediction[name] for prediction in predictions)

    @property
    def _marks(self) -> list[str]:
        return ["unfamiliar"] if self.question.accuracy is None else ["unfamiliar", "review"]

    def _flat(self, predictions: Sequence[Any]) -> _Named:
        answer, question = self.model.task.answer, self.question
        answers = [answer(each["labels"]) if each["scores"] else None for each in predictions]
        yield "prediction", pa.array(answers, pa.scalar(answer(self.model.labels)).type)
        yield from self._scores("score", [each["scores"] for each in predictions])
        for name in self.model.ensemble.members if question.explain else ():
            votes: list[dict[str, float]] = [
                next((vote["scores"] for vote in each["members"] if vote["name"] == name), {})
                for each in predictions
            ]
            yield from self._scores(f"{name}_score", votes)
        yield "confidence", pa.array([each["confidence"] for each in predictions], pa.float32())
        for name in self._marks:
            yield name, pa.array([each[name] for each in predictions], pa.bool_())
        if question.explain:
            words = [[word["word"] for word in each["words"]] for each in predictions]
            yield "words", pa.array(words, pa.list_(pa.string()))

    def _scores(self, prefix: str, scores: list[dict[str, float]]) -> _Named:
        labels = self.model.labels
        if self.question.top_k is None:
            by_label = pa.array(scores, pa.struct([(label, pa.float32()) for label in labels]))
            yield from zip([f"{prefix}_{n}" for n in labels], by_label.flatten(), strict=True)
            return
        ranked = [list(each.items()) for each in scores]
        for rank in range(min(self.question.top_k, len(labels))):
            pairs = [each[rank] if each else (None, None) for each in ranked]
            name = f"{prefix}_{rank + 1}"
            yield f"{name}_label", pa.array([label for label, _ in pairs], pa.string())
            yield name, pa.array([score for _, score in pairs], pa.float32())


def _free_ending(ours: list[str], theirs: list[str]) -> str:
    taken = set(map(key, theirs))
    endings = chain([""], (f"_{number}" for number in count(2)))
    return next(end for end in endings if taken.isdisjoint(key(name + end) for name in ours))
