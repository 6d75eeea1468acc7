"""Files of as many texts as a benchmark needs, made from a data set's test split."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

from emoray.data.options import ReadOptions
from emoray.data.unlabelled import Texts


def texts_of(data: str) -> list[str]:
    batches = Texts(data, ReadOptions())
    return list(dict.fromkeys(text for batch in batches for text in batch.texts))


def distinct(texts: Sequence[str], rows: int) -> Iterator[str]:
    """A number on the end keeps a text from being scored once for all its copies."""
    return islice((f"{text} {lap}" for lap in count() for text in texts), rows)


def write_csv(path: Path, texts: Iterable[str]) -> str:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "text"])
        table.writerows(enumerate(texts))
    return str(path)
