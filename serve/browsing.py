"""The routes that read the table."""

from collections.abc import Iterable
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Depends, Query, Response
from starlette.concurrency import run_in_threadpool

from ..catalog.config import load_config
from ..catalog.search.finder import LONGEST_TEXT, Finder
from ..stages import presets
from ..stages.schema import visible_columns
from .inference import Score, WithEmbedding, reply
from .schemas import Photo, Photos
from .served import version_of
from .submissions import Submission, Submissions, Uri, documented_body
from .uris import AllowedUris

Count = Annotated[int, Query(ge=1, le=1000)]
Where = Annotated[str | None, Query(max_length=2000, description="A SQL condition", examples=["aesthetic > 6"])]
RowUri = Annotated[Uri, Query(description="As the table spells it")]


class TableVersions:
    """The `model_version` and `precision` of stored rows."""

    def __init__(self, finder: Finder) -> None:
        self._table, self._known = finder.table, (None, "")

    def of(self, runtimes: Iterable[str]) -> dict[str, str]:
        settings, version = self._known
        if settings != (latest := self._table.settings()):
            version = version_of(presets.stored(load_config(self._table)))
            self._known = latest, version
        return {"model_version": version, "precision": ", ".join(sorted(runtimes)) or "none"}


def browsing_routes(finder: Finder, score: Score, uris: AllowedUris) -> APIRouter:
    router, submitted = APIRouter(prefix="/v1", tags=["table"]), Depends(Submissions(uris))
    table_versions = TableVersions(finder)

    def versions(rows: pa.Table) -> dict[str, str]:
        return table_versions.of(rows["runtime"].drop_null().unique().to_pylist())

    def listing(rows: pa.Table) -> Response:
        return reply(Photos(photos=rows.to_pylist(), **versions(rows)))

    @router.get("/photo", response_model=Photo)
    def photo(uri: RowUri, embedding: WithEmbedding = False) -> Response:
        """A photo's stored row, whatever its status."""
        row = finder.lookup(uri)
        shown = visible_columns(row.schema)
        if embedding:
            shown = [*shown, "embedding"]
        return reply(Photo(**row.select(shown).to_pylist()[0], **versions(row)))

    @router.get("/top", response_model=Photos)
    def top(
        limit: Count = 10,
        by: Annotated[str, Query(description="The column to rank by")] = "aesthetic",
        worst: bool = False,
        where: Where = None,
        diverse: Annotated[bool, Query(description="Leave out near-repeats")] = False,
        per: Annotated[str | None, Query(description="The best of each `folder`, or class of a label")] = None,
    ) -> Response:
        """The best photos."""
        return listing(finder.top(limit, by, worst, where, diverse, per))

    @router.get("/search", response_model=Photos)
    def search(
        text: Annotated[str, Query(max_length=LONGEST_TEXT, examples=["foggy harbour at dawn"])],
        limit: Count = 10,
        where: Where = None,
    ) -> Response:
        """The photos that best fit a description."""
        return listing(finder.search(text, limit, where))

    @router.get("/similar", response_model=Photos)
    def similar(uri: RowUri, limit: Count = 10, where: Where = None) -> Response:
        """The photos most like one in the table."""
        return listing(finder.similar(uri, limit, where))

    @router.post("/similar", response_model=Photos, openapi_extra=documented_body())
    async def similar_to_any(
        sent: Annotated[Submission, submitted], limit: Count = 10, where: Where = None
    ) -> Response:
        """The photos most like any photo."""
        result = await score(sent.photo)
        return await run_in_threadpool(lambda: listing(finder.similar(result.embedding, limit, where)))

    return router
