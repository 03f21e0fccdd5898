"""The Ray Serve application. A RayService imports `photoray.serve.application:build`.

proxy (guards) ─ Gateway (routes, table, URIs) ─ a deployment for each model (decoding, batching)
"""

import asyncio
import os
import time
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayActorError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from ..archive.table.table import Table
from ..cluster.session import keep_replica_on_node_address
from ..errors import PhotorayError
from ..pipelines.finding.finder import Finder
from .api import create_app
from .inference import Models
from .problems import Refusal, log
from .served import Served, served_by
from .settings import Limits, Settings, Tokens

LOGGING = {"log_level": "WARNING", "enable_access_log": False}  # the proxy's Recorder logs each request once
_GATEWAY_CORES = 0.25  # more than none, which keeps it off a head that offers no CPU
_PHOTOS_PER_CORE, _PHOTOS_PER_GPU = 8, 256  # two batches for each stream: one running, one being decoded
_READY_SECONDS = 3


def _awaited_table(location: str) -> Table:
    """On Kubernetes the service may start before the first job has made the table."""
    table = Table(location)
    while not table.exists():
        log.warning("Waiting for the table %s.", table.uri)
        time.sleep(10)
    return table


class ModelReplica:
    async def __init__(self, kind: type[Served], settings: Settings) -> None:
        keep_replica_on_node_address()
        limits = Limits.from_environment()
        # For the decoders, which stop working on a photo once its request has run out of time.
        os.environ["PHOTORAY_DECODE_SECONDS"] = str(limits.request_seconds)
        os.environ["PHOTORAY_MAX_MEGAPIXELS"] = str(limits.max_megapixels)
        if settings.table:
            await asyncio.to_thread(_awaited_table, settings.table)
        self._model = kind(settings)
        await asyncio.to_thread(self._model.refresh)
        self._following = asyncio.create_task(self._model.follow_changes())

    async def __call__(self, *arguments: object) -> object:
        """A photo's fault travels as a value, since Serve would log an exception as the replica's."""
        try:
            return await self._model.respond(*arguments)
        except PhotorayError as error:
            return error

    async def ping(self) -> None:
        pass


class _Remote:
    """A model's deployment, called like the model."""

    def __init__(self, handle: DeploymentHandle) -> None:
        self._handle, self._answered_at = handle, -float("inf")

    async def __call__(self, *arguments: object) -> Any:
        try:
            try:
                answer = await self._handle.remote(*arguments)
            except RayActorError:  # its replica died; only once, in case the photo did that
                answer = await self._handle.remote(*arguments)
        except (RayActorError, RayServeException) as error:
            raise Refusal(503, "The model is restarting. Try again.") from error
        self._answered_at = time.monotonic()
        if isinstance(answer, PhotorayError):
            raise answer
        return answer

    async def check_ready(self) -> None:
        """A busy model is ready too, and a ping would wait in its queue."""
        if time.monotonic() - self._answered_at > _READY_SECONDS:
            try:
                async with asyncio.timeout(_READY_SECONDS):
                    await self._handle.ping.remote()
            except (TimeoutError, RayActorError, RayTaskError, RayServeException) as error:
                raise Refusal(503, "No replica of the model is running.") from error


@serve.ingress()
class Gateway:
    def __init__(self, settings: Settings, **handles: DeploymentHandle) -> None:
        keep_replica_on_node_address()
        models = {name: _Remote(handle) for name, handle in handles.items()}
        if finder := Finder(_awaited_table(settings.table)) if settings.table else None:
            finder.warm()
        self._api = create_app(
            Models(**models),
            finder,
            allow=settings.allow,
            tokens=Tokens.from_environment(),
            limits=Limits.from_environment(),
            check_ready=models["score"].check_ready,
        )

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def drain(self) -> None:
        """Serve's own shutdown would stop the proxy, or the models, under running requests."""
        await self._api.state.admitted.drain()


def _deployment(kind: type, name: str, settings: Settings, at_once: int, **resources: float) -> serve.Deployment:
    return serve.deployment(
        kind,
        name=name,
        ray_actor_options=resources,
        max_ongoing_requests=at_once,
        autoscaling_config={
            "min_replicas": settings.min_replicas,
            "max_replicas": max(settings.min_replicas, settings.max_replicas),
            "target_ongoing_requests": at_once / 2,
            "upscale_delay_s": 10,
        },
        max_surge_percent=25,  # in an update, a new replica is ready before an old one stops
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.5,
        graceful_shutdown_timeout_s=60,
        logging_config=LOGGING,
    )


def build(args: dict[str, Any]) -> serve.Application:
    """`args` are the fields of Settings."""
    settings = Settings.from_environment(**args)
    on_gpu, models = settings.device == "cuda", served_by(settings)
    resources = {"num_cpus": settings.cores, "num_gpus": on_gpu / len(models)}  # a replica of each shares a GPU
    at_once = _PHOTOS_PER_GPU if on_gpu else _PHOTOS_PER_CORE * settings.cores
    handles = {
        name: _deployment(ModelReplica, name, settings, at_once, **resources).bind(kind, settings)
        for name, kind in models.items()
    }
    # Twice the queue, so that the gateway's limiter refuses what is too much, rather than Serve holding it.
    at_once = 2 * Limits.from_environment().max_queue
    return _deployment(Gateway, "gateway", settings, at_once, num_cpus=_GATEWAY_CORES).bind(settings, **handles)
