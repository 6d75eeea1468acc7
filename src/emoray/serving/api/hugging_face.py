"""`POST /predict`, for clients of text-embeddings-inference and Hugging Face's InferenceClient."""

from typing import Annotated, Any, Literal

import numpy as np
from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import (
    BaseModel,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    create_model,
    model_validator,
)
from starlette.exceptions import HTTPException

from emoray.model.model import Model
from emoray.serving.api.schemas import EXAMPLE, SCORING_ERRORS, STRICT, list_type, text_type
from emoray.serving.batching.scorer import Scorer
from emoray.serving.limits import Limits
from emoray.tasks import Floats


class Parameters(BaseModel):
    model_config = STRICT

    top_k: int | None = Field(default=None, ge=1)
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = None


class _Options(BaseModel):
    """As in text-embeddings-inference, other fields are ignored. No text is ever truncated."""

    model_config = STRICT | {"json_schema_extra": {"examples": [{"inputs": EXAMPLE}]}}

    raw_scores: bool = Field(default=False, description="Give logits in place of probabilities.")
    parameters: Parameters | None = Field(
        default=None, description="InferenceClient sends this, and so gets a list for each text."
    )

    @model_validator(mode="before")
    @classmethod
    def _free_unknown(cls, body: Any) -> Any:
        """In place, since FastAPI holds the parsed body, which can be 25 times its size."""
        for name in body.keys() - cls.model_fields.keys() if isinstance(body, dict) else ():
            del body[name]
        return body


class LabelScore(BaseModel):
    label: str
    score: float


def add_predict(api: FastAPI, model: Model, scorer: Scorer, limits: Limits) -> None:
    request_type = _predict_request(limits)
    labels, task = model.labels, model.task
    own_function = "sigmoid" if task.independent_labels else "softmax"

    async def predict(body: request_type) -> Response:  # type: ignore[valid-type]
        """Every label's score, the highest first."""
        request: Any = body
        parameters = request.parameters or Parameters()
        if parameters.function_to_apply not in (None, "none", own_function):
            raise HTTPException(422, f"This model is {task.name}: it applies {own_function}.")
        shape, inputs = _shape(request.inputs), request.inputs
        sequences = {"<text>": [[inputs]], "<list>": [inputs], "<batch>": inputs}[shape]
        predictions = await scorer.classify([text for (text,) in sequences])
        scores: Floats = np.array(
            [list(prediction["scores"].values()) for prediction in predictions]
        )
        if request.raw_scores or parameters.function_to_apply == "none":
            scores = task.to_logits(scores)
        best = np.argsort(-scores, kind="stable")[:, : parameters.top_k].tolist()
        ranked = [
            [{"label": labels[index], "score": row[index]} for index in order]
            for row, order in zip(scores.tolist(), best, strict=True)
        ]
        is_nested = shape == "<batch>" or request.parameters is not None
        return JSONResponse(ranked if is_nested else ranked[0])

    reply = list[LabelScore] | list[list[LabelScore]]
    api.post("/predict", response_model=reply, responses=SCORING_ERRORS)(predict)
    # InferenceClient posts to the URL as it is given.
    api.post("/", include_in_schema=False)(predict)


def _predict_request(limits: Limits) -> Any:
    text = text_type(limits)
    sequence: Any = Annotated[list_type(text, 1), BeforeValidator(_no_pair)]
    shapes: Any = (
        Annotated[text, Tag("<text>")]
        | Annotated[sequence, Tag("<list>")]
        | Annotated[list_type(sequence, limits.max_texts), Tag("<batch>")]
    )
    inputs: Any = Annotated[shapes, Discriminator(_shape)]
    return create_model("PredictRequest", __base__=_Options, inputs=(inputs, ...))


def _shape(inputs: Any) -> str:
    if not isinstance(inputs, list):
        return "<text>"
    return "<batch>" if inputs and isinstance(inputs[0], list) else "<list>"


def _no_pair(sequence: Any) -> Any:
    if isinstance(sequence, list) and len(sequence) > 1:
        raise ValueError(
            "in this API, strings in one list are a pair, and the model reads single texts. "
            'For several texts, send [["a"], ["b"]]'
        )
    return sequence
