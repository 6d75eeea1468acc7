"""The settings of the student."""

from pydantic import Field, PositiveFloat, PositiveInt

from emoray.config.settings import Settings


class DistillationSettings(Settings):
    model: str | None = Field(default=None, min_length=1)
    """A hub id or a folder. By default, the base model of the narrowest good encoder member."""
    layers: PositiveInt | None = None
    """By default 2, or 1 if the base model has no more."""
    epochs: PositiveInt = 2
    learning_rate: PositiveFloat | None = None
    max_texts: PositiveInt = 100_000
    """Of more training and unlabelled texts, the members score and the student learns a sample."""
