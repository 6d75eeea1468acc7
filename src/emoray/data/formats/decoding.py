"""Bytes to text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TextIO

import chardet

from emoray.data.storage import Location
from emoray.errors import UserError

_CHUNK_BYTES = 16_384
_SAMPLE_CHUNKS = 12


def choose_encoding(location: Location, given: str | None = None) -> str:
    name = given or _detect(location)
    try:
        "".encode(name)
    except LookupError:
        raise UserError(f"{name!r} is not an encoding. Try utf-8 or cp1252.") from None
    return codecs.lookup(name).name


def _detect(location: Location) -> str:
    with location.open() as stream:
        chunks = iter(lambda: stream.read(_CHUNK_BYTES), b"")
        # Plain ASCII tells nothing, and the first accent may come after a million rows.
        telling = chain(islice(chunks, 1), (chunk for chunk in chunks if not chunk.isascii()))
        sample = b"".join(islice(telling, _SAMPLE_CHUNKS))
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB)
    return found["encoding"] or "utf-8"


def encoding_notes(location: Location, encoding: str) -> list[str]:
    if encoding.startswith(("utf", "ascii")):
        return []
    return [f"{location.name} is not UTF-8. Read it as {encoding}; --encoding names another."]


@contextmanager
def open_text(location: Location, encoding: str) -> Iterator[TextIO]:
    """Open a file with its line ends as they are, and without a byte-order mark."""
    with location.open() as stream:
        codec = "utf-8-sig" if encoding == "utf-8" else encoding
        yield io.TextIOWrapper(stream, codec, errors="replace", newline="")
