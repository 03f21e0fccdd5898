"""The gallery's routes. The page and its static files hold no data; all else needs the token."""

import functools
import mimetypes
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import pyarrow.compute as pc
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from ...catalog.annotations import Correction, correct
from ...catalog.explaining.explanation import crop_of
from ...catalog.explaining.stored import scored_values
from ...catalog.export.files import to_json
from ...catalog.photos.thumbnails import COLUMNS, PREVIEW_SIDE, Thumbnails
from ...catalog.search.finder import Finder
from ...errors import PhotoError
from ...models.crops import parse_aspect
from ..problems import Refusal
from ..schemas import Answered
from ..submissions import Question, Uri
from . import views
from .duplicates import Duplicates

_PAGE_RULES = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-cache",
}


class Change(BaseModel):
    uri: Uri
    column: str
    value: str | float | None


class Asked(BaseModel):
    uri: Uri
    question: Question


@functools.cache
def _static_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path(__file__).with_name("static").iterdir()}


def _json(value: object) -> Response:
    return Response(to_json(value), media_type="application/json", headers={"Cache-Control": "no-store"})


def gallery(finder: Finder, ask: Callable[[bytes, str], Awaitable[Answered]] | None = None) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    thumbnails, duplicates = Thumbnails(finder.table), Duplicates(finder)

    def scored_row(uri: str) -> dict[str, Any]:
        [row] = finder.read(lambda snapshot: snapshot.take([snapshot.row_of(uri)], COLUMNS)).to_pylist()
        if not row["width"]:
            raise Refusal(404, f"{uri} could not be scored, so there is nothing to show.")
        return row

    def is_listed(uri: str) -> bool:
        return finder.read(lambda snapshot: pc.index(snapshot.column("uri"), uri).as_py() >= 0)

    @router.get("/")
    async def page() -> Response:
        return await static("index.html")

    @router.get("/gallery/static/{name}")
    async def static(name: str) -> Response:
        if name not in _static_files():
            raise Refusal(404, "There is no such file.")
        return Response(_static_files()[name], media_type=mimetypes.guess_type(name)[0], headers=_PAGE_RULES)

    @router.get("/gallery/api/archive")
    def archive() -> Response:
        return _json(views.archive(finder) | {"can_ask": ask is not None})

    @router.get("/gallery/api/photos")
    def photos(listing: Annotated[views.Listing, Query()]) -> Response:
        return _json(views.photos(finder, listing))

    @router.get("/gallery/api/photo")
    def photo(uri: str) -> Response:
        return _json(views.photo(finder, scored_row(uri)["uri"]))

    @router.get("/gallery/api/crop")
    def crop(uri: str, aspect: str) -> Response:
        return _json(asdict(crop_of(scored_values(finder, uri), parse_aspect(aspect))))

    @router.get("/gallery/api/image")
    def image(uri: str, size: Literal["thumbnail", "preview"] = "thumbnail", hash: str = "") -> Response:
        """The page adds the content `hash` only to change the address, so that a browser may keep the answer."""
        row = scored_row(uri)
        try:
            jpeg = thumbnails.thumbnail(row, is_listed) if size == "thumbnail" else thumbnails.jpeg(row, PREVIEW_SIDE)
        except PhotoError as error:
            raise Refusal(404, f"The photo cannot be shown: {error}.") from error
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @router.get("/gallery/api/duplicates")
    def groups(skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        return _json(duplicates.page(skip))

    @router.post("/gallery/api/duplicates")
    def look_again() -> Response:
        duplicates.start()
        return groups()

    @router.post("/gallery/api/correct")
    def change(sent: Change) -> Response:
        correct(finder.table, [Correction(sent.uri, sent.column, sent.value)])
        return photo(sent.uri)

    @router.post("/gallery/api/ask")
    async def answer(sent: Asked) -> Answered:
        if ask is None:
            raise Refusal(404, "This server was started without --ask.")
        row = await run_in_threadpool(scored_row, sent.uri)
        return await ask(
            await run_in_threadpool(thumbnails.originals.read, sent.uri, row["content_hash"]), sent.question
        )

    return router
