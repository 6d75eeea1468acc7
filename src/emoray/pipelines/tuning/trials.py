"""A search's trials, as a run stores them for its report and to resume."""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import CurvePoint, RareLabels, TrialRecord
from emoray.pipelines.tuning.values import Values
from emoray.runs.cleanup import claim
from emoray.runs.folder import EXPERIMENT, RunFolder

TUNE = "tune"
"""The owner of the trials' work."""


class Trial(BaseModel):
    number: int
    values: Values
    key: str
    """Of its job."""
    is_compared: bool = False
    """It shows what a weighting does, and so is not stopped for trailing."""
    state: Literal["running", "finished", "stopped", "failed"] = "running"
    curve: list[CurvePoint] = []
    steps: int = 0
    score: float | None = None
    """Of the saved member if it finished, else the best on its curve."""
    rare: RareLabels | None = None
    seconds: float = 0.0
    """How long it took, if it finished."""
    error: str | None = None
    checkpoint: str | None = None
    """Where it resumes from, under the folder's checkpoints."""

    def add(self, point: CurvePoint) -> None:
        # A trial that resumes does its last steps again.
        self.curve = [*(old for old in self.curve if old.step < point.step), point]
        self.steps = point.step
        self.score = max(point.merit for point in self.curve)


class StoredSearch(BaseModel):
    key: str
    member: str
    full_steps: int
    metric: Metric = "macro-f1"
    trials: list[Trial] = []
    seconds: float = 0.0
    exhausted: bool = False
    """The space has no values left that were not tried."""
    saved_at: float = 0.0

    @property
    def winner(self) -> Trial | None:
        """Of equals, the earliest."""
        finished = [trial for trial in self.trials if trial.state == "finished"]
        return max(finished, key=lambda trial: trial.score or 0.0, default=None)

    def records(self) -> list[TrialRecord]:
        """Of the trials that have ended."""
        winner = self.winner
        return [
            TrialRecord(
                member=self.member,
                number=trial.number,
                values=trial.values,
                curve=trial.curve,
                steps=trial.steps,
                full_steps=self.full_steps,
                score=None if trial.state == "failed" else trial.score,
                metric=self.metric,
                rare=trial.rare,
                stopped_early=trial.state == "stopped",
                winner=trial is winner,
            )
            for trial in self.trials
            if trial.state != "running"
        ]

    def save(self, folder: RunFolder) -> None:
        self.saved_at = time.time()
        claim(folder, TUNE, [EXPERIMENT, *(trial.key for trial in self.trials)])
        folder.write(folder.tuning / f"{self.key}.json", self.model_dump_json())


def stored_searches(folder: RunFolder) -> list[StoredSearch]:
    """Oldest first."""
    searches = []
    for file in filter(Path.is_file, folder.tuning.glob("*.json")):
        # Any other file is the user's.
        with suppress(ValidationError):
            search = StoredSearch.model_validate_json(file.read_bytes())
            searches += [search] if search.key == file.stem else []
    return sorted(searches, key=lambda search: search.saved_at)


def stored_trials(folder: RunFolder, keys: Collection[str]) -> list[TrialRecord]:
    """The trials of the searches that the jobs with these keys won."""
    latest = {search.winner.key: search for search in stored_searches(folder) if search.winner}
    return [record for key in keys if key in latest for record in latest[key].records()]
