"""What the report says of the data itself: its labels, and texts that repeat, conflict or leak."""

from collections import defaultdict
from itertools import combinations, compress

from emoray.data.dataset import SPLIT_NAMES, Dataset
from emoray.data.repeats import Places, conflicting, find_repeats, overlap
from emoray.evaluation.labels import Correlation, label_correlation
from emoray.evaluation.records import Record
from emoray.evaluation.wording import excerpt

MOST_EXAMPLES = 10


class Labelling(Record):
    labels: list[str]
    splits: list[str]


class Conflict(Record):
    text: str
    labellings: list[Labelling]


class Overlap(Record):
    split: str
    also_in: str
    rows: int
    """The rows of `split` whose text is also in the other one."""
    examples: list[str]


class Duplicates(Record):
    conflicting_texts: int
    conflicts: list[Conflict]
    """The first few of them."""
    overlaps: list[Overlap]


def find_duplicates(dataset: Dataset) -> Duplicates:
    repeats, overlaps = find_repeats(dataset.splits), []
    for earlier, later in combinations(SPLIT_NAMES, 2):
        shared, rows = overlap(repeats, later, earlier)
        if rows:
            examples = [_quote(dataset, places) for places in shared[:MOST_EXAMPLES]]
            overlaps.append(Overlap(split=later, also_in=earlier, rows=rows, examples=examples))
    conflicts = conflicting(dataset.splits, repeats)
    return Duplicates(
        conflicting_texts=len(conflicts),
        conflicts=[_conflict(dataset, places) for places in conflicts[:MOST_EXAMPLES]],
        overlaps=overlaps,
    )


def _conflict(dataset: Dataset, places: Places) -> Conflict:
    splits_by_labels: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, row in places:
        labels = tuple(compress(dataset.labels, dataset.splits[name].targets[row]))
        splits_by_labels[labels].append(name)
    labellings = [
        Labelling(labels=list(labels), splits=list(dict.fromkeys(splits)))
        for labels, splits in splits_by_labels.items()
    ]
    return Conflict(text=_quote(dataset, places), labellings=labellings[:MOST_EXAMPLES])


def _quote(dataset: Dataset, places: Places) -> str:
    name, row = places[0]
    return excerpt(dataset.splits[name].texts[row])


class DataSummary(Record):
    files: list[str]
    """Their names, without their folders."""
    rows: dict[str, int]
    notes: list[str]
    label_counts: dict[str, dict[str, int]]
    """The number of texts with each label, by split."""
    label_correlation: Correlation | None
    duplicates: Duplicates


def summarise_data(dataset: Dataset) -> DataSummary:
    origins = [split.origins for split in dataset.splits.values() if split.origins is not None]
    files = dict.fromkeys(file for own in origins for file in own["file"])
    return DataSummary(
        files=[file.rstrip("/").rpartition("/")[2] for file in files],
        rows={name: len(split) for name, split in dataset.splits.items()},
        notes=dataset.notes,
        label_counts={
            name: dict(zip(dataset.labels, split.targets.sum(axis=0).tolist(), strict=True))
            for name, split in dataset.splits.items()
        },
        label_correlation=label_correlation(dataset),
        duplicates=find_duplicates(dataset),
    )
