"""The routes, the key that guards them, and their one shape of error."""

import hmac
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from emoray import __version__
from emoray.model.predictions import Prediction
from emoray.serving.schemas import MOST_BODY_BYTES, ClassifyReply, ClassifyRequest, ErrorReply

Classify = Callable[[list[str], bool], Awaitable[list[Prediction]]]
"""From texts, and whether to explain, to predictions."""

_HEALTH_PATH = "/health"


class Unavailable(HTTPException):
    def __init__(self, reason: str) -> None:
        super().__init__(503, reason, {"Retry-After": "1"})


def build_api(model_id: str, classify: Classify, api_key: str | None) -> FastAPI:
    # The interactive pages are off, because they load scripts from other hosts.
    api = FastAPI(title="emoray", version=__version__, docs_url=None, redoc_url=None)
    api.add_middleware(_Guard, api_key=api_key)
    errors: dict[int | str, dict[str, Any]] = {
        status: {"model": ErrorReply} for status in (401, 413, 422, 503)
    }

    @api.get(_HEALTH_PATH)
    async def health() -> dict[str, str]:
        return {"status": "ok", "model": model_id}

    @api.post("/v1/classify", response_model=ClassifyReply, responses=errors)
    async def classify_texts(request: ClassifyRequest) -> JSONResponse:
        predictions = await classify(request.texts, request.explain)
        return JSONResponse({"model": model_id, "predictions": predictions})

    @api.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> JSONResponse:
        return _error(error.status_code, error.detail, error.headers)

    @api.exception_handler(RequestValidationError)
    async def refuse_body(request: Request, error: RequestValidationError) -> JSONResponse:
        return _error(422, _explain(error.errors()[0]))

    return api


def _explain(problem: Mapping[str, Any]) -> str:
    """Say what is wrong and where, without repeating what was sent."""
    place = problem["loc"][1:]
    if not place or place[0] not in ClassifyRequest.model_fields:
        return (
            'Send {"texts": ["..."], "explain": false}, with no other field, '
            "as Content-Type: application/json."
        )
    name = place[0] + "".join(f"[{index}]" for index in place[1:])
    return f"{name}: {problem['msg'].removeprefix('Value error, ')}."


def _error(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


class _Guard:
    """Checks the key before the body is read, and stops a body that grows too large."""

    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app, self._api_key = app, api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._may_enter(scope):
            message = "Send the key as Authorization: Bearer <key>."
            await _error(401, message, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            return
        received = 0

        async def limited() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MOST_BODY_BYTES:
                raise HTTPException(413, f"The body is over {MOST_BODY_BYTES:,} bytes.")
            return message

        await self._app(scope, limited, send)

    def _may_enter(self, scope: Scope) -> bool:
        if not self._api_key or scope["path"] == _HEALTH_PATH:
            return True
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        matches = hmac.compare_digest(key.strip().encode("latin-1"), self._api_key.encode())
        return scheme.lower() == "bearer" and matches
