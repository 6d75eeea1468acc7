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
_HARDER = (
    "Suggested texts can be harder than most, so a score on them can fall while the model "
    "improves. To follow progress, score on randomly drawn texts."
)


def is_export(table: Table, first: list[Record]) -> bool:
    return GUESS in table.columns or {TEXT, CONFIDENCE}.issubset(table.columns)


def says_none(cell: object) -> bool:
    return isinstance(cell, str) and key(cell).strip("()") in (NONE, "-")


def texts(table: Table) -> Table:
    return table.map_records(
        lambda record: {name: unescaped(cell) for name, cell in record.items()},
        text_candidates=[name for name in table.columns if key(name) == TEXT],
        label_candidates=[name for name in table.columns if key(name) in (LABEL, LABELS)],
    )


def examples(table: Table, options: ReadOptions) -> Table:
    """Without the guesses, so that nothing can take them for labels."""

    def example(record: Record) -> Record | str:
        for column in table.label_candidates[:1]:
            if not key(as_text(record[column])):
                return NO_LABEL
            if key(column) == LABELS and says_none(record[column]):
                return record | {column: []}
        return record

    columns = [name for name in table.columns if name not in FIELDS]
    return table.map_records(example, columns=columns, notes=[*table.notes, _HARDER])
