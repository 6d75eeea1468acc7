"""Two models' answers on the same labelled texts: which is better, for which labels, and where."""

from itertools import compress
from typing import Literal

import numpy as np

from emoray.data.dataset import Split
from emoray.evaluation.bootstrap import Bootstrap, PairedTest
from emoray.evaluation.metrics import METRICS, Metric
from emoray.evaluation.records import Record
from emoray.tasks import Flags


class Contestant(Record):
    path: str
    id: str
    texts_per_second: float
    rows_learnt: int | None
    """Of the compared ones. None if only its model folder is at hand."""


class Gap(PairedTest):
    """Above zero, B is the better one."""

    a: float
    b: float


class LabelGap(Gap):
    """In F1."""

    label: str
    support: int


class Change(Record):
    text: str
    line: int | None
    given: list[str]
    a: list[str]
    b: list[str]
    right: Literal["a", "b", "neither"]


class Comparison(Record):
    rows: int
    a: Contestant
    b: Contestant
    scores: dict[Metric, Gap]
    per_label: list[LabelGap]
    changed: list[Change]


def compare(
    labels: list[str], split: Split, models: tuple[Contestant, Contestant], a: Flags, b: Flags
) -> Comparison:
    """`a` and `b` are the two models' decisions."""
    bootstrap, targets = Bootstrap(split.targets, seed=0), split.targets
    first, second = bootstrap.score(a), bootstrap.score(b)

    def change(row: np.intp) -> Change:
        given, by_a, by_b = (list(compress(labels, flags[row])) for flags in (targets, a, b))
        return Change(
            text=split.texts[row],
            line=None if split.origins is None else int(split.origins["line"][row]),
            given=given,
            a=by_a,
            b=by_b,
            right="a" if by_a == given else "b" if by_b == given else "neither",
        )

    return Comparison(
        rows=len(split),
        a=models[0],
        b=models[1],
        scores={
            metric: Gap(
                a=first.values[metric],
                b=second.values[metric],
                **dict(second.against(first, metric)),
            )
            for metric in METRICS
        },
        per_label=[
            LabelGap(label=label, support=support, a=before, b=after, **dict(test))
            for label, support, (before, after, test) in zip(
                labels, targets.sum(axis=0), bootstrap.label_gaps(a, b), strict=True
            )
        ],
        changed=list(map(change, np.flatnonzero((a != b).any(axis=1)))),
    )
