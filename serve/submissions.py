"""The ways to send a photo: as the body, as a multipart file, or by URI."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query, Request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.formparsers import MultiPartException, MultiPartParser

from ..errors import UsageError
from .parameters import refuse_repeated, refuse_unknown
from .problems import Refusal, problem_of
from .uris import AllowedUris

URI_EXAMPLE, QUESTION_EXAMPLE = "s3://photos/2026/harbour.jpg", "How is the light?"
Uri = Annotated[str, Field(min_length=1, max_length=4096, examples=[URI_EXAMPLE])]
Question = Annotated[str, Field(min_length=1, max_length=500, examples=[QUESTION_EXAMPLE])]
_LARGEST_JSON = 1 << 16
_JSON_OBJECT = TypeAdapter(dict[str, Any])


class _Fields(BaseModel, extra="forbid"):
    uri: Uri | None = None
    question: Question | None = None


class _FormInMemory(MultiPartParser):
    spool_max_size = 0  # no bound; Starlette would move a large upload to a temporary file


@dataclass(frozen=True)
class Submission:
    photo: bytes
    uri: str | None
    question: str | None


class Submissions:
    """A FastAPI dependency. Of the body's fields it takes `uri`, and `question` where that is asked for."""

    def __init__(self, uris: AllowedUris, with_question: bool = False) -> None:
        self._uris = uris
        self._known = ("uri", "question") if with_question else ("uri",)

    async def __call__(
        self, request: Request, uri: Annotated[Uri | None, Query(description="In place of an upload")] = None
    ) -> Submission:
        try:
            uploads, given = await _contents(request)
            names = [name for name, value in given if value is not None]
            refuse_unknown(names, self._known)
            refuse_repeated([*names, *request.query_params])
            fields = _Fields.model_validate(dict(given))
        except ValidationError as error:
            raise Refusal(422, problem_of(error).error) from error
        uri = uri or fields.uri
        if len(uploads) + bool(uri) != 1:
            raise UsageError("Send exactly one photo: as the body, as a multipart file, or by `uri`.")
        photo = await run_in_threadpool(self._uris.read, uri) if uri else uploads[0]
        return Submission(photo, uri, fields.question)


async def _contents(request: Request) -> tuple[list[bytes], list[tuple[str, Any]]]:
    """The body's uploads, and its other fields."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind == "multipart/form-data":
        try:
            form = await _FormInMemory(request.headers, request.stream(), max_files=1, max_fields=8).parse()
        except (MultiPartException, ValueError) as error:
            raise UsageError(f"The form cannot be read: {error}") from error
        texts = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
        files = [value.file.read() for _, value in form.multi_items() if not isinstance(value, str)]
        return files, texts
    body = b"".join([chunk async for chunk in request.stream() if chunk])  # `request.body()` would copy it
    if kind == "application/json" and body:
        if len(body) > _LARGEST_JSON:
            raise UsageError("The body is too long for JSON. Send a photo with another Content-Type.")
        return [], list(_JSON_OBJECT.validate_json(body).items())
    return [body] if body else [], []


def documented_body(**texts: str) -> dict[str, Any]:
    """What OpenAPI says of a body that FastAPI does not read itself. `texts` are examples of further fields."""
    file = {"type": "string", "format": "binary"}

    def fields(**examples: str) -> dict[str, Any]:
        return {name: {"type": "string", "examples": [text]} for name, text in (examples | texts).items()}

    schemas = {
        "application/octet-stream": file,
        "multipart/form-data": {"type": "object", "properties": {"file": file, **fields()}, "required": ["file"]},
        "application/json": {"type": "object", "properties": fields(uri=URI_EXAMPLE), "required": ["uri"]},
    }
    return {"requestBody": {"content": {kind: {"schema": schema} for kind, schema in schemas.items()}}}
