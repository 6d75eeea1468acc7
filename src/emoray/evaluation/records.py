"""What training, tuning and the baselines leave behind for the report."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from emoray.evaluation.metrics import Metric
from emoray.tasks import Floats


class Record(BaseModel):
    """A frozen value that is stored as JSON."""

    # A run that diverged has a loss of NaN, which must be read back as it was written.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class CurvePoint(Record):
    step: int
    epoch: float
    train_loss: float | None
    validation_loss: float
    validation_score: float
    """Macro F1."""
    trial_score: float | None = None
    """In a search, the run's metric with fitted thresholds."""

    @property
    def merit(self) -> float:
        return self.validation_score if self.trial_score is None else self.trial_score


class RareLabels(Record):
    """Means over these labels, on held-out rows."""

    labels: list[str]
    precision: float
    recall: float
    f1: float


class MemberRecord(Record):
    name: str
    kind: str
    """A name in `member_kinds.KINDS`."""
    base_model: str | None
    revision: str | None
    parameters: int
    trained_parameters: int
    train_seconds: float
    texts_per_second: float
    device: str
    precision: Literal["fp32", "int8"] = "fp32"
    """In which a CPU scores with it."""
    steps: int
    folds: int = 0
    """If it was cross-validated."""
    curve: list[CurvePoint]


class TrialRecord(Record):
    member: str
    number: int
    """Trial 0 has the preset's own values."""
    values: dict[str, float | str]
    curve: list[CurvePoint]
    steps: int
    full_steps: int
    """The steps that it would have taken to the end."""
    score: float | None
    """By `metric` on held-out rows, or None if the trial failed."""
    metric: Metric = "macro-f1"
    rare: RareLabels | None = None
    """If it ran to its end."""
    stopped_early: bool
    winner: bool


@dataclass(frozen=True)
class BaselineResult:
    """One language model's results, keyed by method: "zero-shot", "few-shot" or "lora"."""

    name: str
    base_model: str
    parameters: int | None = None
    lora: MemberRecord | None = None
    test_logits: dict[str, Floats] = field(default_factory=dict)
    validation_logits: dict[str, Floats] = field(default_factory=dict)
    texts_per_second: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    keys: list[str] = field(default_factory=list)
    """Of the jobs that gave these results."""
