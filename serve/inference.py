"""The routes that run a model on a photo."""

import asyncio
import io
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from PIL import Image
from starlette.concurrency import run_in_threadpool

from ..errors import UsageError
from ..stages.scorer import Result
from .problems import Refusal, problem_of
from .schemas import Answered, Bulk, FailedPhoto, Labelled, Saliency, Scored, Versioned
from .settings import Limits
from .submissions import QUESTION_EXAMPLE, Question, Submission, Submissions, documented_body
from .uris import AllowedUris

Score = Callable[[bytes], Awaitable[Result]]  # raises PhotoError; the result has `model_version` and `precision`
WithEmbedding = Annotated[bool, Query(description="Include the embedding")]
Feature = TypeVar("Feature")
_JSON_LINES = "application/x-ndjson"
_LINE = {"anyOf": [{"$ref": "#/components/schemas/Labelled"}, FailedPhoto.model_json_schema()]}


@dataclass(frozen=True)
class Models:
    """Plain objects or Serve's handles. The heavy ones are None unless asked for."""

    score: Score
    label: Score | None = None
    ask: Callable[[bytes, str], Awaitable[Answered]] | None = None


def reply(body: Versioned) -> Response:
    return Response(body.model_dump_json(exclude_unset=True), media_type="application/json", headers=body.headers)


def inference_routes(models: Models, uris: AllowedUris, limits: Limits) -> APIRouter:
    router, submitted = APIRouter(prefix="/v1", tags=["models"]), Depends(Submissions(uris))
    # All bulk calls together take a quarter of the queue, so that single photos still get through.
    bulk_size = max(1, limits.max_queue // 4)
    bulk_places = asyncio.Semaphore(bulk_size)

    @router.post("/score", response_model=Scored, openapi_extra=documented_body())
    async def score(sent: Annotated[Submission, submitted], embedding: WithEmbedding = False) -> Response:
        """Scores and labels one photo, as `photoray score` does."""
        return reply(Scored(**_fields(await models.score(sent.photo), sent.uri, embedding)))

    @router.post("/label", response_model=Labelled, openapi_extra=documented_body())
    async def label(sent: Annotated[Submission, submitted], embedding: WithEmbedding = False) -> Response:
        """The same with objects, composition, colour and light, as `photoray label` gives them."""
        return reply(Labelled(**_fields(await _on(models.label, "label")(sent.photo), sent.uri, embedding)))

    @router.post(
        "/saliency",
        response_model=Saliency,
        responses={200: {"content": {"image/png": {}}}},
        openapi_extra=documented_body(),
    )
    async def saliency(
        sent: Annotated[Submission, submitted],
        format: Literal["png", "array"] = "png",
        size: Annotated[int, Query(ge=1, le=2048, description="Of the PNG's longer side")] = 512,
    ) -> Response:
        """Where people look: a grey PNG in the photo's shape, or the stored map."""
        result = await models.score(sent.photo)
        body = Saliency(**{**result, "saliency": result.saliency.tolist()})
        if format == "array":
            return reply(body)
        return Response(await run_in_threadpool(_png, result, size), media_type="image/png", headers=body.headers)

    @router.post("/ask", response_model=Answered, openapi_extra=documented_body(question=QUESTION_EXAMPLE))
    async def ask(
        sent: Annotated[Submission, Depends(Submissions(uris, with_question=True))],
        question: Annotated[Question | None, Query(description="Here, or as a field of the body")] = None,
    ) -> Response:
        """Answers a question about a photo's aesthetics, as `photoray ask` does."""
        model = _on(models.ask, "ask")
        if not (question := question or sent.question):
            raise UsageError("Give a `question`.")
        return reply(await model(sent.photo, question))

    @router.post(
        "/bulk", response_class=StreamingResponse, responses={200: {"content": {_JSON_LINES: {"schema": _LINE}}}}
    )
    async def bulk(call: Bulk) -> Response:
        """Streams one JSON line for each URI, in order. A photo that fails gets an error line."""
        if len(call.uris) > limits.max_bulk:
            raise Refusal(413, f"A bulk call takes at most {limits.max_bulk} URIs.")
        model = _on(models.label, "label") if call.label else models.score

        async def line(uri: str) -> str:
            try:
                async with bulk_places, asyncio.timeout(limits.request_seconds):
                    result = await model(await run_in_threadpool(uris.read, uri))
                return Labelled(**_fields(result, uri, call.embedding)).model_dump_json(exclude_unset=True) + "\n"
            except Exception as error:
                return FailedPhoto(uri=uri, **dict(problem_of(error))).model_dump_json() + "\n"

        return StreamingResponse(_in_order(line, call.uris, ahead=bulk_size), media_type=_JSON_LINES)

    return router


def _on(feature: Feature | None, option: str) -> Feature:
    if feature is None:
        raise Refusal(404, f"This server was started without --{option}.")
    return feature


def _fields(result: Result, uri: str | None, with_embedding: bool) -> dict[str, Any]:
    fields = {name: value for name, value in result.items() if not isinstance(value, np.ndarray)}
    fields["uri"] = uri
    if with_embedding:
        fields["embedding"] = result.embedding.tolist()
    return fields


def _png(result: Result, size: int) -> bytes:
    scale, buffer = size / max(result.width, result.height), io.BytesIO()
    shape = max(1, round(result.width * scale)), max(1, round(result.height * scale))
    grey = Image.fromarray((255 * result.saliency).round().astype(np.uint8))
    grey.resize(shape, Image.Resampling.BICUBIC).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


async def _in_order(work: Callable[[str], Awaitable[str]], items: list[str], ahead: int) -> AsyncIterator[str]:
    running: deque[asyncio.Future[str]] = deque()
    try:
        for item in items:
            running.append(asyncio.ensure_future(work(item)))
            if len(running) >= ahead:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        for task in running:
            task.cancel()
