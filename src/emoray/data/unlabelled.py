"""Texts to predict on, streamed with the columns that came with them."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from types import NoneType
from typing import Any

import pyarrow as pa

from emoray.blank import is_blank
from emoray.data.cells import as_text
from emoray.data.columns.choosing import choose_text
from emoray.data.columns.profiles import Profile
from emoray.data.columns.split import find_split_column, splits_by_value
from emoray.data.conventions import NO_CONVENTIONS, Conventions
from emoray.data.formats.table import Block, Table
from emoray.data.labelled.sheet import as_cells
from emoray.data.options import ReadOptions
from emoray.data.output.spelling import json_column, values_of
from emoray.data.sources import open_source
from emoray.data.wording import counted, quoted
from emoray.errors import UserError

_MOST_SPLIT_VALUES = 1000


@dataclass(frozen=True)
class TextBatch:
    texts: list[str]
    """One for each row, in order. A blank row has an empty text."""
    columns: pa.Table
    """The rows as the file has them. Every batch of a file has the same schema."""


class Texts:
    """A file, or standard input for "-". A wrong path or column fails before iteration."""

    def __init__(
        self,
        source: Any,
        options: ReadOptions,
        conventions: Conventions = NO_CONVENTIONS,
        split: str = "test",
    ) -> None:
        """`split` is the one to read, if the source has several."""
        self._tables = open_source(source, options, labelled=False).tables(split)
        first = self._tables[0]
        for table in self._tables:
            if table.columns != first.columns:
                raise UserError(
                    f"{table.name} has the columns {quoted(table.columns)}, and {first.name} has "
                    f"{quoted(first.columns)}. Give one file at a time."
                )
        self.has_header = first.has_header
        self._text_column = _text_column(first, conventions.complete(options, first.header))
        self.text_column = first.columns[self._text_column]
        self.notes = [note for table in self._tables for note in table.notes]
        if len(first.columns) > 1 and not options.text_column:
            self.notes.append(f"Took texts from column {self.text_column!r}.")

    def __iter__(self) -> Iterator[TextBatch]:
        """Give at least one batch, since a file with no rows still has columns."""
        schema = self._schema()
        if self.is_empty():
            yield TextBatch([], schema.empty_table())
        for block in self._blocks():
            texts = map(as_text, block.cells(self._text_column))
            arrays = [_array(*pair) for pair in zip(block.columns, schema.types, strict=True)]
            columns = pa.Table.from_arrays(arrays, schema=schema)
            yield TextBatch(["" if is_blank(text) else text for text in texts], columns)

    def trainable(self) -> Iterator[str]:
        """The texts of the rows that no split column holds out. At the end, note the others."""
        column, held_out = find_split_column(self._tables[0].columns), 0

        def marks(batch: TextBatch) -> list[str]:
            cells = values_of(batch.columns[column]) if column else [""] * len(batch.texts)
            return list(map(as_text, cells))

        counts: Counter[str] = Counter()
        for batch in self if column else ():
            counts.update(marks(batch))
            if len(counts) > _MOST_SPLIT_VALUES:
                break
        splits = splits_by_value(column or "", counts)
        for batch in self:
            kept = [splits.get(mark, "train") == "train" for mark in marks(batch)]
            held_out += kept.count(False)
            yield from filter(None, compress(batch.texts, kept))
        if held_out:
            rows = counted(held_out, "row")
            self.notes.append(f"Left out {rows} marked validation or test in column {column!r}.")

    def count(self) -> int:
        return sum(len(block.lines) for block in self._blocks())

    def is_empty(self) -> bool:
        return next(self._blocks(), None) is None

    def _blocks(self) -> Iterator[Block]:
        for table in self._tables:
            for block in table.blocks():
                _refuse_unreadable(table, block)
                yield block

    def _schema(self) -> pa.Schema:
        """The files' own types, or else types that hold every row."""
        first = self._tables[0]
        if first.schema is not None and all(first.schema == t.schema for t in self._tables):
            return first.schema
        types = [pa.null()] * len(first.columns)
        for block in self._blocks():
            types = [_widen(known, block.cells(at)) for at, known in enumerate(types)]
        return pa.schema(zip(first.columns, types, strict=True))


def distinct_sample(texts: Iterable[str], most: int) -> list[str]:
    """Distinct texts, picked by their hashes so that a file of any size streams through."""

    def shuffled(text: str) -> bytes:
        return hashlib.blake2s(text.encode(errors="replace")).digest()

    kept: list[str] = []
    rest = iter(texts)
    while part := list(islice(rest, most)):
        kept = heapq.nsmallest(most, dict.fromkeys([*kept, *part]), key=shuffled)
    return kept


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


def _widen(known: pa.DataType, cells: Sequence[Any]) -> pa.DataType:
    """Cells that no one type holds unchanged, such as numbers among strings, stay JSON."""
    # Arrow would cut a time among dates down to its day.
    kinds = {float if kind is int else kind for kind in set(map(type, cells))} - {NoneType}
    if known == pa.json_() or len(kinds) > 1:
        return pa.json_()
    try:
        array = pa.array(cells)
        schemas = [pa.schema([("", each)]) for each in (known, array.type)]
        wider = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException, OverflowError:
        return pa.json_()
    # Arrow would give every object the keys of all the others.
    return pa.json_() if _holds_objects(wider) else wider


def _holds_objects(kind: pa.DataType) -> bool:
    return _holds_objects(kind.value_type) if pa.types.is_list(kind) else pa.types.is_struct(kind)


def _array(cells: Any, kind: pa.DataType) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        if cells.type == kind:
            return cells
        cells = cells.to_pylist()
    return json_column(cells) if kind == pa.json_() else pa.array(cells, kind)
