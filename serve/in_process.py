"""The runner for one machine: uvicorn and the models in the command's own process, with no Ray."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from ..cluster.cores import usable_cores
from ..models.runtime.choice import choose_runtime
from .access import Access
from .addresses import listen
from .loading import load_api, load_model, warm_search
from .monitoring import MonitoringPages, Recorder, current_request_id
from .problems import Refusal, log, response_to
from .served import heavy_models, memory_per_core
from .settings import Limits, Settings, Tokens

_KEEP_ALIVE_SECONDS = 90  # as in Ray Serve: longer than a load balancer keeps an idle connection


class _Startup:
    """Stands in for the API until that is loaded, so that probes are answered during a long first compilation."""

    api: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.api or response_to(Refusal(503, "The server is loading its models. Try again."))
        await app(scope, receive, send)


def serve_in_process(settings: Settings, host: str, port: int, announce: Callable[[], None]) -> None:
    device = choose_runtime(settings.precision, settings.device).device
    cores = usable_cores(memory_per_core(settings) if device == "cpu" else 0)
    startup = _Startup()
    config = uvicorn.Config(
        Recorder(Access(MonitoringPages(startup), Tokens.from_environment())),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=Limits.from_environment().request_seconds,  # pyright: ignore[reportArgumentType]
    )
    server = uvicorn.Server(config)
    # After a graceful stop uvicorn raises the signal again, for the handler that it found.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    _log_to_stderr()
    gc.freeze()  # keeps the limiter's collections short
    with listen(host, port) as listener, asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(_serve(server, listener, startup, settings.changed(device=device, cores=cores), announce))


async def _serve(
    server: uvicorn.Server, listener: socket.socket, startup: _Startup, settings: Settings, announce: Callable[[], None]
) -> None:
    serving, loading = asyncio.create_task(server.serve([listener])), asyncio.create_task(_load(settings))
    await asyncio.wait([serving, loading], return_when=asyncio.FIRST_COMPLETED)
    if not server.should_exit and not serving.done():
        startup.api = api = loading.result()
        announce()
        warming = asyncio.create_task(_warm(api))
        serving.add_done_callback(lambda _: warming.cancel())
    await serving


async def _warm(api: FastAPI) -> None:
    try:
        await warm_search(api)
    except Exception as error:  # a search will meet the same fault, and the other routes need not suffer
        log.warning("Could not prepare for searches: %s", error)


async def _load(settings: Settings) -> FastAPI:
    heavy = {name: await load_model(kind, settings) for name, kind in heavy_models(settings).items()}
    return await load_api(settings, heavy)


def _log_to_stderr() -> None:
    def add_request_id(record: logging.LogRecord) -> bool:
        request_id = current_request_id.get()
        record.request = f" (request {request_id})" if request_id and record.levelno >= logging.WARNING else ""
        return True

    handler = logging.StreamHandler()
    handler.addFilter(add_request_id)
    handler.setFormatter(logging.Formatter("%(levelname)s %(asctime)s %(message)s%(request)s"))
    for logger in (log, logging.getLogger("uvicorn.error")):
        logger.addHandler(handler)
