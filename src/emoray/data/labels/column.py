"""Labels written in one column, as names or ids, one to a cell or several."""

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np

from emoray.data.cells import is_gap, is_number, is_whole_number, key
from emoray.data.labelled.sheet import Cell
from emoray.data.labels.lists import Items, split_cells
from emoray.data.labels.naming import Naming, name_labels
from emoray.data.labels.scheme import MOST_LABELS, NO_LABEL, Scheme, Targets, factorize
from emoray.data.wording import quoted
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL, Task

_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|(ref|value|div/0|num|null)!)")
_MOST_FRACTIONS = 20
_FEW_LABELS = 20


class LabelColumn:
    def __init__(self, name: str, cells: list[Cell], class_names: list[str] | None) -> None:
        self._name = name
        self._distinct, self._rows = factorize(cells)
        self._class_names = class_names

    def scheme(self, task: Task | None, naming: Naming | None) -> tuple[Scheme, list[str]]:
        if naming:
            naming = naming.as_used_in(
                c if isinstance(c, str) else " ".join(c or ()) for c in self._distinct
            )
        items = self._items(task, {key(name) for name in naming.names} if naming else set())
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for cell, count in zip(self._distinct, np.bincount(self._rows).tolist(), strict=True):
            for item in items.get(cell, ()):
                spellings[key(item)][item] += count
        are_named = naming and spellings.keys() <= set(map(key, naming.names))
        if not self._class_names and not are_named:
            self._refuse_non_labels(spellings)
        notes = []
        if task is None:
            several = any(len({*map(key, each)}) != 1 for each in items.values())
            task = MULTI_LABEL if several else SINGLE_LABEL
            notes = _splitting_notes(items)
        if self._class_names and (naming is None or naming.guessed):
            ids = {str(number): name for number, name in enumerate(self._class_names)}
            return Scheme(task, self._class_names, ids), notes
        keys = sorted(spellings, key=_natural_order)
        scheme = Scheme(task, [_spelling(spellings[each]) for each in keys])
        scheme, naming_notes = name_labels(scheme, naming) if naming and keys else (scheme, [])
        return scheme, notes + naming_notes

    def blank_means_none(self) -> bool:
        return any(map(_is_empty, self._distinct))

    def targets(self, scheme: Scheme) -> Targets:
        by_name = scheme.positions(by_id=False)
        items = self._items(scheme.task, set(scheme.positions()))
        used = {key(item) for each in items.values() for item in each}
        # Names can be numbers too, such as stars from 1 to 5 with ids from 0 to 4.
        by_id = not any(is_number(each) and each not in scheme.ids for each in used & {*by_name})
        if self._class_names and not by_name.keys().isdisjoint(map(key, self._class_names)):
            # This table's own names outrank the ids of the training data.
            names, by_id = {str(at): name for at, name in enumerate(self._class_names)}, False
            items = {cell: tuple(names.get(i, i) for i in each) for cell, each in items.items()}
        positions = scheme.positions(by_id=by_id)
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
        missing = [
            cell not in items and not (scheme.blank_means_none and _is_empty(cell))
            for cell in self._distinct
        ]
        rows = self._rows
        faults = {NO_LABEL: np.array(missing, bool)[rows]}
        return Targets(flags[rows], faults, list(unknown.values()), has_unknown[rows], not items)

    def _items(self, task: Task | None, known: set[str]) -> Items:
        """The labels in each cell that has been labelled."""
        keys: dict[Cell, str] = {c: key(c) for c in self._distinct if isinstance(c, str)}
        gaps = {each for each in keys.values() if _SPREADSHEET_ERROR.fullmatch(each)}
        words = {each for each in keys.values() if each and not is_number(each)} - gaps
        if all(map(is_gap, words)) and any(map(is_number, keys.values())):
            gaps |= words
        if self._class_names:
            gaps.add("-1")  # How `datasets` hides a label.
        gaps -= known
        cells = [cell for cell in self._distinct if keys.get(cell) not in gaps]
        several = None if task is None else task is MULTI_LABEL
        return split_cells(cells, self._name, several, known)

    def _refuse_non_labels(self, spellings: dict[str, Counter[str]]) -> None:
        count, uses = len(spellings), sum(each.total() for each in spellings.values())
        fractions = sum(is_number(each) and not is_whole_number(each) for each in spellings)
        used_once = sum(each.total() == 1 for each in spellings.values())
        if count == uses > 3 or (count > _FEW_LABELS and used_once > uses / 2):
            problem = "a different value in every row, or in most"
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


def _is_empty(cell: Cell) -> bool:
    """An empty cell can be an empty list, but a cell that is not there says nothing."""
    return isinstance(cell, str) and not key(cell)


def _natural_order(keyed: str) -> tuple[float, str]:
    return float(keyed) if is_number(keyed) else float("inf"), keyed


def _spelling(spellings: Counter[str]) -> str:
    """The commonest way in which a label is written, but 1 rather than 1.0."""
    written = unicodedata.normalize("NFC", spellings.most_common(1)[0][0])
    plain = re.fullmatch(r"[+-]?[0-9]+", written) or not is_whole_number(key(written))
    return written if plain else key(written)


def _splitting_notes(items: Items) -> list[str]:
    for cell, each in items.items():
        if isinstance(cell, str) and len(each) > 1 and cell.lstrip().startswith(each[0]):
            return [
                f"Took cells such as {quoted([cell])} as lists of labels; "
                "--task single-label keeps them whole."
            ]
    return []
