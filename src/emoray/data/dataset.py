"""Labelled texts, split and ready to train on."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from emoray.data.conventions import Conventions
from emoray.digests import digest
from emoray.tasks import Flags, Task

SPLIT_NAMES = ("train", "validation", "test")
ORIGIN = np.dtype([("file", object), ("line", np.int64)])


@dataclass(frozen=True)
class Split:
    texts: list[str]
    targets: Flags
    """[text, label]. A single-label row has exactly one flag set."""
    origins: np.ndarray | None = field(default=None, compare=False)
    """Each row's `ORIGIN`, if it was read from a file."""

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int] | np.ndarray) -> Split:
        numbers = np.asarray(rows, dtype=int)
        origins = None if self.origins is None else self.origins[numbers]
        return Split([self.texts[row] for row in rows], self.targets[numbers], origins)

    @staticmethod
    def joined(parts: Sequence[Split]) -> Split:
        origins = [part.origins for part in parts if part.origins is not None]
        return Split(
            [text for part in parts for text in part.texts],
            np.concatenate([part.targets for part in parts]),
            np.concatenate(origins) if len(origins) == len(parts) else None,
        )

    def fingerprint(self) -> str:
        return digest(json.dumps(self.texts), self.targets.tobytes())


@dataclass(frozen=True)
class Dataset:
    task: Task
    labels: list[str]
    """The one order of labels, used by every matrix."""
    train: Split
    validation: Split
    test: Split
    notes: list[str] = field(default_factory=list)
    """What the user should know about the reading: columns taken, rows skipped, rare labels."""
    conventions: Conventions = field(default_factory=Conventions)
    descriptions: dict[str, str] = field(default_factory=dict)
    """What some or all labels mean, in the user's words."""

    @property
    def is_labelled(self) -> bool:
        """If not, the training texts have no flag set, and only the labels' names say anything."""
        return bool(self.train.targets.any())

    @property
    def splits(self) -> dict[str, Split]:
        return {name: getattr(self, name) for name in SPLIT_NAMES}

    @property
    def is_cross_validated(self) -> bool:
        return not len(self.validation)

    @property
    def held_out(self) -> Split:
        """The rows that choices are made on. If they are the training rows, it is out of fold."""
        return self.train if self.is_cross_validated else self.validation

    def has_the_rows_of(self, other: Dataset) -> bool:
        """In whichever splits."""

        def rows(dataset: Dataset) -> Counter[tuple[str, bytes]]:
            splits = dataset.splits.values()
            return Counter(
                row for s in splits for row in zip(s.texts, map(bytes, s.targets), strict=True)
            )

        return (self.task.name, self.labels, rows(self)) == (
            other.task.name,
            other.labels,
            rows(other),
        )

    def fingerprint(self) -> str:
        splits = [split.fingerprint() for split in self.splits.values()]
        return digest(json.dumps([self.task.name, self.labels, splits]))
