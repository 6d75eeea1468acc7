"""How values are spelled in the files that emoray writes."""

import base64
import json
import math
import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

_FORMULA = re.compile(r"[\t\r]|[\s\x00]*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# A spreadsheet splits at its locale's separator, whichever one the file was written with.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def json_column(values: Iterable[Any]) -> pa.Array:
    """A column for values of any shape."""
    return pa.array([None if value is None else as_json(value) for value in values], pa.json_())


def without_json(table: pa.Table) -> pa.Table:
    """Turn JSON columns into strings, in which a value that is a string has no quotes."""
    for at, field in enumerate(table.schema):
        if field.type == pa.json_():
            values = values_of(table.column(at))
            cells = [each if isinstance(each, str | None) else as_json(each) for each in values]
            table = table.set_column(at, field.name, pa.array(cells, pa.string()))
    return table


def values_of(column: pa.ChunkedArray) -> list[Any]:
    if column.type == pa.float32():
        # By way of its shortest spelling, or 0.97 would become 0.9700000286102295.
        column = column.cast(pa.string()).cast(pa.float64())
    if column.type == pa.json_():
        return [text and json.loads(text) for text in column.to_pylist()]
    return list(column.to_pylist())


def escaped_cells(column: pa.ChunkedArray) -> list[str]:
    """Spell a column for a CSV file, so that a spreadsheet runs none of it as a formula."""
    if column.type == pa.float32():
        numbers = column.cast(pa.string()).to_pylist()
        return ["" if number in (None, "nan", "inf", "-inf") else number for number in numbers]
    return list(map(escaped_cell, values_of(column)))


def escaped_cell(value: Any) -> str:
    text = value if type(value) is str else spell(value)
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unescaped(cell: Any) -> Any:
    """Undo `escaped_cell`'s guard, in a file of ours that comes back."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell, 1)
    return cell[1:] if is_guarded else cell


def spell(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str | int) for each in value):
        return ", ".join(map(spell, value))
    if isinstance(value, dict | list):
        return as_json(value)
    plain = _plain(value)
    return "" if plain is None else str(plain)


def as_json(value: Any) -> str:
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
