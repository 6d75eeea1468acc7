"""Reading labelled data against the labels of a model that is already trained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emoray.data.cells import is_whole_number, key
from emoray.data.columns.choosing import choose_columns
from emoray.data.columns.matching import columns_holding, match_columns
from emoray.data.conventions import NO_CONVENTIONS, Conventions
from emoray.data.dataset import Split
from emoray.data.labelled.corpus import (
    Corpus,
    by_split_column,
    find_naming,
    load_sheets,
    require_rows,
)
from emoray.data.labelled.examples import label_reader, read_examples
from emoray.data.labelled.sheet import Sheet
from emoray.data.labels.column import LabelColumn
from emoray.data.labels.flags import FlagColumns
from emoray.data.labels.naming import Naming
from emoray.data.labels.scheme import Scheme
from emoray.data.options import ReadOptions
from emoray.data.sources import open_source
from emoray.data.wording import listed, quoted
from emoray.errors import UserError
from emoray.tasks import Task

_SCORED = ("test", "validation")
_DEFAULTS = ReadOptions()


def load_labelled(
    source: Any,
    *,
    labels: Sequence[str],
    task: Task,
    options: ReadOptions = _DEFAULTS,
    conventions: Conventions = NO_CONVENTIONS,
) -> tuple[Split, list[str]]:
    """Read a source's test split, or else its validation split, or else its only table.

    `conventions` are those of the `Dataset` that the model was trained on. Notes come second.
    """
    scheme = Scheme(task, list(labels), conventions.label_ids, conventions.blank_means_none)
    opened = open_source(source, options)
    divided = by_split_column(load_sheets(opened.tables(*_SCORED)), *_SCORED)
    sheets = next(divided[split] for split in (*_SCORED, "train") if split in divided)
    first = require_rows(sheets[0])
    table = first.table
    # Where a tool says which columns were filled in, another of the same name as ours is not it.
    can_tell = table.text_candidates and table.label_candidates
    header = [*table.text_candidates, *table.label_candidates] if can_tell else table.header
    options = conventions.complete(options, header)
    columns = choose_columns(first, _with_label_columns(first, scheme, options))
    known = scheme.positions()
    shards = [(s, match_columns(s, first.table, columns, options, known)) for s in sheets]
    if naming := find_naming(opened, options):
        reader, naming = label_reader(shards, columns.labels), naming.as_used_in(labels)
        scheme = _with_ids(scheme, naming, reader)
    if len(columns.labels) > 1:
        _require_flag_columns(first, columns.labels, scheme)
    corpus = Corpus(scheme, columns, first.table.has_header, notes=[columns.describe(first.table)])
    if len(opened.splits) > 1:
        corpus.notes.insert(0, f"Read {listed(sheet.table.name for sheet in sheets)}.")
    if len(divided) > 1:
        # The first split keeps the record of the rows that are in none.
        leading = next(iter(divided.values()))[0]
        corpus.notes.extend([] if leading is first else leading.skip_notes())
    corpus.add("test", [read_examples(*shard, columns.labels, scheme) for shard in shards])
    return corpus.splits["test"], corpus.notes


def _with_ids(scheme: Scheme, naming: Naming, reader: LabelColumn | FlagColumns) -> Scheme:
    """Let a file of names say what this data's ids stand for."""
    as_in_training = scheme.ids and naming.names == scheme.labels and not naming.ids
    unrelated = scheme.positions(by_id=False).keys().isdisjoint(map(key, naming.names))
    if as_in_training or (unrelated and naming.guessed):
        return scheme
    if isinstance(reader, FlagColumns):
        return replace(scheme, ids=reader.scheme(scheme.task, naming)[0].ids)
    not_names = map(key, reader.targets(replace(scheme, ids={})).unknown)
    used = [each for each in not_names if is_whole_number(each)]
    return replace(scheme, ids=naming.by_id(used) if used else {})


def _with_label_columns(sheet: Sheet, scheme: Scheme, options: ReadOptions) -> ReadOptions:
    """Point at the label columns where the model's labels show which they are."""
    if options.label_columns:
        return options
    positions = scheme.positions()
    found = [name for name in sheet.table.header if key(name) in positions]
    if len(found) < max(2, len(scheme.labels)):
        # Numbers are no evidence, since any column of counts or flags has them.
        found = columns_holding(sheet, {each for each in positions if not is_whole_number(each)})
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
