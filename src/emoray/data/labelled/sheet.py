"""A labelled table held in memory, with a record of every row that was left out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from emoray.data.cells import as_text, flag, key
from emoray.data.formats.table import Table
from emoray.data.labels.scheme import NO_LABEL
from emoray.data.wording import counted, listed
from emoray.errors import UserError

type Cell = str | tuple[str, ...] | None
"""A value, a list of values, or nothing at all, which is not the same as an empty value."""

_FEW_ROWS = 5
_SMALL_SHARE = 0.1


@dataclass(frozen=True)
class Sheet:
    table: Table
    lines: list[int]
    columns: dict[str, list[Cell]]
    skipped: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Line numbers by reason."""

    def take(self, rows: list[int], *, with_skipped: bool = True) -> Sheet:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        skipped = self.skipped if with_skipped else defaultdict(list)
        return Sheet(self.table, [self.lines[row] for row in rows], columns, skipped)

    def find(self, column: str) -> str | None:
        return next((name for name in self.columns if key(name) == key(column)), None)

    def describe_skipped(self) -> list[str]:
        unit = self.table.unit
        return [
            f"{counted(len(lines), 'row')} with {reason}: "
            f"{unit}{'s' if len(lines) > 1 else ''} {listed(lines)}"
            for reason, lines in self.skipped.items()
        ]

    def skip_notes(self) -> list[str]:
        return [f"In {self.table.name}, skipped {each}." for each in self.describe_skipped()]

    def stop_if_many_skipped(self, used: int) -> None:
        skipped = sum(map(len, self.skipped.values()))
        many = skipped > used or skipped > max(_FEW_ROWS, _SMALL_SHARE * (skipped + used))
        if self.table.tool and not used and list(self.skipped) == [NO_LABEL]:
            raise UserError(f"No row of {self.table.name} has a label yet. Fill some in first.")
        if many and not (self.table.tool and used):
            raise UserError(
                f"{skipped:,} of the {counted(skipped + used, 'row')} in {self.table.name} cannot "
                f"be used. It has {'; '.join(self.describe_skipped())}. Mend or delete those rows."
            )


def load_sheet(table: Table) -> Sheet:
    sheet = Sheet(table, [], {name: [] for name in table.columns})
    for block in table.blocks():
        for line, reason in block.unreadable:
            sheet.skipped[reason].append(line)
        sheet.lines.extend(block.lines)
        for at, cells in enumerate(sheet.columns.values() if block.lines else ()):
            cells.extend(as_cells(block.cells(at)))
    return _without_filler(sheet)


def as_cells(values: Iterable[Any]) -> list[Cell]:
    return [value if type(value) is str else _as_cell(value) for value in values]


def _as_cell(value: Any) -> Cell:
    if isinstance(value, dict):
        flags = {name: flag(as_text(each) or "0") for name, each in value.items()}
        # {"joy": true, "anger": false} is a list of labels; other objects are of no use.
        return None if None in flags.values() else tuple(name for name in flags if flags[name])
    if isinstance(value, list | tuple | set):
        return tuple(map(as_text, value))
    return None if value is None else as_text(value)


def is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _without_filler(sheet: Sheet) -> Sheet:
    """Drop empty rows, and the headers inside files that were joined end to end."""
    empty: Iterable[int] = range(len(sheet.lines))
    headers: Iterable[int] = empty if sheet.table.has_header else ()
    for name, cells in sheet.columns.items():
        empty = [row for row in empty if is_blank(cells[row])]
        spellings = {name, f"\ufeff{name}", *([""] if name.isdigit() else [])}
        headers = [row for row in headers if cells[row] in spellings]
    for row in sorted({*headers} - {*empty}):
        sheet.skipped["the header again"].append(sheet.lines[row])
    filler = {*empty, *headers}
    if not filler:
        return sheet
    return sheet.take([row for row in range(len(sheet.lines)) if row not in filler])
