"""The Ray Serve application. A RayService imports `photoray.serve.application:build`.

    proxy (guards) ─ api (routes, table, scoring) ─ label, ask (if asked for)

The scorer shares the API's replicas, since passing a camera's JPEG to another costs a tenth as much as scoring it.
"""

import asyncio
import math
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayActorError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from ..catalog.table.table import Table
from ..cluster.session import keep_replica_on_node_address
from ..errors import PhotorayError
from .loading import load_api, load_model, warm_search
from .problems import Refusal, log
from .served import Served, heavy_models
from .settings import Limits, Settings

LOGGING = {"log_level": "WARNING", "enable_access_log": False}  # the proxy's Recorder logs each request once
_REQUESTS_PER_CORE = 2  # a replica with more is busy, if only with decoding for its GPU


async def _prepare_replica(settings: Settings) -> None:
    keep_replica_on_node_address()
    while settings.wait_for_table and settings.table and not await asyncio.to_thread(Table(settings.table).exists):
        log.warning("Waiting for the table %s.", settings.table)
        await asyncio.sleep(10)


class HeavyModel:
    async def __init__(self, kind: type[Served], settings: Settings) -> None:
        await _prepare_replica(settings)
        self.model = await load_model(kind, settings)

    async def __call__(self, *arguments: object) -> object:
        """A photo's fault travels as a value, since Serve would log an exception as the replica's."""
        try:
            return await self.model(*arguments)
        except PhotorayError as error:
            return error


class _Remote:
    """A heavy model's deployment, called like the model."""

    def __init__(self, handle: DeploymentHandle) -> None:
        self._handle = handle

    async def __call__(self, *arguments: object) -> Any:
        try:
            answer = await self._handle.remote(*arguments)
        except (RayActorError, RayServeException) as error:
            raise Refusal(503, "The model is restarting. Try again.") from error
        if isinstance(answer, PhotorayError):
            raise answer
        return answer


@serve.ingress()
class Api:
    async def __init__(self, settings: Settings, **heavy: DeploymentHandle) -> None:
        await _prepare_replica(settings)
        self._api = await load_api(settings, {name: _Remote(handle) for name, handle in heavy.items()})
        await warm_search(self._api)  # before it takes traffic from a replica that is warm

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def drain(self) -> None:
        """Serve's own shutdown would stop the proxy, or the heavy models, under running requests."""
        await self._api.state.admitted.drain()


def deployment_options(settings: Settings) -> dict[str, dict[str, Any]]:
    """Serve's options for each deployment, by its name."""
    names = ["api", *heavy_models(settings)]
    options = {
        "ray_actor_options": _replica_resources(settings, deployments=len(names)),
        "max_replicas_per_node": settings.max_replicas_per_node,
        # More than the limiter admits, so that a probe never waits behind photos.
        "max_ongoing_requests": 2 * Limits.from_environment().max_queue,
        "autoscaling_config": {
            "min_replicas": settings.min_replicas,
            "max_replicas": max(settings.min_replicas, settings.max_replicas),
            "target_ongoing_requests": _REQUESTS_PER_CORE * settings.cores,
            "upscale_delay_s": 10,
        },
        "max_surge_percent": 25,  # in an update, a new replica is ready before an old one stops
        "health_check_period_s": 2,
        "graceful_shutdown_wait_loop_s": 0.5,
        "graceful_shutdown_timeout_s": 60,
        "logging_config": LOGGING,
    }
    return {name: {"name": name, **options} for name in names}


def _replica_resources(settings: Settings, deployments: int) -> dict[str, float]:
    """One replica of each deployment shares a GPU, and so the cores beside it too."""
    on_gpu = settings.device == "cuda"
    share = math.floor(100 / deployments) / 100  # rounded down, so that all the shares fit
    return {
        "num_cpus": settings.cores * share if on_gpu or settings.share_cores else settings.cores,
        "num_gpus": share if on_gpu else 0,
    }


def build(args: dict[str, Any]) -> serve.Application:
    """`args` are the fields of Settings."""
    settings = Settings.from_environment(**args)
    options = deployment_options(settings)
    heavy = {
        name: serve.deployment(HeavyModel, **options[name]).bind(kind, settings)
        for name, kind in heavy_models(settings).items()
    }
    return serve.deployment(Api, **options["api"]).bind(settings, **heavy)
