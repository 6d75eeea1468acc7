"""The one shape of error. It says what is wrong and where, and never repeats what was sent."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from emoray.serving.failures import Unavailable

RETRY_SOON = {"Retry-After": "1"}
_CAUSES = {
    "json_invalid": "The body is not valid JSON",
    # Its name is the user's own text.
    "extra_forbidden": "There is an unknown field",
}


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


def add_error_handlers(api: FastAPI) -> None:
    @api.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> JSONResponse:
        return error_response(error.status_code, error.detail, error.headers)

    @api.exception_handler(Unavailable)
    async def unavailable(request: Request, error: Unavailable) -> JSONResponse:
        return error_response(503, str(error), RETRY_SOON)

    @api.exception_handler(RequestValidationError)
    async def invalid_body(request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        place = problem["loc"][1:]
        if isinstance(error.body, bytes):
            return error_response(422, "Send the body as Content-Type: application/json.")
        causes = _CAUSES | {"missing": f"There is no {f'field {place[-1]}' if place else 'body'}"}
        if problem["type"] in causes or not place:
            cause = causes.get(problem["type"], "The body is not an object")
            return error_response(422, f"{cause}. Send a body such as {_example(request)}.")
        # A union adds the name of its branch, in brackets, to the place.
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in place if "<" not in str(s))
        message = problem["msg"].removeprefix("Value error, ").replace(" after validation", "")
        name = "".join(steps).removeprefix(".")
        return error_response(422, f"{name}: {message}.")


def _example(request: Request) -> str:
    is_own = request.url.path.endswith("/v1/classify")
    return '{"texts": ["..."], "explain": false}' if is_own else '{"inputs": "..."}'
