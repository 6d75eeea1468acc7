"""Reading the splits that a source has, with every row either used or reported."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from emoray.data.cells import is_number, key
from emoray.data.columns.choosing import Columns, choose_columns
from emoray.data.columns.matching import match_columns
from emoray.data.columns.profiles import Profile
from emoray.data.columns.split import find_split_column, splits_by_value
from emoray.data.conventions import Conventions
from emoray.data.dataset import SPLIT_NAMES, Split
from emoray.data.formats.table import Table
from emoray.data.labelled.examples import Examples, label_reader, read_examples
from emoray.data.labelled.further import FurtherFile, refuse_held_out
from emoray.data.labelled.sheet import Sheet, load_sheet
from emoray.data.labels.naming import Naming, read_naming
from emoray.data.labels.scheme import Scheme
from emoray.data.options import ReadOptions
from emoray.data.sources import Source, open_source, several
from emoray.data.wording import listed, quoted
from emoray.errors import UserError
from emoray.storage.location import locate_input
from emoray.tasks import MULTI_LABEL, TASKS


@dataclass(frozen=True)
class Corpus:
    """Labelled data as it is stored: no split has been made, and nothing has been refused."""

    scheme: Scheme
    columns: Columns
    has_header: bool
    splits: dict[str, Split] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    """The file, line and reason of every row left out."""

    def conventions(self) -> Conventions:
        return Conventions(
            label_ids=self.scheme.ids,
            blank_means_none=self.scheme.blank_means_none,
            text_column=self.columns.text if self.has_header else None,
            label_columns=tuple(self.columns.labels) if self.has_header else (),
        )

    def add(self, name: str, parts: list[Examples]) -> None:
        self.splits[name] = Split.joined([part.split for part in parts])
        for part in parts:
            self.notes.extend(note for note in part.notes if note not in self.notes)
            self.skipped.extend(part.skipped)


def read_corpus(
    source: Any, options: ReadOptions, *, validation: Any = None, test: Any = None
) -> Corpus:
    """Of several sources, the later ones add rows to the first one's training split."""
    opened, *others = (open_source(each, options) for each in several(source))
    refuse_held_out([opened, *others])
    sheets = _sheets_by_split(opened, {"validation": validation, "test": test}, options)

    # Labels come from the training split alone, so that the others cannot change the model.
    first_split, first = next(iter(sheets.items()))
    table, columns = first[0].table, choose_columns(require_rows(first[0]), options)
    shards = [(sheet, match_columns(sheet, table, columns, options, ())) for sheet in first]
    reader = label_reader(shards, columns.labels)
    naming = find_naming(opened, options)
    scheme, notes = reader.scheme(TASKS.get(options.task or ""), naming)
    if scheme.task is MULTI_LABEL:
        scheme = replace(scheme, blank_means_none=reader.blank_means_none())
    if naming:
        scheme = replace(scheme, descriptions=naming.descriptions_of(scheme.labels))
    more = [require_rows(sheet) for other in others for sheet in _training_sheets(other, notes)]
    further = [FurtherFile.of(sheet, columns, scheme, options) for sheet in more]
    for file in further:
        scheme = file.extend(scheme, naming, options)

    def read(sheet: Sheet, split: str) -> Examples:
        own = match_columns(sheet, table, columns, options, scheme.positions())
        held_out = split != first_split
        optional = held_out and split == "test"
        examples = read_examples(
            sheet, own, columns.labels, scheme, held_out=held_out, optional=optional
        )
        if examples.repeats_ids and not (held_out or options.task or scheme.task is MULTI_LABEL):
            raise UserError(
                f"In {sheet.table.name}, rows with the same id and text have different labels. "
                "Add --task multi-label to give each text all its labels, or --task single-label "
                "to keep the rows apart."
            )
        return examples

    corpus = Corpus(scheme, columns, table.has_header, notes=[columns.describe(table), *notes])
    for split, parts in sheets.items():
        examples = [read(sheet, split) for sheet in parts]
        examples += [file.examples(scheme) for file in further if split == first_split]
        corpus.add(split, examples)
        if len(columns.labels) > 1:
            corpus.notes.extend(_extra_flags(parts[0], table))
    return corpus


