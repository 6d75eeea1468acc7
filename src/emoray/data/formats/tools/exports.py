"""Recognising a labelling tool's export among ordinary tables.

Two formats are not in the list. fastText's is not a table, so it is in `files.py`. Ludwig's is
an ordinary table but for its split column, which `columns/split.py` reads.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from emoray.data.formats.table import Record, Table
from emoray.data.formats.tools import doccano, prodigy, qualtrics, scored, suggestions
from emoray.data.formats.tools import label_studio as studio
from emoray.data.names import words
from emoray.data.options import ReadOptions

_FIRST_RECORDS = 1000


@dataclass(frozen=True)
class Tool:
    name: str
    fields: Collection[str]
    """The columns that the functions below look for."""
    recognises: Callable[[Table, list[Record]], bool]
    """Judges by the columns and the first records."""
    texts: Callable[[Table], Table]
    """Gives every row, streamed, to predict on."""
    examples: Callable[[Table, ReadOptions], Table]
    """Turns what `texts` gave into one row for each labelled text."""


TOOLS = (
    Tool(scored.NAME, (), scored.is_export, scored.texts, scored.examples),
    Tool(
        suggestions.NAME,
        suggestions.FIELDS,
        suggestions.is_export,
        suggestions.texts,
        suggestions.examples,
    ),
    Tool(studio.NAME, studio.TASK_FIELDS, studio.is_full, studio.full_texts, studio.full_examples),
    Tool(studio.NAME, studio.FLAT_FIELDS, studio.is_flat, studio.flat_texts, studio.flat_examples),
    Tool("Prodigy", prodigy.FIELDS, prodigy.is_export, prodigy.texts, prodigy.examples),
    Tool(doccano.NAME, doccano.FIELDS, doccano.is_export, doccano.texts, doccano.examples),
    Tool("Qualtrics", (), qualtrics.is_export, qualtrics.texts, qualtrics.examples),
)


def as_export(table: Table, options: ReadOptions, *, labelled: bool) -> Table:
    """Read a table as the tool that wrote it means it. Any other table comes back unchanged."""
    first = list(table.records(_FIRST_RECORDS)) if table.has_header else []
    for tool in TOOLS if first else ():
        # A spreadsheet's user may have turned `lead_time` into `Lead Time`.
        retyped = {words(name): name for name in table.columns}
        lacking = [field for field in tool.fields if field not in table.columns]
        as_typed = {field: retyped[words(field)] for field in lacking if words(field) in retyped}
        export = _renamed(table, {name: field for field, name in as_typed.items()})
        if tool.recognises(export, list(export.records(_FIRST_RECORDS)) if as_typed else first):
            notes = [*table.notes, f"Read {table.name} as an export of {tool.name}."]
            export = tool.texts(replace(export, tool=tool.name, notes=notes))
            return _renamed(tool.examples(export, options) if labelled else export, as_typed)
    return table


def _renamed(table: Table, names: dict[str, str]) -> Table:
    def rename(columns: Iterable[str]) -> list[str]:
        return [names.get(column, column) for column in columns]

    return replace(
        table,
        columns=rename(table.columns),
        text_candidates=rename(table.text_candidates),
        label_candidates=rename(table.label_candidates),
    )
