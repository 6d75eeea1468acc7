"""A search's trials, as a run stores them for its report."""

from collections.abc import Collection

from emoray.evaluation.records import TrialRecord
from emoray.runs.folder import RunFolder


def stored_trials(folder: RunFolder, keys: Collection[str]) -> list[TrialRecord]:
    """The trials of the searches that the jobs with these keys won."""
    return []
