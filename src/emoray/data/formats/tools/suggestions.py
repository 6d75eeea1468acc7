"""The file that `emoray suggest` writes, as it comes back with some of its labels filled in."""

from emoray.data.cells import as_text, key
from emoray.data.formats.table import Record, Table
from emoray.data.labels.scheme import NO_LABEL
from emoray.data.options import ReadOptions
from emoray.data.output.spelling import unescaped

NAME = "emoray suggest"
TEXT, LABEL, LABELS = "text", "label", "labels"
FIELDS = GUESS, CONFIDENCE = "model_guess", "model_confidence"
NONE = "none"
"""In a column of `LABELS`, a text that has none. An empty cell is one that is not yet labelled."""


def is_export(table: Table, first: list[Record]) -> bool:
    return GUESS in table.columns


def texts(table: Table) -> Table:
    """Without the guesses, so that nothing can take them for labels."""
    columns = [name for name in table.columns if name not in FIELDS]
    return table.map_records(
        lambda record: {name: unescaped(record[name]) for name in columns},
        columns=columns,
        text_candidates=[name for name in columns if key(name) == TEXT],
        label_candidates=[name for name in columns if key(name) in (LABEL, LABELS)],
    )


def examples(table: Table, options: ReadOptions) -> Table:
    if len(table.label_candidates) != 1:
        return table
    [column] = table.label_candidates

    def example(record: Record) -> Record | str:
        written = key(as_text(record[column]))
        if key(column) == LABELS and written.strip("()") in (NONE, "-"):
            return record | {column: []}
        return record if written else NO_LABEL

    return table.map_records(example)
