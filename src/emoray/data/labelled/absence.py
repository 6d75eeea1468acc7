"""Telling a file of plain texts from a labelled one whose labels were not found."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from emoray.data.cells import as_text, key
from emoray.data.columns.choosing import choose_text
from emoray.data.columns.matching import columns_holding
from emoray.data.columns.profiles import Profile
from emoray.data.formats.table import Table
from emoray.data.labelled.sheet import Sheet, as_cells
from emoray.data.labels.naming import Naming
from emoray.data.options import ReadOptions
from emoray.data.sources import open_source
from emoray.errors import UserError

_MARKS = r",;|\t:=>#\[\]()"
_ENDS = (
    re.compile(rf"""[{_MARKS}][\s"']*(\w[\w /-]{{0,40}})["'\])\s]*$"""),
    re.compile(rf"""^[\s"'\[(]*(\w[\w /-]{{0,40}})["']?[{_MARKS}]"""),
    re.compile(r"\s(-?\d{1,3})\s*$"),
    re.compile(r"^\s*(-?\d{1,3})\s"),
)
_MOST_ROWS = 0.8


class Labels(Enum):
    """Whether a source has any. In doubt, reading it as labelled names the cause."""

    ABSENT = auto()
    POSSIBLE = auto()
    PRESENT = auto()


def labels_in(source: Any, options: ReadOptions, naming: Naming) -> Labels:
    with suppress(UserError):
        table = open_source(source, options, labelled=False).tables("train")[0]
        if not table.tool and (block := next(table.blocks(), None)) and block.lines:
            cells = {name: as_cells(block.cells(at)) for at, name in enumerate(table.columns)}
            return _judge(Sheet(table, list(block.lines), cells), options, naming)
    return Labels.PRESENT


def _judge(start: Sheet, options: ReadOptions, naming: Naming) -> Labels:
    """`start` is the table's first rows."""
    names = set(map(key, [*naming.names, *naming.undivided]))
    profiles = [Profile(*column) for column in start.columns.items()]
    with_names = columns_holding(start, names) if len(profiles) > 1 else []
    text = choose_text(start.table, profiles, options.text_column)
    if set(with_names) - {text}:
        return Labels.PRESENT
    others = [own for own in profiles if own.name != text]
    lines = [line for cell in start.columns[text] if (line := as_text(cell))]
    could_hold_labels = (
        any(_could_be_labels(own, len(naming.names)) for own in others if own.filled)
        or _has_anything(start.table, [own.name for own in others if not own.filled])
        or _hold_labels(lines, names)
    )
    return Labels.POSSIBLE if could_hold_labels else Labels.ABSENT


def _could_be_labels(column: Profile, labels: int) -> bool:
    are_ids = column.is_numeric and 1 < column.distinct <= min(labels, column.filled / 2)
    return are_ids or not column.is_metadata


def _has_anything(table: Table, columns: list[str]) -> bool:
    """In any row, and objects too."""
    places = list(map(table.columns.index, columns))
    blocks = (block for block in table.blocks() if block.lines) if places else ()
    return any(as_text(c).strip() for block in blocks for at in places for c in block.cells(at))


def _hold_labels(lines: Sequence[str], names: Collection[str]) -> bool:
    """Whether a label seems to start or end each line, behind a separator that was not known."""
    longest = max(map(len, names)) + 1
    folded = list(map(key, lines))
    for own in (
        [line[:longest].startswith(tuple(f"{name} " for name in names)) for line in folded],
        [line[-longest:].endswith(tuple(f" {name}" for name in names)) for line in folded],
    ):
        if sum(own) > _MOST_ROWS * len(lines):
            return True
    for pattern in _ENDS:
        found = [key(end[1]) for line in lines if (end := pattern.search(line))]
        are_labels = len(set(found)) <= len(found) / 2 or set(found).issubset(names)
        if len(found) > _MOST_ROWS * len(lines) and are_labels:
            return True
    return False
