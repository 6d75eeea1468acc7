"""Which labels a model mixes up, and the texts on which it is surest and wrong."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from emoray.data.dataset import Split
from emoray.evaluation.labels import commonest
from emoray.evaluation.records import Record
from emoray.evaluation.wording import excerpt
from emoray.tasks import Flags, Floats

MOST_MISTAKES = 20


class Confusion(Record):
    """Rows are true labels and columns are predicted ones."""

    labels: list[str]
    counts: list[list[int]]
    """Hits are on the diagonal. Elsewhere, the row's label was missed and the column's given."""
    only_missed: list[int]
    """For each label, the texts where it was missed and no wrong label was given."""
    only_added: list[int]
    """For each label, the texts where it was wrongly given and no label was missed."""


class Mistake(Record):
    text: str
    expected: list[str]
    predicted: list[str]
    confidence: float


def confusion(labels: Sequence[str], targets: Flags, decisions: Flags) -> Confusion:
    """The usual confusion matrix, which also holds for texts with several labels or none."""
    shown = commonest(targets != decisions)
    missed, added = targets & ~decisions, decisions & ~targets
    swaps = count_swaps(targets[:, shown], decisions[:, shown])
    hits = (targets & decisions).sum(axis=0)[shown]
    return Confusion(
        labels=[labels[column] for column in shown],
        counts=(swaps + np.diag(hits)).tolist(),
        only_missed=missed[~added.any(axis=1)].sum(axis=0)[shown].tolist(),
        only_added=added[~missed.any(axis=1)].sum(axis=0)[shown].tolist(),
    )


def count_swaps(targets: Flags, decisions: Flags) -> Floats:
    """[label, label]: the texts that miss the row's label, and wrongly get the column's."""
    missed, added = targets & ~decisions, decisions & ~targets
    return missed.T.astype(np.float64) @ added.astype(np.float64)


def confident_mistakes(
    labels: Sequence[str], split: Split, probabilities: Floats, decisions: Flags
) -> list[Mistake]:
    """The texts that were given a wrong label with the highest probability.

    A missed label does not count, since a rare label's probability is near 0 for almost any text.
    """
    added = decisions & ~split.targets
    rows = np.flatnonzero(added.any(axis=1))
    confidence = (probabilities * added).max(axis=1)
    return [
        Mistake(
            text=excerpt(split.texts[row]),
            expected=list(compress(labels, split.targets[row])),
            predicted=list(compress(labels, decisions[row])),
            confidence=confidence[row],
        )
        for row in rows[np.argsort(-confidence[rows], kind="stable")[:MOST_MISTAKES]]
    ]
