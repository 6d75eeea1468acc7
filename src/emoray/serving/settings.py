"""What to serve and how: the `args` of a Serve config."""

import os
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from emoray.errors import UserError
from emoray.model.question import Question
from emoray.serving.hosts import checked_host
from emoray.serving.limits import Limits

API_KEY_VARIABLE = "EMORAY_API_KEY"


def _as_a_question_takes_it(accuracy: float) -> float:
    try:
        Question(accuracy=accuracy)
    except UserError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return accuracy


Accuracy = Annotated[
    float,
    AfterValidator(_as_a_question_takes_it),
    Field(json_schema_extra={"exclusiveMinimum": 0, "exclusiveMaximum": 1}),
]


class Autoscaling(BaseModel):
    """For each deployment, under the names that Ray Serve has for them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int = Field(default=4, ge=1)
    upscale_delay_s: float = Field(default=10, ge=0)
    downscale_delay_s: float = Field(default=300, ge=0)
    look_back_period_s: float = Field(default=30, gt=10)

    @model_validator(mode="after")
    def _in_order(self) -> Autoscaling:
        if self.min_replicas > self.max_replicas:
            raise ValueError(f"min_replicas is above max_replicas, which is {self.max_replicas}")
        return self


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    model: str
    """A run's folder or a model folder, as a path, a URI or a hub id with any `@revision`."""
    revision: str = ""
    """Serve deploys only a config that has changed, so change this after `model`'s files have."""
    full: bool = False
    precision: Literal["auto", "fp32"] = "auto"
    accuracy: Accuracy | None = None
    """For the requests that do not ask for one."""
    open: bool = False
    """Allows serving other machines with no key."""
    allowed_hosts: list[Annotated[str, AfterValidator(checked_host)]] = []
    """Names that requests may be addressed to, besides localhost and IP addresses."""
    limits: Limits = Limits()
    cpus: float | None = Field(default=None, ge=0)
    gpus: float | None = Field(default=None, ge=0, le=1)
    autoscaling: Autoscaling = Autoscaling()


def api_key() -> str | None:
    """From the environment alone, since Ray shows a config to whoever asks for it."""
    # A secret that was made from a file often ends in a newline, which no header can carry.
    return os.environ.get(API_KEY_VARIABLE, "").strip() or None
