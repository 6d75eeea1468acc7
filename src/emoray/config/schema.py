"""The settings of a run and of each of its members."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from emoray.config.language_models import BaselineSettings, LoraSettings, PromptSettings
from emoray.config.settings import Fraction, NonNegative, Settings
from emoray.config.tuning import TuningSettings
from emoray.ensemble.combiners import COMBINER_NAMES
from emoray.evaluation.metrics import Metric
from emoray.member_kinds import DEFAULT_KIND, KINDS


class DistillationSettings(Settings):
    model: str | None = Field(default=None, min_length=1)
    """A hub id or a folder. By default, the base model of the narrowest good encoder member."""
    layers: PositiveInt | None = None
    """By default 2, or 1 if the base model has no more."""
    epochs: PositiveInt = 2
    learning_rate: PositiveFloat | None = None
    max_texts: PositiveInt = 100_000
    """Of more training and unlabelled texts, the members score and the student learns a sample."""


type Precision = Literal["auto", "fp32", "bf16", "fp16"]
MemberName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")]
"""Safe as the name of a folder."""


class Resources(Settings):
    """Where a member trains. Changing these retrains nothing."""

    workers: PositiveInt = 1
    cpus: PositiveInt | None = None
    """For each worker. By default the members share out the machine."""
    gpus: NonNegative | None = None
    """For each worker: none, a fraction or one. By default one, where there are any."""
    checkpoint_seconds: NonNegative = 300


class Recipe(Resources):
    """How a member trains."""

    epochs: PositiveInt = 2
    min_steps: PositiveInt | None = None
    """Small data gets more epochs, to reach this."""
    max_steps: PositiveInt | None = None
    """Large data gets fewer epochs, though never less than one, to keep under this."""
    batch_size: PositiveInt = 32
    """Texts for each step, over all workers."""
    micro_batch_size: PositiveInt | None = None
    """Texts, or windows of long texts, that a worker holds at once."""
    learning_rate: PositiveFloat | None = None
    """By default it falls with the model's width and depth."""
    warmup: NonNegative = 0.08
    """A share of all steps if below 1, else a number of steps."""
    weight_decay: NonNegative = 0.01
    max_grad_norm: PositiveFloat = 1.0
    max_length: int = Field(128, ge=4)
    class_weight_power: NonNegative = 0.5
    positive_weight_power: NonNegative = 0.0
    """Takes the place of `class_weight_power` in multi-label tasks."""
    effective_number_beta: Fraction = 0.0
    focal_gamma: NonNegative = 0.0
    dropout: Fraction | None = None
    """By default, the base model's own."""
    freeze_embeddings: bool = False
    layers: PositiveInt | None = None
    """Keep only the first layers of the base model."""
    head: Literal["random", "probe"] = "random"
    """An encoder's: the stock one on the first token, or a fitted probe on the tokens' mean."""
    prefix: str | None = None
    """Goes before each text. By default none, but for e5's own under a probe."""
    cv_folds: int = Field(3, ge=2, le=20)
    """Where the run cross-validates."""
    evaluations_per_epoch: NonNegativeInt = 1
    """With 0, there is one at the end."""
    keep_best: Literal["macro-f1", "loss", "last"] = "loss"
    patience: PositiveInt | None = 3
    """Stop after this many epochs with no new best."""
    precision: Precision = "auto"
    lora: LoraSettings = LoraSettings()


class MemberConfig(Recipe):
    name: MemberName
    model: str = Field(min_length=1)
    """A hub id, a folder, or the name of a kind that has no base model, such as "linear"."""
    kind: str = DEFAULT_KIND
    revision: str | None = None
    prompt: PromptSettings = PromptSettings()

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise PydanticCustomError("kind", "Choose from {kinds}", {"kinds": ", ".join(KINDS)})
        return kind


class RunConfig(Settings):
    members: tuple[MemberConfig, ...] = Field(min_length=1)
    combiner: Literal[*COMBINER_NAMES] = "auto"  # type: ignore[valid-type]
    metric: Metric = "macro-f1"
    folds: int | None = Field(None, ge=2, le=20)
    cross_validate_below: NonNegativeInt = 0
    """With fewer training rows, none are held out."""
    seed: int = Field(0, ge=0, lt=2**32)
    all_subsets: bool = False
    student: bool | Literal["auto"] = False
    """With "auto", one is trained only if a cascade could use it."""
    distillation: DistillationSettings = DistillationSettings()
    max_loss: float = Field(0.3, ge=0, le=100)
    """The points of `metric`, and of micro F1, that the cascade may give up. With 0, no cascade."""
    baselines: BaselineSettings = BaselineSettings()
    tuning: TuningSettings = TuningSettings()
    plan: tuple[str, ...] = ()
    """Why these members, if emoray chose them. It is only shown."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [member.name.lower() for member in self.members]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two members are named {min(repeated)}; give each its own name")
        return self
