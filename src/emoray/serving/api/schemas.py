"""What the endpoint takes and gives."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from emoray.blank import is_blank
from emoray.model.predictions import Prediction
from emoray.serving.limits import Limits
from emoray.serving.settings import Accuracy

STRICT = ConfigDict(strict=True, extra="forbid")
EXAMPLE = "We got the flat!"


def text_type(limits: Limits) -> Any:
    bounds = Field(
        max_length=limits.max_characters,
        examples=[EXAMPLE],
        # Only for the spec, so that an empty text is refused like any other blank one.
        json_schema_extra={"minLength": 1},
    )
    return Annotated[str, bounds, AfterValidator(_has_content)]


def list_type(item: Any, most: int) -> Any:
    return Annotated[list[item], Field(min_length=1, max_length=most, fail_fast=True)]


def _has_content(text: str) -> str:
    if is_blank(text):
        raise ValueError("the text is blank")
    if "\0" in text:
        raise ValueError("the text holds a NUL character")
    return text


def classify_request(limits: Limits) -> Any:
    return create_model(
        "ClassifyRequest",
        __config__=STRICT | {"json_schema_extra": {"examples": [{"texts": [EXAMPLE]}]}},
        texts=(list_type(text_type(limits), limits.max_texts), ...),
        explain=(bool, Field(False, description="Add each member's scores, and the words.")),
        accuracy=(Accuracy | None, Field(None, description="Mark for review, to be this right.")),
        top_k=(int | None, Field(None, ge=1, description="Give only the highest scores.")),
    )


class ClassifyReply(BaseModel):
    model: str
    predictions: list[Prediction]
    warning: str | None = Field(None, description="Why all are marked for review, if they are.")


class ErrorReply(BaseModel):
    error: str


class Status(BaseModel):
    status: Literal["ok"] = "ok"
    model: str


class MemberInfo(BaseModel):
    name: str
    kind: str
    base_model: str | None
    parameters: int
    precision: str = Field(description="In which an x86 processor scores with it.")
    credibility: float | None = Field(description="Null for the student, or if not measured.")


class ModelInfo(BaseModel):
    model: str
    emoray_version: str
    task: Literal["single-label", "multi-label"]
    labels: list[str]
    thresholds: dict[str, float] | None = Field(description="Only a multi-label model has them.")
    accuracy: float | None = Field(description="For requests that ask for none.")
    can_mark_for_review: bool = Field(description="Whether a request may ask for an accuracy.")
    combiner: str
    members: list[MemberInfo]
    stages: list[list[str]] = Field(description="Who is asked before the full ensemble.")
    limits: Limits


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorReply} for status in statuses}


SCORING_ERRORS = errors(400, 401, 408, 413, 422, 503, 504)
