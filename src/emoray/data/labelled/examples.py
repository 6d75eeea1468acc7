"""One table's usable rows, and an account of the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from typing import Any

import numpy as np

from emoray.blank import is_blank
from emoray.data.cells import is_gap, is_number, is_whole_number, key
from emoray.data.columns.choosing import Columns
from emoray.data.dataset import ORIGIN, Split
from emoray.data.labelled.sheet import Cell, Sheet
from emoray.data.labels.column import LabelColumn
from emoray.data.labels.flags import FlagColumns
from emoray.data.labels.scheme import NO_LABEL, Scheme, Targets, factorize
from emoray.data.names import names_label, words
from emoray.data.wording import counted, quoted
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL, Flags

LONGEST_TEXT = 1_000_000
# Below this share of the texts, copies with other labels are slips in labelling.
_LEAST_JOINED_SHARE = 0.05


@dataclass(frozen=True)
class Examples:
    split: Split
    notes: list[str]
    skipped: list[dict[str, Any]]
    repeats_ids: bool = False
    """Whether rows share an id and a text but not their one label."""


def label_reader(parts: list[tuple[Sheet, Columns]], names: list[str]) -> LabelColumn | FlagColumns:
    """Read the label columns of one or more tables, calling them by `names`."""
    cells: dict[str, list[Cell]] = {name: [] for name in names}
    for sheet, columns in parts:
        if len(columns.labels) != len(names):
            raise UserError(f"{sheet.table.name} lacks the label columns {quoted(names)}.")
        # A row without a text is skipped, so it must not bring a label of its own.
        has_text = _has_text(sheet, columns).tolist()
        for name, own in zip(names, columns.labels, strict=True):
            cells[name].extend(compress(sheet.columns[own], has_text))
    if len(names) > 1:
        return FlagColumns(cells)
    sheet, columns = parts[0]
    return LabelColumn(names[0], cells[names[0]], sheet.table.class_names.get(columns.labels[0]))


def read_examples(
    sheet: Sheet,
    columns: Columns,
    label_names: list[str],
    scheme: Scheme,
    *,
    held_out: bool = True,
    optional: bool = False,
) -> Examples:
    """Read a table against a scheme. An `optional` one may turn out to have no labels."""
    name, has_text = sheet.table.name, _has_text(sheet, columns)
    if sheet.lines and not has_text.any():
        raise UserError(
            f"Column {columns.text!r} of {name} has no texts. "
            "Fill it in, or choose another with --text-column."
        )
    targets = columns.labels and label_reader([(sheet, columns)], label_names).targets(scheme)
    if not targets or targets.unlabelled or _is_placeholder(targets, optional):
        if not optional:
            raise UserError(f"{name} has no labels.")
        nothing = Split([], np.zeros((0, len(scheme.labels)), bool), np.zeros(0, ORIGIN))
        return Examples(nothing, [f"{name} has no labels, so there will be no test scores."], [])

    texts: list[Any] = list(compress(sheet.columns[columns.text], has_text.tolist()))
    lines, keep = np.array(sheet.lines)[has_text], np.ones(len(texts), bool)

    def skip(reason: str, rows: Flags) -> None:
        if (rows & keep).any():
            sheet.skipped[reason].extend(lines[rows & keep].tolist())
            keep[rows] = False

    for row in np.flatnonzero(~has_text):
        is_totals = row == len(has_text) - 1 and _ends_in_totals(sheet, columns)
        sheet.skipped["totals" if is_totals else "no text"].append(sheet.lines[row])
    lengths = np.fromiter(map(len, texts), int, len(texts))
    skip(f"a text of over {LONGEST_TEXT:,} characters", lengths > LONGEST_TEXT)
    for reason, rows in targets.faults.items():
        skip(reason, rows)
    if scheme.task is SINGLE_LABEL:
        counts = targets.flags.sum(axis=1) + targets.has_unknown
        skip(NO_LABEL, counts == 0)
        skip("several labels", counts > 1)
    if not held_out:
        skip(f"an unreadable label ({quoted(targets.unknown)})", targets.has_unknown)
    sheet.stop_if_many_skipped(int(keep.sum()))

    notes = list(sheet.table.notes)
    if held_out and targets.unknown:
        notes.append(_unknown_labels(name, targets, scheme))
        if scheme.task is SINGLE_LABEL:
            skip("a label that training never saw", targets.has_unknown)
    notes += sheet.skip_notes()
    origins = np.zeros(keep.sum(), ORIGIN)
    origins["file"], origins["line"] = name, lines[keep]
    split = Split(list(compress(texts, keep.tolist())), targets.flags[keep], origins)
    ids = _ids(sheet)
    kept_ids = list(compress(compress(ids or repeat(None), has_text.tolist()), keep.tolist()))
    joined = _joined_rows(split, kept_ids) if ids or scheme.task is MULTI_LABEL else None
    if joined and scheme.task is MULTI_LABEL:
        notes.append(f"In {name}, joined the rows of each text, which have one label each.")
        split = joined
    skipped = [
        {"file": name, sheet.table.unit: line, "reason": reason}
        for reason, numbers in sheet.skipped.items()
        for line in numbers
    ]
    return Examples(split, notes + _quality_notes(name, split), skipped, bool(ids and joined))


def _joined_rows(split: Split, ids: Sequence[Cell]) -> Split | None:
    """Join rows that repeat an id and a text, once for each label. None if they do not."""
    if split.targets.sum(axis=1).max(initial=0) != 1:
        return None
    distinct, groups = factorize(list(zip(ids, split.texts, strict=True)))
    if len(distinct) == len(split):
        return None
    targets = np.zeros((len(distinct), split.targets.shape[1]), bool)
    rows, labels = np.nonzero(split.targets)
    targets[groups[rows], labels] = True
    if (targets.sum(axis=1) > 1).mean() < _LEAST_JOINED_SHARE:
        return None
    return replace(split.take(np.unique(groups, return_index=True)[1]), targets=targets)


def _ids(sheet: Sheet) -> list[Cell]:
    """The ids of the texts. With a column of annotators, a repeated id is a second opinion."""
    if any({"annotator", "rater", "worker"}.intersection(words(name)) for name in sheet.columns):
        return []
    return next((cells for name, cells in sheet.columns.items() if _names_id(name)), [])


def _names_id(name: str) -> bool:
    """`id` or `tweet_id`, but not `label_id`."""
    return words(name)[-1:] == ("id",) and not names_label(name)


def _has_text(sheet: Sheet, columns: Columns) -> Flags:
    cells = sheet.columns[columns.text]
    filled = (isinstance(cell, str) and not is_blank(cell) for cell in cells)
    found = np.fromiter(filled, bool, len(cells))
    if cells and _ends_in_totals(sheet, columns):
        found[-1] = False
    return found


def _ends_in_totals(sheet: Sheet, columns: Columns) -> bool:
    text, *labels = (key(str(sheet.columns[name][-1])) for name in (columns.text, *columns.labels))
    return text.rstrip(":") in ("total", "totals", "grand total") and all(map(is_number, labels))


def _is_placeholder(targets: Targets, optional: bool) -> bool:
    """Whether labels were withheld by writing ?, -1, a gap or no flag at all in every row."""
    hidden = all(each == "-1" or is_gap(each) for each in map(key, targets.unknown))
    return optional and hidden and not targets.flags.any() and len(targets.flags) > 1


def _unknown_labels(name: str, targets: Targets, scheme: Scheme) -> str:
    found = f"{name} has labels that training never saw: {quoted(targets.unknown)}."
    if targets.has_unknown.mean() > 0.5:
        are_ids = all(is_whole_number(key(label)) for label in targets.unknown)
        fix = "Name the ids with --label-names" if are_ids else "Use the same labels in both"
        raise UserError(f"{found} Training had {quoted(scheme.labels)}. {fix}.")
    return f"{found} They are left out of the scores."


def _quality_notes(name: str, split: Split) -> list[str]:
    notes = []
    if bare := int((~split.targets.any(axis=1)).sum()):
        notes.append(f"{name} has {counted(bare, 'row')} to which no label applies, kept as such.")
    if damaged := sum("\ufffd" in text for text in split.texts):
        notes.append(
            f"{name} has {counted(damaged, 'text')} with characters that could not be decoded."
        )
    return notes
