"""What reading labels gives, whichever way they are written."""

from dataclasses import dataclass, field

import numpy as np

from emoray.data.cells import key
from emoray.tasks import Flags, Task

MOST_LABELS = 5000
NO_LABEL = "no label"


@dataclass(frozen=True)
class Scheme:
    """The labels that every split is read against."""

    task: Task
    labels: list[str]
    ids: dict[str, str] = field(default_factory=dict)
    """The label that each id in the data stands for."""
    blank_means_none: bool = False
    """Whether a row left blank is an example of no label, rather than one not yet labelled."""
    descriptions: dict[str, str] = field(default_factory=dict)

    def positions(self, *, by_id: bool = True) -> dict[str, int]:
        """Each label's place in the order, by the key of its name or id."""
        by_name = {key(label): at for at, label in enumerate(self.labels)}
        ids = {id_: key(name) for id_, name in self.ids.items() if by_id and key(name) in by_name}
        return by_name | {id_: by_name[name] for id_, name in ids.items()}


@dataclass(frozen=True)
class Targets:
    flags: Flags
    faults: dict[str, Flags]
    """For each reason, the rows whose labels cannot be used."""
    unknown: list[str]
    """Labels that are not in the scheme."""
    has_unknown: Flags
    unlabelled: bool
    """Whether no row has been labelled at all."""


def factorize[T](cells: list[T]) -> tuple[list[T], np.ndarray]:
    """Give the distinct cells and each row's position among them, so each is parsed once."""
    distinct = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return list(distinct), np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))
