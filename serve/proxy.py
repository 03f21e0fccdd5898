"""What runs inside Serve's HTTP proxy. The proxy takes in any body at any rate, so the guards must stand here too.

Every request to a node passes through, refused or not, which also makes this the place to count and log them.
"""

import logging
import re
import time
import uuid
from urllib.parse import quote

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest
from ray.serve.exceptions import RequestCancelledError
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import SCORING_PATHS, Access, is_open
from .limiter import Limiter
from .problems import log
from .settings import Limits, Tokens

_ROUTES = (*SCORING_PATHS, "/v1/photo", "/v1/top", "/v1/search", "/v1/similar")
_CLIENT_LEFT = 499

_requests = Counter("photoray_requests", "Requests answered", ["route", "code"])
_seconds = Histogram("photoray_request_seconds", "Time to the end of the answer", ["route"])
_in_flight = Gauge("photoray_requests_in_flight", "Requests being answered")


def middleware() -> list[Middleware]:
    """Innermost first."""
    logging.getLogger("asyncio").addFilter(_is_no_cancellation)
    return [
        Middleware(Limiter, Limits.from_environment()),
        Middleware(OwnPages),
        Middleware(Access, Tokens.from_environment()),
        Middleware(Recorder),
    ]


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Serve leaves a traceback for each request that times out before a replica takes it, as a probe does at start."""
    return not (record.exc_info and isinstance(record.exc_info[1], RequestCancelledError))


class OwnPages:
    """Those that must answer while no replica does."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match scope.get("method"), scope.get("path"):
            case "GET", "/metrics":
                page = Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
            case "GET", "/healthz":
                page = JSONResponse({"status": "ok"})
            case _:
                page = self._app
        await page(scope, receive, send)


class Recorder:
    """Gives each request an id, or keeps the client's, and leaves a log line and metrics. Queries are not logged."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, started, code = MutableHeaders(scope=scope), time.perf_counter(), _CLIENT_LEFT
        given = re.fullmatch(r"[\w.:-]{1,128}", headers.get("x-request-id", ""), re.ASCII)
        headers["x-request-id"] = request_id = given[0] if given else uuid.uuid4().hex

        async def send_with_id(message: Message) -> None:
            nonlocal code
            if message["type"] == "http.response.start":
                code = message["status"]
                MutableHeaders(scope=message)["x-request-id"] = request_id
            await send(message)

        try:
            with _in_flight.track_inprogress():
                await self._app(scope, receive, send_with_id)
        finally:
            if not is_open(scope):
                path, seconds = scope["path"], time.perf_counter() - started
                route = path if path in _ROUTES else "other"
                _requests.labels(route, code).inc()
                _seconds.labels(route).observe(seconds)
                log.info("%s %s %d %.0f ms id=%s", scope["method"], quote(path[:200]), code, 1e3 * seconds, request_id)
