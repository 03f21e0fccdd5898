"""`photoray serve`: the application on a Ray cluster of its own, on this machine."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from unittest import mock

from ..archive.storage import canonical
from ..catalog.table.table import Table
from ..cluster.cores import usable_cores
from ..cluster.session import own_cluster
from ..cluster.sizing import MOST_CORES_PER_ACTOR, live_nodes
from ..errors import PhotorayError, UsageError
from ..models.encoder.checkpoint import checkpoint_folder
from ..models.runtime.choice import choose_runtime, gpu_count
from ..stages.pipeline import Pipeline, widest_pipeline
from .access import is_loopback
from .served import ServedScorer, answerers, heavy_models
from .settings import NODE_ENVIRONMENT, Limits, Settings, Tokens
from .uris import AllowedUris

if TYPE_CHECKING:
    from ray.serve.handle import DeploymentHandle

log = logging.getLogger(__name__)
_LAST_ANSWERS_SECONDS = 1  # for the proxy to pass them on
# One machine needs less of Ray's bookkeeping, which would take a tenth of a core from the models.
_LIGHTER = {
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_enable_metrics_collection": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_task_events_report_interval_ms": "0",
}
_PLAIN_LOGS = {"RAY_DEDUP_LOGS": "0", "RAY_COLOR_PREFIX": "0", "PYTHONWARNINGS": "ignore"}


def serve_here(settings: Settings, host: str, port: int, announce: Callable[[], None]) -> None:
    """Serves until Ctrl-C or SIGTERM, and then lets the running requests finish."""
    if not Tokens.from_environment() and not is_loopback(host):
        raise UsageError(f"To serve on {host}, set PHOTORAY_TOKEN or PHOTORAY_SCORING_TOKEN to a secret.")
    limits = Limits.from_environment()
    _check_address(host, port)
    settings = _fitted(settings)
    _check_models(settings)
    # The models take turns on the same cores, so Ray is told of enough for each.
    cores = settings.cores * settings.max_replicas * (1 + len(heavy_models(settings)))
    log.info("Starting. A model's first start on this machine takes a minute or two, to compile it.")
    with mock.patch.dict(os.environ, NODE_ENVIRONMENT | _LIGHTER | _PLAIN_LOGS), own_cluster(cores):
        from ray import serve

        from .application import LOGGING, build

        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        serve.start(http_options={"host": host, "port": port}, logging_config=LOGGING)
        try:
            replicas = serve.run(build(dict(settings)), name="photoray")
        except RuntimeError as error:
            raise PhotorayError(f"The server did not start: {str(error).strip().splitlines()[-1]}") from error
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            announce()
            while live_nodes():
                time.sleep(5)
            raise PhotorayError("Ray has stopped, perhaps for lack of memory.")
        asyncio.run(_drain(replicas, limits.request_seconds))


async def _drain(replicas: "DeploymentHandle", seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await replicas.broadcast("drain").results_async(timeout_s=seconds, return_exceptions=True)
    await asyncio.sleep(_LAST_ANSWERS_SECONDS)


def _check_address(host: str, port: int) -> None:
    """Serve would silently share the port with another server."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise PhotorayError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


def _fitted(settings: Settings) -> Settings:
    """Sized to this machine: a replica for each GPU, or for each eight cores, started as the load grows."""
    settings = settings.model_copy(update={"ask": settings.ask or bool(answerers(settings))})
    device = choose_runtime(settings.precision, settings.device).device
    memory_per_core = Pipeline().memory_per_core + len(heavy_models(settings)) * widest_pipeline().memory_per_core
    cores = usable_cores(memory_per_core if device == "cpu" else 0)
    replicas = gpu_count(device) or -(-cores // MOST_CORES_PER_ACTOR)
    return settings.model_copy(
        update={
            "table": settings.table and canonical(settings.table),
            "allow": tuple(AllowedUris(settings.allow).prefixes),
            "device": device,
            "cores": max(1, cores // replicas),
            "max_replicas": replicas,
        }
    )


def _check_models(settings: Settings) -> None:
    """Here a fault gets a plain message, and a first download shows its progress."""
    if settings.table:
        Table(settings.table).latest()
    checkpoint_folder(with_text=bool(settings.table))
    for kind in (ServedScorer, *heavy_models(settings).values()):
        kind(settings).choose()
