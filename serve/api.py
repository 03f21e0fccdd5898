"""The FastAPI application. It knows nothing of Ray, so plain objects can stand behind it."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from ..catalog.search.finder import Finder
from .access import Access
from .browsing import browsing_routes
from .explaining import explaining_routes
from .gallery.router import gallery
from .inference import Models, inference_routes
from .limiter import Admitted, Limiter
from .parameters import refuse_ignored_parameters
from .problems import MEANINGS, Problem, use_one_error_format
from .schemas import Health
from .settings import Limits, Tokens
from .uris import AllowedUris


def create_app(
    models: Models,
    finder: Finder | None = None,
    *,
    allow: tuple[str, ...] = (),
    tokens: Tokens | None = None,
    limits: Limits | None = None,
    same_scores: bool = True,
) -> FastAPI:
    """`same_scores` says that the models score as the table's do, so that an upload can be ranked among its rows."""
    limits, tokens = limits or Limits(), tokens or Tokens()
    app = FastAPI(
        title="photoray",
        summary="Scores, labels and searches photos.",
        version=version("photoray"),
        responses={code: {"model": Problem, "description": meaning} for code, meaning in MEANINGS.items()},
        generate_unique_id_function=lambda route: route.name,
        # These pages would load scripts from a CDN into the origin that holds the gallery's token.
        docs_url=None,
        redoc_url=None,
        openapi_url=None,  # FastAPI's own route would skip the dependencies
        dependencies=[Depends(refuse_ignored_parameters)],
    )
    use_one_error_format(app)
    app.state.admitted = Admitted()
    app.add_middleware(Limiter, limits, app.state.admitted)
    app.add_middleware(Access, tokens)

    @app.get("/openapi.json", include_in_schema=False)
    async def description() -> JSONResponse:
        return JSONResponse(app.openapi())

    @app.get("/healthz", tags=["probes"])
    async def alive() -> Health:
        """Whether the server answers."""
        return Health(status="ok")

    @app.get("/readyz", tags=["probes"])
    async def ready() -> Health:
        """Whether the models are loaded and requests are taken."""
        return Health(status="ok")

    bearer = [Depends(HTTPBearer(auto_error=False))]  # for OpenAPI; Access does the checking
    uris = AllowedUris(allow, limits)
    app.include_router(inference_routes(models, uris, limits), dependencies=bearer)
    app.include_router(explaining_routes(models, finder, uris, tokens, same_scores), dependencies=bearer)
    if finder:
        app.include_router(browsing_routes(finder, models.score, uris), dependencies=bearer)
        app.include_router(gallery(finder, models.ask))
    return app
