"""The baselines' results, as a run stores them for its report."""

from emoray.data.dataset import Dataset
from emoray.evaluation.records import BaselineResult
from emoray.runs.folder import RunFolder


def stored_baselines(folder: RunFolder, dataset: Dataset) -> list[BaselineResult]:
    """Those that ran on this very data set."""
    return []
