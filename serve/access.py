"""Who may ask for what. Tokens travel only in the Authorization header, which no other site can make a browser send."""

import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .problems import Refusal, response_to
from .settings import Tokens

PROXY_HEALTH = "/-/healthz"  # Serve's own, which KubeRay probes
_TAKING_PHOTOS = ("/v1/score", "/v1/label", "/v1/saliency", "/v1/explain", "/v1/ask", "/v1/bulk")
SCORING_PATHS = (*_TAKING_PHOTOS, "/metrics", "/openapi.json")
# The gallery's page holds no data. It asks for the token and presents it with every call.
_OPEN_PATHS, _OPEN_FOLDER = ("/", "/healthz", "/readyz", PROXY_HEALTH), "/gallery/static/"
_BROWSER_RULES = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def is_open(scope: Scope) -> bool:
    path = scope["path"]
    return scope["method"] in ("GET", "HEAD") and (path in _OPEN_PATHS or path.startswith(_OPEN_FOLDER))


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Access:
    """ASGI middleware. A path that is not named above needs the full token."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_BROWSER_RULES)
            await send(message)

        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        refusal = None if scope["type"] != "http" or is_open(scope) else self._refusal(scope, Headers(scope=scope))
        await (response_to(refusal) if refusal else self._app)(scope, receive, send_with_rules)

    def _refusal(self, scope: Scope, headers: Headers) -> Refusal | None:
        if _from_another_site(headers):
            return Refusal(403, "Pages of other sites may not use this server.")
        if not self._tokens:
            # The Host header unmasks a site that has pointed its own name at this machine.
            client, host = (scope.get("client") or [""])[0], re.sub(r":\d*$", "", headers.get("host", ""))
            if is_loopback(client) and is_loopback(host):
                return None
            return Refusal(403, "Without PHOTORAY_TOKEN this server answers only its own machine, as localhost.")
        token = _bearer_token(headers)
        if self._tokens.is_full(token):
            return None
        if not self._tokens.is_scoring(token):
            return Refusal(401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
        return None if _is_scoring(scope) else Refusal(403, "The scoring token cannot browse or correct.")


def may_browse(tokens: Tokens, headers: Headers) -> bool:
    """Whether a request that has been let in may learn of the table."""
    return not tokens or tokens.is_full(_bearer_token(headers))


def _is_scoring(scope: Scope) -> bool:
    """The same path may read the table with GET and take a photo with POST."""
    if scope["path"] in _TAKING_PHOTOS:
        return scope["method"] == "POST"
    return scope["path"] in SCORING_PATHS


def _from_another_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""
