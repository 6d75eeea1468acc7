"""Writing tables as CSV, TSV, JSON Lines or Parquet, whole or not at all."""

import base64
import json
import math
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol

import pyarrow as pa
from pyarrow import fs

from emoray.data.storage import Location, blaming, locate
from emoray.errors import UserError

_FORMULA = re.compile(r"[\t\r]|[\s\x00]*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# A spreadsheet splits at its locale's separator, whichever one the file was written with.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


class TableWriter(Protocol):
    def write(self, table: pa.Table) -> None: ...

    def close(self) -> None: ...


class _Delimited:
    def __init__(self, separator: str, file: IO[bytes]) -> None:
        self._separator, self._file = separator, file

    def write(self, table: pa.Table) -> None:
        header = [] if self._file.tell() else [table.column_names]
        rows = [*header, *zip(*(column.to_pylist() for column in table.columns), strict=True)]
        lines = (self._separator.join(map(_inert_cell, row)) or '""' for row in rows)
        self._file.write("".join(f"{line}\n" for line in lines).encode())

    def close(self) -> None:
        self._file.flush()


class _JsonLines:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, table: pa.Table) -> None:
        self._file.write("".join(f"{_json(row)}\n" for row in table.to_pylist()).encode())

    def close(self) -> None:
        self._file.flush()


class _Parquet:
    def __init__(self, file: IO[bytes]) -> None:
        from pyarrow.parquet import ParquetWriter

        self._open = partial(ParquetWriter, file)
        self._writer: Any = None

    def write(self, table: pa.Table) -> None:
        self._writer = self._writer or self._open(table.schema)
        schema = self._writer.schema
        self._writer.write_table(table if table.schema == schema else table.cast(schema))

    def close(self) -> None:
        (self._writer or self._open(pa.schema([]))).close()


_WRITERS: dict[str, Callable[[IO[bytes]], TableWriter]] = {
    ".csv": partial(_Delimited, ","),
    ".tsv": partial(_Delimited, "\t"),
    ".jsonl": _JsonLines,
    ".parquet": _Parquet,
}


@contextmanager
def table_writer(path: str | Path) -> Iterator[TableWriter]:
    """Write tables of one schema to a path or URI. The file appears when the block ends well."""
    location = locate(path)
    suffix = PurePosixPath(location.path).suffix.lower()
    if suffix not in _WRITERS:
        raise UserError(f"Cannot write {location.name}: end its name in {', '.join(_WRITERS)}.")
    if location.kind == fs.FileType.Directory:
        raise UserError(f"Cannot write {location.name}: it is a folder.")
    with _staged(location) as file, closing(_WRITERS[suffix](file)) as writer:
        yield writer


@contextmanager
def _staged(location: Location) -> Iterator[IO[bytes]]:
    filesystem, target = location.filesystem, PurePosixPath(location.path)
    staging = str(target.with_name(f".{secrets.token_hex(4)}.partial"))
    is_local = isinstance(filesystem, fs.LocalFileSystem)
    try:
        # Opened before the work starts, so that a place that cannot be written fails at once.
        with blaming(location.name, "write"):
            if is_local:
                filesystem.create_dir(str(target.parent))
            stream = filesystem.open_output_stream(staging, compression=None)
            if is_local and Path(target).exists():
                shutil.copymode(target, staging)
        with stream:
            yield stream
            with blaming(location.name, "write"):
                stream.close()
                filesystem.move(staging, location.path)
    except BaseException:
        with suppress(OSError):
            filesystem.delete_file(staging)
        raise


def _inert_cell(value: Any) -> str:
    text = _spell(value)
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _spell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spell, value))
    if isinstance(value, dict):
        return _json(value)
    plain = _plain(value)
    return "" if plain is None else str(plain)


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False)


def _plain(value: Any) -> Any:
    """Give a value in the types that JSON has."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
