"""Predicting on rows, a chunk at a time, so that a file of any size fits in memory."""

import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from emoray.chunks import by_characters
from emoray.model.model import CHARACTERS_AT_ONCE, Model
from emoray.model.predictions import Prediction
from emoray.model.question import Question

if TYPE_CHECKING:
    import pyarrow as pa

# Few enough for a slow model's progress to move.
CHUNK_ROWS = 1024
_SECONDS_AT_ONCE, _MOST_CHUNKS_AT_ONCE, _MOST_SCORES_AT_ONCE = 10, 8, 300_000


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
    """A fast model takes several chunks at once, to fill the batches of its later stages."""
    chunks, count = iter(chunks), 1
    most = min(_MOST_CHUNKS_AT_ONCE, _MOST_SCORES_AT_ONCE // (CHUNK_ROWS * len(model.labels)))
    while group := list(islice(chunks, count)):
        started = time.perf_counter()
        predictions = iter(model.answer([t for rows in group for t in rows.texts], question))
        in_time = int(count * _SECONDS_AT_ONCE / (time.perf_counter() - started))
        count = max(1, min(in_time, most))
        for rows in group:
            yield rows, list(islice(predictions, len(rows.texts)))
