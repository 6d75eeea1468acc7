"""Lines such as `joy: glad or pleased`, divided into a label's name and what it means."""

import csv
import re
from statistics import median
from typing import NamedTuple

from emoray.data.cells import key

_BULLET = re.compile(r"[-*•] +")
_MARK = re.compile(r"\t|:\s|:$|：|\s[-–—=]\s|(?P<tight>:)")
_NAME_HEADINGS = "label", "labels", "name", "names", "class", "label name", "label_name"
_DESCRIPTION_HEADINGS = "description", "descriptions", "definition", "meaning"
_WORDS_OF_A_DESCRIPTION = 3


class Described(NamedTuple):
    lines: list[str]
    """Without any header."""
    descriptions: dict[str, str]
    """By name, in order. A name with none has an empty one."""
    is_plain: bool
    """Whether they are surely descriptions, and no part of names such as `Billing: late fee`."""


def divide(lines: list[str], is_csv: bool) -> Described:
    if all(map(_BULLET.match, lines)):
        lines = [_BULLET.sub("", line, count=1) for line in lines]
    if is_csv and lines:
        mark = next(iter(re.findall(r"[,;\t]", lines[0])), ",")
        rows = [next(csv.reader([line], delimiter=mark), [""]) for line in lines]
        pairs = [(row[0].strip(), mark.join(row[1:]).strip(f" {mark}")) for row in rows]
        is_plain = True
    else:
        marks = list(map(_MARK.search, lines))
        pairs = [
            (line[: mark.start()].strip(), line[mark.end() :].strip()) if mark else (line, "")
            for line, mark in zip(lines, marks, strict=True)
        ]
        words = [len(description.split()) for _, description in pairs] or [0]
        is_long = median(words) >= _WORDS_OF_A_DESCRIPTION
        is_plain = "\t" in "".join(lines) or (is_long and not any(m and m["tight"] for m in marks))
    if pairs and (
        key(pairs[0][1]) in _DESCRIPTION_HEADINGS or (is_csv and key(pairs[0][0]) in _NAME_HEADINGS)
    ):
        lines, pairs = lines[1:], pairs[1:]
    if len({key(name) for name, _ in pairs} - {""}) < len(pairs):
        pairs = [(line, "") for line in lines]
    return Described(lines, dict(pairs), is_plain)
