"""The routes that explain a photo."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ..catalog.explaining.advice import Flaw
from ..catalog.explaining.explanation import Explanation, Score, explanation_of, parse_aspects
from ..catalog.explaining.stored import completed, lacking, scored_values, stored_values
from ..catalog.search.finder import Finder
from ..models.crops import Crop
from .access import may_browse
from .browsing import RowUri, TableVersions
from .inference import Models, reply
from .schemas import Versioned
from .settings import Tokens
from .submissions import Submission, Submissions, documented_body
from .uris import AllowedUris

Aspects = Annotated[
    list[str], Query(default_factory=list, description="Width:height of a crop. May be repeated", examples=[["4:5"]])
]


class Explained(Versioned):
    uri: str | None
    width: int
    height: int
    stored: bool = Field(description="Whether the scores are those of a row in the table")
    scores: dict[str, Score] = Field(description="`aesthetic` and `quality`, each with its rank in the table")
    sharpness: float | None
    noise: float | None
    flaws: list[Flaw] | None = Field(description="Empty for a sound photo; null if the row has never been measured")
    crops: dict[str, Crop] = Field(description="By aspect ratio. A box is left, top, right and bottom")


def _reply(explanation: Explanation, model_version: str, precision: str) -> Response:
    return reply(Explained(**vars(explanation), model_version=model_version, precision=precision))


def explaining_routes(
    models: Models, finder: Finder | None, uris: AllowedUris, tokens: Tokens, same_scores: bool
) -> APIRouter:
    router, submitted = APIRouter(prefix="/v1"), Depends(Submissions(uris))
    versions = TableVersions(finder) if finder else None

    @router.post("/explain", tags=["models"], response_model=Explained, openapi_extra=documented_body())
    async def explain_any(request: Request, sent: Annotated[Submission, submitted], aspect: Aspects) -> Response:
        """A photo's scores, flaws and crops, as `photoray explain` gives them."""
        ratios = parse_aspects(aspect)
        # Ranks tell of the archive, which the scoring token may not see, and compare only scores of one model.
        archive = finder if same_scores and may_browse(tokens, request.headers) else None
        stored = await run_in_threadpool(stored_values, archive.table, sent.photo) if archive else None
        if stored and versions and not lacking(stored, with_objects=models.label is not None):
            row = {**stored, **await run_in_threadpool(versions.of, [stored["runtime"]])}
        else:
            row = completed(stored, await (models.label or models.score)(sent.photo))
        row = {**row, "uri": sent.uri}
        explanation = await run_in_threadpool(explanation_of, row, ratios, archive, stored is not None)
        return _reply(explanation, row["model_version"], row["precision"])

    if finder and versions:

        @router.get("/explain", tags=["table"], response_model=Explained)
        def explain(uri: RowUri, aspect: Aspects) -> Response:
            """The same for a row of the table, without reading its photo."""
            ratios, row = parse_aspects(aspect), scored_values(finder, uri)
            return _reply(explanation_of(row, ratios, finder, stored=True), **versions.of([row["runtime"]]))

    return router
