"""Writing tables as CSV, TSV, JSON Lines or Parquet, whole or not at all."""

import io
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol

import pyarrow as pa
from pyarrow import fs

from emoray.data.output import spelling
from emoray.errors import UserError
from emoray.storage import objects
from emoray.storage.job_paths import refuse_job_local
from emoray.storage.location import Location, blaming, locate

_ROW_GROUP_BYTES = 2**23


class TableWriter(Protocol):
    def write(self, table: pa.Table) -> None: ...

    def close(self) -> None: ...


class _Delimited:
    marks_encoding = False
    """Without a byte-order mark, Excel takes UTF-8 for a legacy encoding."""

    def __init__(self, separator: str, file: IO[bytes]) -> None:
        self._separator, self._file = separator, file

    def write(self, table: pa.Table) -> None:
        header = [] if self._file.tell() else [map(spelling.escaped_cell, table.column_names)]
        rows = [*header, *zip(*map(spelling.escaped_cells, table.columns), strict=True)]
        content = "".join(f"{self._separator.join(row) or '""'}\n" for row in rows)
        is_marked = self.marks_encoding and header and not content.isascii()
        self._file.write(content.encode("utf-8-sig" if is_marked else "utf-8"))

    def close(self) -> None:
        self._file.flush()


class _JsonLines:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, table: pa.Table) -> None:
        names, rows = table.column_names, zip(*map(spelling.values_of, table.columns), strict=True)
        lines = (spelling.as_json(dict(zip(names, row, strict=True))) for row in rows)
        self._file.write("".join(f"{line}\n" for line in lines).encode())

    def close(self) -> None:
        self._file.flush()


class _Parquet:
    def __init__(self, file: IO[bytes]) -> None:
        from pyarrow.parquet import ParquetWriter

        self._open = partial(ParquetWriter, file)
        self._writer: Any = None
        self._group: list[pa.Table] = []
        self._group_bytes = 0

    def write(self, table: pa.Table) -> None:
        table = spelling.without_json(table)
        self._writer = self._writer or self._open(table.schema)
        schema = self._writer.schema
        self._group.append(table if table.schema == schema else table.cast(schema))
        self._group_bytes += table.nbytes
        if self._group_bytes > _ROW_GROUP_BYTES:
            self._write_group()

    def close(self) -> None:
        try:
            self._write_group()
        finally:
            (self._writer or self._open(pa.schema([]))).close()

    def _write_group(self) -> None:
        group, self._group, self._group_bytes = self._group, [], 0
        if group:
            self._writer.write_table(pa.concat_tables(group))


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
    stage = _renamed if isinstance(location.filesystem, fs.LocalFileSystem) else _uploaded
    with stage(location) as file, closing(_WRITERS[suffix](file)) as writer:
        yield writer


@contextmanager
def sheet_writer(path: str | None) -> Iterator[Callable[[pa.Table], None]]:
    """For one table that a person will edit: a new file or, with no `path`, CSV to print."""
    if path is None:
        yield _print_csv
        return
    refuse_job_local(path, "--output")
    if (location := locate(path)).kind == fs.FileType.File:
        raise UserError(f"{location.name} exists, and may hold your work. Choose another --output.")
    with table_writer(path) as writer:

        def write(table: pa.Table) -> None:
            if isinstance(writer, _Delimited):
                writer.marks_encoding = True
            writer.write(table)

        yield write


def _print_csv(table: pa.Table) -> None:
    _Delimited(",", content := io.BytesIO()).write(table)
    sys.stdout.buffer.write(content.getvalue())


def _staging_path(location: Location) -> str:
    return str(PurePosixPath(location.path).with_name(f".{secrets.token_hex(4)}.partial"))


@contextmanager
def _uploaded(location: Location) -> Iterator[IO[bytes]]:
    """Stage on this machine, since S3 moves an object by copying it, and copies at most 5 GB."""
    # Before the work starts, so that a place that cannot be written fails at once.
    probe = replace(location, path=_staging_path(location))
    objects.write(probe)
    objects.remove_file(probe)
    with tempfile.TemporaryDirectory(prefix="emoray-") as folder:
        copy = Path(folder, "output")
        with _renamed(locate(copy)) as file:
            yield file
        objects.upload(copy, location)


@contextmanager
def _renamed(location: Location) -> Iterator[IO[bytes]]:
    filesystem, target, staging = location.filesystem, Path(location.path), _staging_path(location)
    try:
        with blaming(location.name, "write"):
            filesystem.create_dir(str(target.parent))
            stream = filesystem.open_output_stream(staging, compression=None)
            if target.exists():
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


def check_apart(source: str, output: str) -> None:
    """Refuse to write over the input, since not all of it would be written back."""
    target = locate(output)
    if target.kind != fs.FileType.File:
        return
    if source == "-":
        same = False
        with suppress(OSError):
            same = os.path.samestat(os.fstat(sys.stdin.fileno()), Path(target.path).stat())
    else:
        read = locate(source)
        same = f"{target.path}/".startswith(f"{read.path}/")
        with suppress(OSError):  # Another spelling, on a disk that ignores case.
            same = same or Path(read.path).samefile(target.path)
    if same:
        raise UserError(f"{target.name} is the input, or part of it. Give --output another file.")
