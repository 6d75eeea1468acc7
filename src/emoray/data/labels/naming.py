"""The names of label ids, from a file that lists them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from emoray.data.cells import as_text, is_whole_number, key
from emoray.data.formats.decoding import choose_encoding, open_text
from emoray.data.formats.json_records import read_document
from emoray.data.labels.descriptions import divide
from emoray.data.labels.scheme import Scheme
from emoray.data.wording import counted, quoted
from emoray.errors import UserError
from emoray.storage.location import Location

_ID_FIRST = re.compile(r"(?P<id>-?\d+)(\s*[\t,;:=]\s*|\.?\s+)(?P<name>\S.*)")
_ID_LAST = re.compile(r"(?P<name>.*?\S)\s*[\t,;:=]\s*(?P<id>-?\d+)")


@dataclass(frozen=True)
class Naming:
    origin: str
    names: list[str]
    ids: list[str] | None = None
    """Each name's id, if the origin states them."""
    guessed: bool = False
    """Whether the file was only found beside the data."""
    descriptions: dict[str, str] = field(default_factory=dict)
    undivided: list[str] = field(default_factory=list)
    """The names with their descriptions, as they were written."""
    is_plainly_described: bool = False

    def __post_init__(self) -> None:
        if not any(map(key, self.names)):
            raise UserError(
                f"{self.origin} names no label. It must list label names, one on each line."
            )
        if len({key(name) for name in self.names} - {""}) < len(self.names):
            raise UserError(f"{self.origin} must list label names, each once, one on each line.")

    def as_used_in(self, cells: Iterable[str]) -> Naming:
        """`Billing: late fee` is one name if the data has it whole, or has only ids."""
        written = "\n".join(map(key, cells))
        pairs = zip(self.undivided, self.names, strict=False)
        has_whole = any(key(whole) in written for whole, name in pairs if whole != name)
        has_names = any(key(name) in written for name in self.names)
        if self.undivided and (has_whole or not (has_names or self.is_plainly_described)):
            return replace(self, names=self.undivided, descriptions={})
        return self

    def descriptions_of(self, labels: list[str]) -> dict[str, str]:
        by_key = {key(name): text for name, text in self.descriptions.items()}
        return {label: by_key[key(label)] for label in labels if key(label) in by_key}

    def by_id(self, used: Collection[str]) -> dict[str, str]:
        """Map ids to names, given the ids that the data uses."""
        if self.ids is not None:
            return dict(zip(self.ids, self.names, strict=True))
        count = len(self.names)
        numbers = {int(each) for each in used}
        starts = [start for start in (0, 1) if numbers <= set(range(start, start + count))]
        if len(starts) != 1:
            raise UserError(
                f"The label ids run from {min(numbers)} to {max(numbers)}, which does not tell "
                f"which of the {count} names in {self.origin} is whose. Put each name's id before "
                f"it, as in '{min(numbers)} {self.names[0]}'."
            )
        return {str(number): name for number, name in enumerate(self.names, starts[0])}


def name_labels(written: Scheme, naming: Naming) -> tuple[Scheme, list[str]]:
    """Put the listed names, in their order, in place of the labels that the data has."""
    used = {key(label): label for label in written.labels}
    names = {key(name) for name in naming.names}
    are_names = used.keys() <= names
    are_ids = not are_names and all(map(is_whole_number, used))
    if naming.guessed and not are_ids and not are_names:
        return written, []
    ids = naming.by_id(used) if are_ids or (naming.ids and names.isdisjoint(naming.ids)) else {}
    if lacking := [label for each, label in used.items() if each not in names and each not in ids]:
        raise UserError(f"{naming.origin} has no name for the labels {quoted(lacking)}. Add them.")
    taken = "names and descriptions" if naming.descriptions else "names"
    note = f"Took the {taken} of {counted(len(names), 'label')} from {naming.origin}"
    first = f": {next(iter(ids))} is {naming.names[0]!r}." if are_ids else "."
    return Scheme(written.task, naming.names, ids), [note + first]


def read_naming(location: Location, *, guessed: bool = False) -> Naming:
    if location.suffix in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{location.name} is a spreadsheet. Save the label names as CSV or text.")
    encoding = choose_encoding(location)
    if location.suffix == ".json":
        names, ids = _from_json(read_document(location, encoding), guessed)
    else:
        with open_text(location, encoding) as text:
            names, ids = _from_lines([line.strip() for line in text if line.strip()])
    lines, described, is_plain = divide(names, is_csv=location.suffix == ".csv" and ids is None)
    if len(described) < len(lines) or (ids and len(ids) != len(lines)):
        return Naming(location.name, names, ids, guessed)
    descriptions = {name: text for name, text in described.items() if text}
    return Naming(location.name, list(described), ids, guessed, descriptions, lines, is_plain)


def _from_json(document: Any, guessed: bool) -> tuple[list[str], list[str] | None]:
    if isinstance(document, list) and all(isinstance(name, str) for name in document):
        return document, None
    if isinstance(document, dict):
        if "id2label" in document:
            return _from_json(document["id2label"], guessed)
        pairs = [(as_text(left), as_text(right)) for left, right in document.items()]
        for ordered in (pairs, [(right, left) for left, right in pairs]):
            if all(is_whole_number(number) for number, _ in ordered):
                return _by_number(ordered)
        # A file that was only found could map anything to anything.
        if not guessed and all(
            isinstance(description, str | None) for description in document.values()
        ):
            return [f"{name}\t{description}" for name, description in pairs], None
    return [], None


def _from_lines(lines: list[str]) -> tuple[list[str], list[str] | None]:
    for pattern in (_ID_FIRST, _ID_LAST):
        found = [pattern.fullmatch(line) for line in lines]
        pairs = [(match["id"], match["name"].strip('"')) for match in found if match]
        # The first line may be a header.
        if len(pairs) > 1 and all(found[1:]) and len(dict(pairs)) == len(pairs):
            return _by_number(pairs)
    if len(lines) == 1:
        return [name.strip() for name in lines[0].split(",")], None
    return lines, None


def _by_number(pairs: list[tuple[str, str]]) -> tuple[list[str], list[str]]:
    pairs = sorted(pairs, key=lambda pair: float(pair[0]))
    return [name for _, name in pairs], [key(number) for number, _ in pairs]
