"""The two consoles: results on standard output, progress on standard error."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console

# What would move the cursor, end the line, or turn the rest of it around.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Markup and emoji codes stay off, so that users' texts and labels print as they are.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def note(message: str) -> None:
    stderr.print(message, soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """The first `words` columns hold words, and the rest figures."""
    from rich.table import Column, Table

    columns = [
        Column(header, justify="left" if index < words else "right", overflow="fold")
        for index, header in enumerate(headers)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    stdout.print()
    stdout.print(table)


def printable(line: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def one_line(text: str, longest: int | None = 80) -> str:
    """The start of a user's text, or a label, for a terminal."""
    return printable(text if longest is None or len(text) <= longest else f"{text[:longest]}…")
