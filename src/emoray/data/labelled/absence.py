"""Telling a file of plain texts from a labelled one whose labels were not found."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from emoray.data.cells import as_text, key
from emoray.data.columns.choosing import choose_text
from emoray.data.columns.matching import columns_holding
from emoray.data.columns.profiles import Profile
from emoray.data.labelled.sheet import Sheet, as_cells
from emoray.data.labels.naming import Naming
from emoray.data.options import ReadOptions
from emoray.data.sources import open_source
from emoray.errors import UserError

_MARKS = r",;|\t:=>#\[\]()"
_ENDS = (
    re.compile(rf"""[{_MARKS}][\s"']*(\w[\w /-]{{0,40}})["'\])\s]*$"""),
    re.compile(rf"""^[\s"'\[(]*(\w[\w /-]{{0,40}})["']?[{_MARKS}]"""),
)
_MOST_ROWS = 0.8


def surely_has_no_labels(source: Any, options: ReadOptions, naming: Naming) -> bool:
    """Whether nothing in it could be a label. In doubt, reading it as labelled names the cause."""
    with suppress(UserError):
        table = open_source(source, options, labelled=False).tables("train")[0]
        if table.tool or (block := next(table.blocks(), None)) is None or not block.lines:
            return False
        cells = {name: as_cells(block.cells(at)) for at, name in enumerate(table.columns)}
        profiles = [Profile(*column) for column in cells.items()]
        text = choose_text(table, profiles, options.text_column)
        names = set(map(key, naming.names))
        others = {own.name: own for own in profiles if own.name != text and own.filled}
        with_names = columns_holding(Sheet(table, list(block.lines), cells), names)
        if any(not own.is_metadata or name in with_names for name, own in others.items()):
            return False
        return not _hold_labels([line for cell in cells[text] if (line := as_text(cell))], names)
    return False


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
