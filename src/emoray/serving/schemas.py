"""What the endpoint takes and gives."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from emoray.model.predictions import Prediction

MOST_BODY_BYTES = 10_000_000
MOST_TEXTS = 2_000
MOST_CHARACTERS = 100_000


def _has_content(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is blank")
    if "\0" in text:
        raise ValueError("the text holds a NUL character")
    return text


Text = Annotated[str, Field(max_length=MOST_CHARACTERS), AfterValidator(_has_content)]


class ClassifyRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    texts: list[Text] = Field(min_length=1, max_length=MOST_TEXTS)
    explain: bool = False


class ClassifyReply(BaseModel):
    model: str
    predictions: list[Prediction]


class ErrorReply(BaseModel):
    error: str
