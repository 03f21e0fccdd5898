"""The one format of every error."""

import logging
from typing import Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException

from ..errors import NotInTableError, PhotoError, PhotorayError, UsageError

# In a replica or a proxy this name inherits Serve's handlers, which rotate files and add request ids.
log = logging.getLogger("ray.serve.photoray")
log.setLevel(logging.INFO)

MEANINGS = {
    401: "The token is missing or wrong",
    403: "Not allowed for this token, site or URI",
    404: "There is no such photo, or the feature is off",
    413: "The upload or file is too large",
    422: "Wrong input, an unknown parameter, or a photo that cannot be used",
    429: "The queue is full",
    503: "A model or the storage is away for now",
    504: "The time limit has passed",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}


class Problem(BaseModel):
    status: Literal["error"] = "error"
    code: int = Field(description="The HTTP status", examples=[422])
    error: str = Field(description="What was wrong", examples=["The photo cannot be used: the file is empty."])


class Refusal(PhotorayError):
    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code


def problem_of(error: Exception) -> Problem:
    match error:
        case Refusal():
            code, reason = error.code, str(error)
        case HTTPException():
            code, reason = 422 if error.status_code == 400 else error.status_code, f"{error.detail}."
        case RequestValidationError() | ValidationError():
            faults = [f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}." for fault in error.errors()[:3]]
            code, reason = 422, " ".join(faults)
        case NotInTableError():
            code, reason = 404, str(error)
        case PhotoError():
            code, reason = 503 if error.transient else 422, f"The photo cannot be used: {error}."
        case PhotorayError():
            code, reason = 422 if isinstance(error, UsageError) else 503, str(error)
        case TimeoutError():
            code, reason = 504, "No answer within the time limit."
        case _:
            log.error("A request failed.", exc_info=error)
            code, reason = 500, "The server failed. Its log has the reason, under this request's id."
    # A reason may quote input that is not valid Unicode.
    return Problem(code=code, error=reason.encode(errors="replace").decode())


def response_to(error: Exception) -> JSONResponse:
    problem = problem_of(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.code)
    return JSONResponse(problem.model_dump(), problem.code, headers)


def use_one_error_format(app: FastAPI) -> None:
    """Any other exception reaches the limiter, which answers it in the same way."""

    async def answer(request: Request, error: Exception) -> JSONResponse:
        return response_to(error)

    for kind in (PhotorayError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, answer)
