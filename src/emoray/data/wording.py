"""Counts and lists, as messages spell them."""

from collections.abc import Iterable

_MOST_LISTED = 8
_LONGEST_NAME = 40


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    words = [str(item) for item in items]
    if len(words) > _MOST_LISTED + 1:
        words = [*words[:_MOST_LISTED], f"{len(words) - _MOST_LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[str]) -> str:
    """List labels or columns. `repr` keeps control characters off the terminal."""
    return listed(
        repr(name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "...") for name in names
    )
