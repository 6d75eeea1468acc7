"""Texts to predict on, streamed with the columns that came with them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from emoray.data.cells import as_text
from emoray.data.columns import choose_text
from emoray.data.formats.table import Block, Table
from emoray.data.options import ReadOptions
from emoray.data.profiles import Profile
from emoray.data.sheet import as_cells
from emoray.data.sources import open_source
from emoray.errors import UserError


@dataclass(frozen=True)
class TextBatch:
    texts: list[str]
    """One for each row, in order. A blank row has an empty text."""
    columns: pa.Table
    """The rows as the file has them. Every batch of a file has the same schema."""


def read_texts(
    source: Any,
    *,
    text_column: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Iterator[TextBatch]:
    """Stream a file, or standard input for "-". A wrong path or column fails before iteration."""
    options = ReadOptions(text_column=text_column, header=header, encoding=encoding)
    tables = open_source(source, options, labelled=False).tables("test")
    return chain.from_iterable([_batches(table, _text_column(table, options)) for table in tables])


def _text_column(table: Table, options: ReadOptions) -> int:
    first = next(table.blocks(), None)
    if first is None:
        return 0
    _refuse_unreadable(table, first)
    profiles = [Profile(name, as_cells(first.cells(at))) for at, name in enumerate(table.columns)]
    return table.columns.index(choose_text(table, profiles, options.text_column))


def _refuse_unreadable(table: Table, block: Block) -> None:
    # Skipping the row would put later predictions out of step with the input.
    for line, reason in block.unreadable:
        raise UserError(f"In {table.name}, {table.unit} {line} has {reason}. Mend that row.")


def _batches(table: Table, text_column: int) -> Iterator[TextBatch]:
    schema = table.schema or _infer_schema(table)
    for block in table.blocks():
        _refuse_unreadable(table, block)
        texts = [text if text.strip() else "" for text in map(as_text, block.cells(text_column))]
        arrays = [_array(*pair) for pair in zip(block.columns, schema.types, strict=True)]
        yield TextBatch(texts, pa.Table.from_arrays(arrays, schema=schema))


def _infer_schema(table: Table) -> pa.Schema:
    """Find types that hold every row. A column of mixed types becomes one of strings."""
    types = [pa.null()] * len(table.columns)
    for block in table.blocks():
        for at, cells in enumerate(block.columns):
            if types[at] != pa.string():
                types[at] = _widen(types[at], cells)
    return pa.schema(zip(table.columns, types, strict=True))


def _widen(known: pa.DataType, cells: Sequence[Any]) -> pa.DataType:
    try:
        schemas = [pa.schema([("", each)]) for each in (known, pa.array(cells).type)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowException, OverflowError):
        return pa.string()


def _array(cells: Any, kind: pa.DataType) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    if kind == pa.string():
        cells = [cell if cell is None or type(cell) is str else _spell(cell) for cell in cells]
    return pa.array(cells, kind)


def _spell(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return as_text(cell)
