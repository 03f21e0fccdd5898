"""Request ids, log lines, metrics and the liveness probe. They stand outermost, so they see refused requests too."""

import re
import time
import uuid
from contextvars import ContextVar
from urllib.parse import quote

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import UsageError
from .access import SCORING_PATHS, is_open
from .parameters import refuse_unknown
from .problems import log, response_to

_ROUTES = (*SCORING_PATHS, "/v1/photo", "/v1/top", "/v1/search", "/v1/similar")
_CLIENT_LEFT = 499

current_request_id = ContextVar("request_id", default="")
_requests = Counter("photoray_requests", "Requests answered", ["route", "code"])
_seconds = Histogram("photoray_request_seconds", "Time to the end of the answer", ["route"])
_in_flight = Gauge("photoray_requests_in_flight", "Requests being answered")


class MonitoringPages:
    """ASGI middleware for `/metrics` and `/healthz`, which must answer even while no model is loaded."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = scope.get("method") == "GET" and scope["path"] in ("/metrics", "/healthz")
        await (_page(scope) if is_ours else self._app)(scope, receive, send)


def _page(scope: Scope) -> Response:
    try:
        refuse_unknown(QueryParams(scope["query_string"]), known=())
    except UsageError as error:
        return response_to(error)
    if scope["path"] == "/metrics":
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
    return JSONResponse({"status": "ok"})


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
        current_request_id.set(request_id)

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
