"""Labels written in one column, as names or ids, one to a cell or several."""

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np

from emoray.data.cells import is_number, is_whole_number, key
from emoray.data.labels.lists import Items, split_cells
from emoray.data.labels.naming import Naming
from emoray.data.labels.scheme import MOST_LABELS, NO_LABEL, Scheme, Targets, factorize
from emoray.data.sheet import Cell
from emoray.data.wording import counted, quoted
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL, Task

_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|(ref|value|div/0|num|null)!)")
# Among words these can be labels. Among numbers they are gaps.
_NOT_A_NUMBER = re.compile(r"nan|n/?a|<na>|null|none|-?inf(inity)?|[-?]")
_MOST_FRACTIONS = 20


class LabelColumn:
    def __init__(self, name: str, cells: list[Cell], class_names: list[str] | None) -> None:
        self._name = name
        self._distinct, self._rows = factorize(cells)
        self._class_names = class_names

    def scheme(self, task: Task | None, naming: Naming | None) -> tuple[Scheme, list[str]]:
        if self._class_names and (naming is None or naming.guessed):
            naming = Naming.from_zero(f"column {self._name!r}", self._class_names)
        items = self._items(task, {key(name) for name in naming.names} if naming else set())
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for cell, count in zip(self._distinct, np.bincount(self._rows).tolist(), strict=True):
            for item in items.get(cell, ()):
                spellings[key(item)][item] += count
        self._refuse_non_labels(spellings)
        if task is None:
            several = any(len({*map(key, each)}) != 1 for each in items.values())
            task = MULTI_LABEL if several else SINGLE_LABEL
        keys = sorted(spellings, key=_natural_order)
        written = Scheme(task, [_spelling(spellings[each]) for each in keys])
        return _named(written, naming) if naming and keys else (written, [])

    def targets(self, scheme: Scheme) -> Targets:
        positions = scheme.positions()
        items = self._items(scheme.task, set(positions))
        if self._class_names and not set(map(key, self._class_names)).isdisjoint(positions):
            # This table's own names outrank the ids of the training data.
            names = {str(at): name for at, name in enumerate(self._class_names)}
            items = {cell: tuple(names.get(i, i) for i in each) for cell, each in items.items()}
        flags = np.zeros((len(self._distinct), len(scheme.labels)), bool)
        has_unknown = np.zeros(len(self._distinct), bool)
        unknown: dict[str, str] = {}
        for at, cell in enumerate(self._distinct):
            for item in items.get(cell, ()):
                if key(item) in positions:
                    flags[at, positions[key(item)]] = True
                else:
                    unknown.setdefault(key(item), item)
                    has_unknown[at] = True
        # An empty cell among lists is an empty list, but a cell that is not there says nothing.
        missing = [c not in items and (c is None or bool(key(str(c)))) for c in self._distinct]
        rows = self._rows
        faults = {NO_LABEL: np.array(missing, bool)[rows]}
        return Targets(flags[rows], faults, list(unknown.values()), has_unknown[rows], not items)

    def _items(self, task: Task | None, known: set[str]) -> Items:
        """The labels in each cell that has been labelled."""
        keys = {cell: key(cell) for cell in self._distinct if isinstance(cell, str)}
        gaps = {each for each in keys.values() if _SPREADSHEET_ERROR.fullmatch(each)}
        words = {each for each in keys.values() if each and not is_number(each)} - gaps
        if all(map(_NOT_A_NUMBER.fullmatch, words)) and any(map(is_number, keys.values())):
            gaps |= words
        if self._class_names:
            gaps.add("-1")  # How `datasets` hides a label.
        cells = [cell for cell in self._distinct if keys.get(cell) not in gaps - known]  # type: ignore[arg-type]
        return split_cells(cells, self._name, task and task is MULTI_LABEL, known)

    def _refuse_non_labels(self, spellings: dict[str, Counter[str]]) -> None:
        count, uses = len(spellings), sum(each.total() for each in spellings.values())
        fractions = sum(is_number(each) and not is_whole_number(each) for each in spellings)
        if count == uses > 3 or (count > 100 and count > 0.9 * uses):
            problem = "a different value in every row, or nearly"
        elif fractions > _MOST_FRACTIONS:
            problem = "scores rather than classes"
        elif count > MOST_LABELS:
            problem = f"{count:,} labels, and the limit is {MOST_LABELS:,}"
        else:
            return
        raise UserError(
            f"Column {self._name!r} cannot be the labels: it has {problem}. "
            "Choose another with --label-column."
        )


def _natural_order(keyed: str) -> tuple[float, str]:
    return float(keyed) if is_number(keyed) else float("inf"), keyed


def _spelling(spellings: Counter[str]) -> str:
    """The commonest way in which a label is written, but 1 rather than 1.0."""
    written = unicodedata.normalize("NFC", spellings.most_common(1)[0][0])
    plain = re.fullmatch(r"[+-]?[0-9]+", written) or not is_whole_number(key(written))
    return written if plain else key(written)


def _named(written: Scheme, naming: Naming) -> tuple[Scheme, list[str]]:
    used = {key(label): label for label in written.labels}
    names = {key(name) for name in naming.names}
    are_ids = all(map(is_whole_number, used)) and not used.keys() <= names
    if naming.guessed and not are_ids and not used.keys() <= names:
        return written, []
    ids = naming.by_id(used) if are_ids or naming.ids else {}
    if lacking := [label for each, label in used.items() if each not in names and each not in ids]:
        raise UserError(f"{naming.origin} has no name for the labels {quoted(lacking)}. Add them.")
    note = f"Took the names of {counted(len(names), 'label')} from {naming.origin}"
    first = f": {next(iter(ids))} is {naming.names[0]!r}." if are_ids else "."
    return Scheme(
        written.task, naming.names, ids if are_ids or not used.keys() & ids.keys() else {}
    ), [note + first]
