"""A file that `emoray predict` scored, which comes back with a person's labels added."""

import re

from emoray.data.cells import key
from emoray.data.formats.table import Record, Table
from emoray.data.formats.tools import suggestions
from emoray.data.names import names_label
from emoray.data.options import ReadOptions

NAME = "emoray predict"
_AFTER_THE_ANSWER = re.compile(
    r"(scores|members|confidence|unfamiliar|review|words|(.+_)?score_.+)(_\d+)*"
)


def is_export(table: Table, first: list[Record]) -> bool:
    names = {re.sub(r"(_\d+)*$", "", name) for name in _own_columns(table)}
    return "unfamiliar" in names or {"confidence", "review"} <= names


def texts(table: Table) -> Table:
    return table


def examples(table: Table, options: ReadOptions) -> Table:
    """Without the model's answers, unless the user names one of them as the labels."""
    hidden = {
        name for name in _own_columns(table) if key(name) not in map(key, options.label_columns)
    }
    columns = [name for name in table.columns if name not in hidden]
    # A column after ours is a person's, whose blanks are rows that are not yet labelled.
    after = table.columns[table.columns.index(_own_columns(table)[0]) + 1 :]
    added = [name for name in after if name in columns and names_label(name)]
    shown = table.with_entries(table.entries, columns, label_candidates=added)
    return suggestions.examples(shown, options)


def _own_columns(table: Table) -> list[str]:
    """The answer, and what follows it. The input's columns of the same names come before."""
    answer = r"(labels|prediction)(_\d+)*" if "scores" in table.columns else r"prediction(_\d+)*"
    starts = [at for at, name in enumerate(table.columns) if re.fullmatch(answer, name)]
    first, *rest = table.columns[starts[-1] :] if starts else [""]
    return [first, *filter(_AFTER_THE_ANSWER.fullmatch, rest)]
