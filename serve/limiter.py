"""The limits on body, queue and time. Every request gets an answer, whatever happens behind."""

import asyncio
import contextlib
import gc
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import PROXY_HEALTH, is_open
from .problems import Refusal, response_to
from .settings import Limits

_LARGEST_UPLOADS_AT_ONCE = 8
_COLLECT_AFTER_BYTES = 64 << 20
_PROBE_SECONDS = 3
_BUSY = "The server is busy. Try again shortly."


@dataclass
class Admitted:
    """What the limiter has let in and not yet answered."""

    requests: int = 0
    size: int = 0  # of their bodies
    closed: bool = False

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    async def drain(self) -> None:
        self.closed = True
        while self.requests:
            await asyncio.sleep(0.1)


class Limiter:
    """ASGI middleware. It refuses before reading the body where it can, so that overload costs little."""

    def __init__(self, app: ASGIApp, limits: Limits, admitted: Admitted | None = None) -> None:
        self._app, self._limits, self._held = app, limits, admitted or Admitted()
        self._uncollected = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == PROXY_HEALTH:
            return await self._app(scope, receive, send)
        is_probe = scope["path"] == "/readyz"
        reply = _Reply(send, _PROBE_SECONDS if is_probe else self._limits.request_seconds)
        try:
            async with reply.timer, self._admit(Request(scope, receive), reply) as replay:
                await self._app(scope, replay, reply.send)
            # Serve's proxy swallows a cancellation, and says nothing when its replica dies.
            if not reply.started:
                is_late = reply.timer.expired() and not is_probe
                raise TimeoutError if is_late else Refusal(503, "No replica answered. Try again.")
        except ClientDisconnect:
            pass
        except Exception as error:
            if reply.started:
                raise
            await response_to(error)(scope, receive, send)

    @contextlib.asynccontextmanager
    async def _admit(self, request: Request, reply: "_Reply") -> AsyncIterator[Receive]:
        """Holds a place in the queue and reads the body, which it then gives as one message."""
        queued = not is_open(request.scope)  # probes must pass a full queue, and so may bring no body
        self._check_size(int(request.headers.get("content-length", 0)), queued)
        if self._held.closed:
            raise Refusal(503, "The server is stopping.")
        if queued and self._held.requests >= self._limits.max_queue:
            raise Refusal(429, _BUSY)
        chunks: list[bytes] = []
        size = 0
        if queued:
            reply.until_sent.enter_context(self._held.place())
        try:
            async for chunk in request.stream():
                if chunk:  # the stream ends with an empty one, and joining a lone chunk copies nothing
                    chunks.append(chunk)
                size += len(chunk)
                self._held.size += len(chunk)
                self._check_size(size, queued)
                if chunk and self._held.size > _LARGEST_UPLOADS_AT_ONCE * self._limits.max_bytes:
                    raise Refusal(429, _BUSY)
            unsent = [{"type": "http.request", "body": b"".join(chunks)}]
            chunks.clear()

            async def replay() -> Message:
                return unsent.pop() if unsent else await request.receive()

            yield replay
        finally:
            reply.until_sent.close()
            self._held.size -= size
            self._release(size)

    def _release(self, size: int) -> None:
        """Serve and exceptions keep bodies in reference cycles, and Python's collector counts objects, not bytes."""
        self._uncollected += size
        if self._uncollected > _COLLECT_AFTER_BYTES:
            self._uncollected = 0
            gc.collect()  # a few milliseconds, since either runner freezes what was there at its start

    def _check_size(self, size: int, may_have_body: bool) -> None:
        limit = self._limits.max_upload_mb if may_have_body else 0
        if size > limit << 20:
            raise Refusal(413, f"The body is larger than the limit of {limit} MB.")


class _Reply:
    """The time limit holds until the answer starts, and then for each part that the client is slow to take."""

    def __init__(self, send: Send, seconds: float) -> None:
        self._send, self._seconds = send, seconds
        self.timer, self.started, self._dropped = asyncio.timeout(seconds), False, False
        # Closed with the last part, since the client may ask again before the application has tidied up.
        self.until_sent = contextlib.ExitStack()

    async def send(self, message: Message) -> None:
        self._dropped = self._dropped or _is_serves_own_error(message)
        if not self._dropped and not self.timer.expired():
            self.started = True
            self.timer.reschedule(asyncio.get_running_loop().time() + self._seconds)
            await self._send(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                self.until_sent.close()
            self.timer.reschedule(None)


def _is_serves_own_error(message: Message) -> bool:
    """Until the application is up, the proxy answers in plain text."""
    return message.get("status") in (404, 503) and "json" not in Headers(raw=message["headers"]).get("content-type", "")
