"""What one cell says, however it was typed or stored."""

import re
import unicodedata
from typing import Any

_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,18}(\.0*)?")
_EXPONENT = re.compile(r"[+-]?\d(\.\d+e[+-]?|e[+-])\d{1,2}")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_GAP = re.compile(r"nan|#?n/?a|<na>|null|none|-?inf(inity)?|[-?]")
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "’": "'", "\u200b": None, "\ufeff": None})
_FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "✓", "✔", "wahr", "vrai"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "falsch", "faux"), False),
}


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    # Spreadsheets and data frames store 1 as 1.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def fold(text: str) -> str:
    """Drop the differences that a reader would not see or mind: case, spacing, Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def key(text: str) -> str:
    """The form in which labels and column names are compared."""
    folded = fold(text)
    # Only whole numbers are merged: the codes 1.1 and 1.10 are two labels.
    if _WHOLE_NUMBER.fullmatch(folded):
        return str(int(folded.partition(".")[0]))
    if _EXPONENT.fullmatch(folded):
        return as_text(float(folded))
    return folded.rstrip(".") or folded


def is_number(keyed: str) -> bool:
    return _NUMBER.fullmatch(keyed) is not None


def is_whole_number(keyed: str) -> bool:
    return _WHOLE_NUMBER.fullmatch(keyed) is not None


def is_gap(keyed: str) -> bool:
    """Whether a cell stands for a missing number. Among words, the same cell can be a label."""
    return _GAP.fullmatch(keyed) is not None


def flag(text: str) -> bool | None:
    """Whether a cell says yes or no. None if it says neither."""
    return _FLAGS.get(key(text))
