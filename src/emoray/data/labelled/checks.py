"""What stops a data set from being trained on, and what its user should know first."""

import difflib
from itertools import compress

import numpy as np

from emoray.data.cells import key
from emoray.data.dataset import Split
from emoray.data.labels.scheme import Scheme
from emoray.data.repeats import Places, overlap
from emoray.data.splits import copy_groups
from emoray.data.wording import counted, quoted
from emoray.errors import UserError

_MOST_LABELS_COMPARED = 300
_FEWEST_TEXTS_TO_CROSS_VALIDATE = 5


def refuse_untrainable(scheme: Scheme, train: Split) -> None:
    used = [scheme.labels[at] for at in np.flatnonzero(train.targets.any(axis=0))]
    if not used:
        raise UserError("No training row has a label. Check the label columns.")
    if (train.targets == train.targets[0]).all():
        found = "only one label" if len(used) == 1 else "the same labels in every row"
        raise UserError(
            f"The training data has {found}, {quoted(used)}, so there is nothing to tell apart. "
            "Add texts with other labels, or choose another column with --label-column."
        )


def refuse_too_few(train: Split) -> None:
    if (distinct := copy_groups(train.texts).max() + 1) < _FEWEST_TEXTS_TO_CROSS_VALIDATE:
        raise UserError(
            f"{distinct} distinct texts are too few to learn from and to score on. "
            "Add more texts for each label."
        )


def label_notes(scheme: Scheme, splits: dict[str, Split]) -> list[str]:
    """Name the labels that cannot be learned or scored, and the ones that look mistyped."""
    notes = []
    labels = np.array(scheme.labels, dtype=object)
    first, *others = splits
    trained = splits[first].targets.any(axis=0)
    if not trained.all():
        notes.append(
            f"The {first} split lacks {quoted(labels[~trained])}, which cannot be learned."
        )
    for name in others:
        absent = trained & ~splits[name].targets.any(axis=0)
        if len(splits[name]) and absent.any():
            notes.append(
                f"The {name} split lacks {quoted(labels[absent])}, which cannot be evaluated there."
            )
    counts = np.sum([split.targets.sum(axis=0) for split in splits.values()], axis=0)
    if (counts == 1).any():
        notes.append(f"Labels with only one row: {quoted(labels[counts == 1])}.")
    return notes + _misspelling_notes(scheme, counts)


def _misspelling_notes(scheme: Scheme, counts: np.ndarray) -> list[str]:
    if len(scheme.labels) > _MOST_LABELS_COMPARED or scheme.ids:
        return []
    notes = []
    for label, count in zip(scheme.labels, counts, strict=True):
        if not 0 < count <= max(1, counts.sum() / 200):
            continue
        commoner = {key(other): other for other in compress(scheme.labels, counts >= 2 * count)}
        for match in difflib.get_close_matches(key(label), commoner, n=1, cutoff=0.8):
            notes.append(
                f"{quoted([label])} ({counted(count, 'row')}) is kept as a label of its own, "
                f"but may be a misspelling of {quoted([commoner[match]])}."
            )
    return notes


def overlap_notes(splits: dict[str, Split], repeats: list[Places]) -> list[str]:
    """Count the held-out texts that are also trained on, which flatter the scores."""
    return [
        f"The train split holds copies of {counted(rows, f'{name} text')}."
        for name in splits
        if name != "train" and (rows := overlap(repeats, name, "train")[1])
    ]
