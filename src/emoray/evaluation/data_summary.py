"""What the report says of the data itself, whatever was trained on it."""

from emoray.data.dataset import Dataset
from emoray.evaluation.duplicates import Duplicates, find_duplicates
from emoray.evaluation.labels import Correlation, label_correlation, label_counts
from emoray.evaluation.records import Record


class DataSummary(Record):
    rows: dict[str, int]
    notes: list[str]
    label_counts: dict[str, dict[str, int]]
    label_correlation: Correlation | None
    duplicates: Duplicates


def summarise_data(dataset: Dataset) -> DataSummary:
    return DataSummary(
        rows={name: len(split) for name, split in dataset.splits.items()},
        notes=dataset.notes,
        label_counts=label_counts(dataset),
        label_correlation=label_correlation(dataset),
        duplicates=find_duplicates(dataset),
    )
