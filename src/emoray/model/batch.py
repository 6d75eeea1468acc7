"""Predicting on rows, a chunk at a time, so that a file of any size fits in memory."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from emoray.chunks import by_characters
from emoray.model.model import CHARACTERS_AT_ONCE, Model
from emoray.model.predictions import Prediction
from emoray.model.question import Question

if TYPE_CHECKING:
    import pyarrow as pa

# Enough to fill the batches of a cascade's last stage, and few enough for progress to move.
CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Rows:
    texts: list[str]
    columns: pa.Table | None = None
    """The rows as their file has them, if they come from one."""

    def chunks(self) -> Iterator[Rows]:
        """Give at least one, since a file with no rows still has columns."""
        if not self.texts:
            yield self
        for part in by_characters(self.texts, CHARACTERS_AT_ONCE, CHUNK_ROWS):
            yield Rows(self.texts[part], None if self.columns is None else self.columns[part])


type Scored = Generator[tuple[Rows, list[Prediction]]]


def score_here(model: Model, chunks: Iterable[Rows], question: Question) -> Scored:
    return ((rows, model.answer(rows.texts, question)) for rows in chunks)