def _sheets_by_split(
    source: Source, given: dict[str, Any], options: ReadOptions
) -> dict[str, list[Sheet]]:
    """Load the splits of a source, except those that were given apart from it."""
    sheets = {
        split: load_sheets(source.tables(split))
        for split in source.splits
        if given.get(split) is None
    }
    if list(source.splits) == ["train"]:
        sheets = by_split_column(sheets["train"], "train")
    for split, other in given.items():
        if other is not None:
            loaded = load_sheets(open_source(other, options).tables(split))
            sheets[split] = by_split_column(loaded, split).get(split, loaded)
    return {split: sheets[split] for split in SPLIT_NAMES if split in sheets}


def _training_sheets(source: Source, notes: list[str]) -> list[Sheet]:
    """Rows that a further source holds out must not be learnt from."""
    divided = by_split_column(load_sheets(source.tables("train")), *SPLIT_NAMES)
    if len(source.splits) > 1 or list(divided) != ["train"]:
        notes.append(f"Only the training split of {source.name} is used, as it is not the first.")
    return divided.get("train", [])


def _extra_flags(sheet: Sheet, first: Table) -> list[str]:
    known = {key(name) for name in first.columns}
    new = {name: cells for name, cells in sheet.columns.items() if key(name) not in known}
    flags = [name for name, cells in new.items() if Profile(name, cells).is_flags]
    if not flags or not (first.has_header and sheet.table.has_header):
        return []
    return [f"{sheet.table.name} has flags that training never saw, left out: {quoted(flags)}."]


def load_sheets(tables: list[Table]) -> list[Sheet]:
    sheets = [load_sheet(table) for table in tables]
    return [sheet for sheet in sheets if sheet.lines or sheet.skipped] or sheets[:1]


def require_rows(sheet: Sheet) -> Sheet:
    sheet.stop_if_many_skipped(len(sheet.lines))
    if not sheet.lines:
        raise UserError(f"{sheet.table.name} has no rows.")
    return sheet


def find_naming(source: Source, options: ReadOptions) -> Naming | None:
    if options.label_names:
        return read_naming(locate_input(options.label_names))
    try:
        return read_naming(source.names_file, guessed=True) if source.names_file else None
    except UserError:
        return None  # The file was only named like a list of labels.


def by_split_column(sheets: list[Sheet], *wanted: str) -> dict[str, list[Sheet]]:
    """Divide a lone table whose rows say which split they belong to, if one of those is wanted."""
    sheet = sheets[0]
    column = find_split_column(sheet.columns)
    if column is None or len(sheets) > 1:
        return {"train": sheets}
    cells = sheet.columns[column]
    counts = Counter(cells)
    splits = splits_by_value(column, counts)
    others = [sheet.lines[row] for row, cell in enumerate(cells) if cell not in splits]
    if len(others) >= len(cells) / 2 or len(counts) < 2 or set(wanted).isdisjoint(splits.values()):
        if key(column) == "split" and len(counts) > 1 and not splits:
            sheet.table.notes.append(
                f"Column {column!r} does not say train, validation and test, or 0, 1 and 2, "
                "so it does not divide the rows."
            )
        return {"train": sheets}
    if others:
        sheet.skipped[f"no train, validation or test in column {column!r}"].extend(others)
    divided: dict[str, list[Sheet]] = {}
    for split in SPLIT_NAMES:
        if rows := [row for row, cell in enumerate(cells) if splits.get(cell) == split]:
            divided[split] = [sheet.take(rows, with_skipped=not divided)]
    numbers = sorted({f"{key(cell)} is {splits[cell]}" for cell in splits if is_number(key(cell))})
    meaning = f": {listed(numbers)}" if numbers else ""
    sheet.table.notes.append(f"Took the splits from column {column!r}{meaning}.")
    return divided
