"""The settings of LoRA members and of the LLM baselines."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from emoray.config.settings import Fraction, Settings

PAPER_MODELS = (
    "Qwen/Qwen1.5-1.8B",
    "microsoft/phi-2",
    "openlm-research/open_llama_3b_v2",
    "tiiuae/falcon-7b",
    "mistralai/Mistral-7B-v0.1",
)

LORA_RECIPE: dict[str, Any] = {
    "epochs": 3,
    "min_steps": 150,
    "evaluations_per_epoch": 2,
    "positive_weight_power": 0.25,
}
"""Takes the place of a preset's `training`, which is meant for small encoders."""


class LoraResources(Settings):
    """How a model is made to fit. Changing these retrains nothing. None means: as needed."""

    zero_stage: Literal[2, 3] | None = None
    offload: bool | None = None
    """Keep the optimizer, and in stage 3 the weights too, in the host's memory."""
    gradient_checkpointing: bool | None = None


class LoraSettings(LoraResources):
    rank: PositiveInt = 8
    alpha: PositiveFloat = 16
    dropout: Fraction = 0.1
    targets: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The names of the layers that get an adapter. By default, every linear one."""


class PromptSettings(Settings):
    shots: NonNegativeInt = 0
    """Training examples in each few-shot prompt, over all labels."""
    examples: Literal["random", "nearest"] = "random"
    instruction: str | None = None
    """The prompt's first line. The labels follow it."""
    label_words: dict[Annotated[str, Field(coerce_numbers_to_str=True)], str] = Field(
        default_factory=dict
    )
    """What to call a label whose name would tell a language model nothing."""


class BaselineSettings(PromptSettings):
    models: tuple[str | dict[str, Any], ...] = Field(default=PAPER_MODELS, min_length=1)
    """Each is a hub id, a folder, or a member's settings."""
    training: dict[str, Any] = Field(default_factory=dict)
    """A member's settings, for every LoRA baseline."""
    zero_shot: bool = True
    lora: bool = True
