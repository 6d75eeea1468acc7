"""Labels written as one column of yes and no for each."""

import numpy as np

from emoray.data.cells import flag, key
from emoray.data.labelled.sheet import Cell, is_blank
from emoray.data.labels.naming import Naming
from emoray.data.labels.scheme import NO_LABEL, Scheme, Targets, factorize
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL, Task

_NO, _YES, _BLANK, _OTHER = range(4)
_STRAY_SHARE = 0.05


class FlagColumns:
    def __init__(self, columns: dict[str, list[Cell]]) -> None:
        self._names = list(columns)
        self._states = np.column_stack([_states(cells) for cells in columns.values()])

    def scheme(self, task: Task | None, naming: Naming | None) -> tuple[Scheme, list[str]]:
        for name, states in zip(self._names, self._states.T, strict=True):
            if (states == _OTHER).sum() > len(states) / 2:
                raise UserError(
                    f"Column {name!r} does not hold flags such as 1 and 0. Give either one label "
                    "column, or one column of flags for each label."
                )
        notes = []
        if task is None:
            counts = (self._states[~(self._states == _OTHER).any(axis=1)] == _YES).sum(axis=1)
            task = SINGLE_LABEL if (counts == 1).all() else MULTI_LABEL
            if task is SINGLE_LABEL:
                notes.append(
                    "Every row has exactly one flag set, so the task is single-label; "
                    "--task multi-label changes that."
                )
        numbered = all(name.isdigit() for name in self._names)
        if numbered and naming and len(naming.names) == len(self._names):
            names = naming.as_used_in(self._names).names
            return Scheme(task, names, dict(zip(self._names, names, strict=True))), notes
        return Scheme(task, self._names), notes

    def blank_means_none(self) -> bool:
        return self._is_ticked() and bool((self._states == _BLANK).all(axis=1).any())

    def _is_ticked(self) -> bool:
        """Whether a blank is how these rows say "no". Rows that are all blank are no evidence."""
        states = self._states[(self._states != _BLANK).any(axis=1)]
        return bool((states == _NO).sum() <= _STRAY_SHARE * (states == _BLANK).sum())

    def targets(self, scheme: Scheme) -> Targets:
        states, positions = self._states, scheme.positions()
        flags = np.zeros((len(states), len(scheme.labels)), bool)
        unknown, has_unknown = [], np.zeros(len(states), bool)
        for name, is_set in zip(self._names, (states == _YES).T, strict=True):
            if key(name) in positions:
                flags[:, positions[key(name)]] = is_set
            elif is_set.any():
                unknown.append(name)
                has_unknown |= is_set
        faults = {"a flag that is neither yes nor no": (states == _OTHER).any(axis=1)}
        is_ticked = self._is_ticked()
        if not (is_ticked and scheme.blank_means_none):
            faults[NO_LABEL] = (states == _BLANK).all(axis=1)
        if not is_ticked:
            faults["a blank flag, where others have 0 or no"] = (states == _BLANK).any(axis=1)
        unlabelled = not ((states == _YES) | (states == _NO)).any()
        return Targets(flags, faults, unknown, has_unknown, unlabelled)


def _states(cells: list[Cell]) -> np.ndarray:
    distinct, rows = factorize(cells)
    return np.array([_state(cell) for cell in distinct], np.int8)[rows]


def _state(cell: Cell) -> int:
    if is_blank(cell):
        return _BLANK
    return {True: _YES, False: _NO, None: _OTHER}[flag(cell) if isinstance(cell, str) else None]
