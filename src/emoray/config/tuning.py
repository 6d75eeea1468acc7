"""The settings of a search."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from emoray.config.settings import Settings

Weighting = Literal["none", "inverse-frequency", "effective-number", "focal"]
_Share = Annotated[float, Field(gt=0, lt=1)]
_DEFAULT_TRIALS = 12


class Budget(Settings):
    """How much to search. Changing these continues a search; changing others starts a new one."""

    trials: PositiveInt | None = None
    """For each member. By default 12, unless `minutes` is set."""
    minutes: PositiveFloat | None = None
    """For the whole search."""
    concurrent_trials: PositiveInt = 4
    """For each member. Trials that run at once cannot learn from each other."""

    @property
    def most_trials(self) -> int | None:
        return self.trials or (None if self.minutes else _DEFAULT_TRIALS)

    @property
    def trials_at_once(self) -> int:
        return min(self.concurrent_trials, self.most_trials or self.concurrent_trials)


class TuningSettings(Budget):
    learning_rate_spread: float | None = Field(default=None, ge=1)
    """Search from each member's own rate divided by this, to that rate times this."""
    learning_rate_range: tuple[PositiveFloat, PositiveFloat] | None = None
    """The lowest and highest rate for every member, in place of the spread."""
    weightings: tuple[Weighting, ...] = Field(default=get_args(Weighting), min_length=1)
    powers: tuple[PositiveFloat, ...] = Field(default=(0.25, 0.5, 0.75, 1.0), min_length=1)
    betas: tuple[_Share, ...] = Field(default=(0.99, 0.999, 0.9999), min_length=1)
    gammas: tuple[PositiveFloat, ...] = Field(default=(1.0, 2.0), min_length=1)
    rungs: tuple[_Share, ...] = (0.25, 0.5)
    """The shares of its steps after which a trial may be stopped."""
    reduction_factor: float = Field(default=2.0, gt=1)
    """A trial passes a rung if it is within noise of the best 1 / this of those that reached it."""

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.learning_rate_range and self.learning_rate_range[0] > self.learning_rate_range[1]:
            raise ValueError("in `learning_rate_range`, put the lowest rate first")
        return self
