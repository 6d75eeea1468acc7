"""Which files of a folder are its splits, and which one names its labels."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from emoray.data.formats.files import open_table
from emoray.data.formats.line_files import read_line_files
from emoray.data.formats.table import Table
from emoray.data.names import is_data_file, names_label, split_named, words
from emoray.data.options import ReadOptions
from emoray.data.wording import listed
from emoray.errors import UserError
from emoray.storage import objects
from emoray.storage.layout import LOGS_FOLDER, MARK_FILE, REPLACED_ENTRIES
from emoray.storage.location import Location

_SHARD = re.compile(r"\d+-of-\d+|part[-_]?\d[\w-]*|\b\d{4,}(?=\.parquet)")


class Folder:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._by_split: dict[str | None, list[str]] = defaultdict(list)
        self._names_files: list[str] = []
        for path in _without_runs(sorted(objects.listing(location))):
            if not is_data_file(path):
                continue
            split = next(filter(None, map(split_named, reversed(path.split("/")))), None)
            if split is None and _names_labels(path):
                self._names_files.append(path)
            else:
                self._by_split[split].append(path)
        unnamed = self._by_split.pop(None, [])
        if not self._by_split and not unnamed:
            unnamed, self._names_files = self._names_files, []
        if not self._by_split and not unnamed:
            raise UserError(f"{location.name} holds no CSV, xlsx, JSON or Parquet file.")
        if not self._by_split and len(unnamed) > 1:
            # Among files named after their labels, `off_topic.txt` is one more.
            unnamed += [path for path in self._names_files if not _lists_labels(path)]
            self._names_files = list(filter(_lists_labels, self._names_files))
        if not self._by_split:
            self._by_split["train"], unnamed = unnamed, []
        self._unnamed = unnamed

    @property
    def splits(self) -> list[str]:
        return [split for split in self._by_split if split]

    @property
    def names_file(self) -> Location | None:
        return self._location.child(self._names_files[0]) if len(self._names_files) == 1 else None

    def tables(self, split: str, options: ReadOptions, *, labelled: bool) -> list[Table]:
        """Open the one file of a split, or its shards, or the files that make one table."""
        paths = self._chosen(split)
        files = [self._location.child(path) for path in paths]
        if len({_SHARD.sub("", path) for path in paths}) == 1:
            tables = [open_table(file, options, labelled=labelled) for file in files]
        elif table := read_line_files(files, options):
            tables = [table]
        else:
            raise UserError(
                f"{self._location.name} has several files that could be the {split} split: "
                f"{listed(paths)}. Name the files to train on, and any others with "
                "--validation and --test."
            )
        tables[0].notes.extend(self._notes())
        return tables

    def _notes(self) -> list[str]:
        """Say which files are the splits, if there are others."""
        chosen = {path for split in self.splits for path in self._chosen(split)}
        left = set(self._unnamed).union(*self._by_split.values()) - chosen
        if not left:
            return []
        return [
            f"In {self._location.name}, took the splits from {listed(sorted(chosen))}, "
            f"and left {listed(sorted(left))}."
        ]

    def _chosen(self, split: str) -> list[str]:
        paths = self._by_split[split]
        depth = min(path.count("/") for path in paths)
        paths = [path for path in paths if path.count("/") == depth]
        # Shared tasks publish a test file without labels, and later a gold one.
        return [path for path in paths if split != "train" and "gold" in words(path)] or paths


def _without_runs(paths: list[str]) -> list[str]:
    """Leave out what emoray wrote, when --out is this folder or inside it."""
    marks = [path for path in paths if path.endswith(f"/{MARK_FILE}")]
    runs = tuple(mark.removesuffix(MARK_FILE) for mark in marks)
    if MARK_FILE in paths:
        written = {*REPLACED_ENTRIES, LOGS_FOLDER}
        paths = [path for path in paths if path.partition("/")[0] not in written]
    return [path for path in paths if not path.startswith(runs)]


def _names_labels(path: str) -> bool:
    file = PurePosixPath(path.lower())
    stem = words(file.stem)
    about_labels = any(names_label(word) or word in ("names", "mapping") for word in stem)
    return about_labels and file.suffix in (".txt", ".json")


def _lists_labels(path: str) -> bool:
    """Whether a file can only be a list of labels, as `labels.txt` and `class_names.txt` are."""
    last = words(PurePosixPath(path).stem)[-1]
    return not path.endswith(".txt") or last.endswith("s") or last in ("mapping", "map", "list")
