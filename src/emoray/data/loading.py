"""Labelled data, ready to train on or to score a model against."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emoray.data.cells import is_whole_number, key
from emoray.data.checks import label_notes, overlap_notes, refuse_untrainable
from emoray.data.columns import choose_columns
from emoray.data.corpus import (
    Corpus,
    by_split_column,
    find_naming,
    load_sheets,
    read_corpus,
    require_rows,
)
from emoray.data.dataset import SPLIT_NAMES, Dataset, Split
from emoray.data.examples import label_reader, read_examples
from emoray.data.labels.scheme import Scheme
from emoray.data.options import ReadOptions
from emoray.data.sheet import Sheet
from emoray.data.sources import open_source
from emoray.data.splits import carve
from emoray.data.wording import counted, listed, quoted
from emoray.errors import UserError
from emoray.tasks import Task

HELD_OUT_SHARE = 0.15
_DEFAULTS = ReadOptions()


def load_dataset(
    source: Any,
    *,
    validation: Any = None,
    test: Any = None,
    options: ReadOptions = _DEFAULTS,
    seed: int = 0,
) -> Dataset:
    """Read a path, folder, URI, hub id, DataFrame or `datasets` object, and make missing splits."""
    if isinstance(source, Dataset):
        if validation is not None or test is not None:
            raise UserError("A Dataset has its splits already. Give no validation or test data.")
        return source
    corpus = read_corpus(source, options, validation=validation, test=test)
    scheme, splits = corpus.scheme, dict(corpus.splits)
    if "train" not in splits:
        raise UserError(
            f"Found only {listed(splits)} data. Put 'train' in the name of the training file, "
            "or give the file itself."
        )
    refuse_untrainable(scheme, splits["train"])
    notes = corpus.notes + overlap_notes(splits)
    if missing := [name for name in SPLIT_NAMES if name not in splits]:
        shares = [1 - HELD_OUT_SHARE * len(missing), *[HELD_OUT_SHARE] * len(missing)]
        splits |= zip(["train", *missing], carve(splits["train"], shares, seed), strict=True)
        held_out = listed(counted(len(splits[name]), f"{name} row") for name in missing)
        notes.append(f"Set aside {held_out} from the training data, with seed {seed}.")
    ordered = {name: splits[name] for name in SPLIT_NAMES}
    notes += label_notes(scheme, ordered)
    return Dataset(scheme.task, scheme.labels, **ordered, notes=notes, label_ids=scheme.ids)


def load_labelled(
    source: Any,
    *,
    labels: Sequence[str],
    task: Task,
    options: ReadOptions = _DEFAULTS,
    label_ids: Mapping[str, str] | None = None,
) -> tuple[Split, list[str]]:
    """Read data to score a model on, and give notes on the reading.

    `label_ids` is the `Dataset.label_ids` that the model was trained with.
    """
    if isinstance(source, Dataset):
        return _reordered(source, labels), []
    opened = open_source(source, options)
    sheets = load_sheets(opened.tables("test", "validation"))
    sheets = by_split_column(sheets).get("test", sheets)
    scheme = Scheme(task, list(labels), dict(label_ids or {}))
    columns = choose_columns(require_rows(sheets[0]), _expecting(sheets[0], scheme, options))
    if len(columns.labels) > 1:
        _require_flag_columns(sheets[0], columns.labels, scheme)
    naming = find_naming(opened, options)
    if naming and not (naming.guessed and (scheme.ids or all(map(is_whole_number, labels)))):
        reader = label_reader([(sheet, columns) for sheet in sheets], columns.labels)
        if naming.names != scheme.labels or not scheme.ids or naming.ids:
            scheme = Scheme(task, scheme.labels, reader.scheme(task, naming)[0].ids)
    corpus = Corpus(scheme, columns, notes=[columns.describe(sheets[0].table)])
    if len(opened.splits) > 1:
        corpus.notes.insert(0, f"Read {listed(sheet.table.name for sheet in sheets)}.")
    corpus.add("test", [read_examples(s, columns, columns.labels, scheme) for s in sheets])
    return corpus.splits["test"], corpus.notes


def _expecting(sheet: Sheet, scheme: Scheme, options: ReadOptions) -> ReadOptions:
    """Point at the label columns where the model's labels show which they are."""
    if options.label_columns:
        return options
    positions = scheme.positions()
    found = [name for name in sheet.columns if key(name) in positions and sheet.table.has_header]
    if len(found) < max(2, len(scheme.labels)):
        # Numbers are no evidence, since any column of counts or flags has them.
        names = {each for each in positions if not is_whole_number(each)}
        found = [
            name
            for name, cells in sheet.columns.items()
            if sum(key(str(cell)) in names for cell in cells[:200]) > len(cells[:200]) / 2
        ]
        if len(found) != 1:
            return options
    return options.model_copy(update={"label_columns": tuple(found)})


def _require_flag_columns(sheet: Sheet, columns: list[str], scheme: Scheme) -> None:
    positions = scheme.positions()
    present = {positions.get(key(name)) for name in columns}
    if lacking := [label for at, label in enumerate(scheme.labels) if at not in present]:
        raise UserError(
            f"{sheet.table.name} has no column of flags for {quoted(lacking)}. "
            "It needs one for each of the model's labels."
        )


def _reordered(dataset: Dataset, labels: Sequence[str]) -> Split:
    positions = Scheme(dataset.task, list(labels)).positions()
    if unknown := [label for label in dataset.labels if key(label) not in positions]:
        raise UserError(f"The data has labels that the model does not: {quoted(unknown)}.")
    targets = np.zeros((len(dataset.test), len(labels)), bool)
    targets[:, [positions[key(label)] for label in dataset.labels]] = dataset.test.targets
    return Split(dataset.test.texts, targets)
