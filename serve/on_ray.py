"""The runner for several GPUs or machines: Ray Serve, on a cluster of its own or on one that it joins."""

import asyncio
import contextlib
import logging
import math
import os
import signal
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..cluster.cores import usable_cores
from ..cluster.session import LOCAL, connected, own_cluster
from ..cluster.sizing import MOST_CORES_PER_ACTOR, Node, live_nodes, within_memory
from ..errors import PhotorayError
from ..models.encoder.checkpoint import checkpoint_folder
from ..models.runtime.choice import choose_runtime
from .addresses import listen
from .served import ServedScorer, heavy_models, memory_per_core
from .settings import NODE_ENVIRONMENT, Limits, Settings, Tokens

if TYPE_CHECKING:
    from ray.serve.handle import DeploymentHandle

log = logging.getLogger(__name__)
_LAST_ANSWERS_SECONDS = 1  # for the proxy to pass them on
# One machine needs less of Ray's bookkeeping, which would take a tenth of a core from the models.
_LESS_BOOKKEEPING = {
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_enable_metrics_collection": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_task_events_report_interval_ms": "0",
}
_PLAIN_LOGS = {"RAY_DEDUP_LOGS": "0", "RAY_COLOR_PREFIX": "0", "PYTHONWARNINGS": "ignore"}


def serve_on_ray(settings: Settings, host: str, port: int, cluster: str, announce: Callable[[], None]) -> None:
    """Takes over the process: it sets Ray's variables in the environment, and handles SIGTERM."""
    limits = Limits.from_environment()
    for kind in (ServedScorer, *heavy_models(settings).values()):
        kind(settings).choose()  # here a fault gets a plain message
    if cluster == LOCAL:
        listen(host, port).close()  # Serve would silently share the port with another Serve
        settings = settings.changed(device=choose_runtime(settings.precision, settings.device).device)
        checkpoint_folder(with_text=bool(settings.table))  # here a first download shows its progress
        os.environ.update(NODE_ENVIRONMENT | _LESS_BOOKKEEPING | _PLAIN_LOGS)
        session, variables = own_cluster(usable_cores()), {}
    else:
        session, variables = connected(cluster, usable_cores()), _variables_for_nodes()
    log.info("Starting. A model's first start on a machine takes a minute or two, to compile it.")
    with session, contextlib.ExitStack() as cleanup, contextlib.suppress(KeyboardInterrupt):
        from ray import serve

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        if cluster != LOCAL:
            _refuse_running_serve()
            cleanup.callback(serve.shutdown)
        api = _deploy(fitted(settings, live_nodes()), host, port, variables)
        with contextlib.suppress(KeyboardInterrupt):
            announce()
            while live_nodes():
                time.sleep(5)
            raise PhotorayError("Ray has stopped, perhaps for lack of memory.")
        asyncio.run(_drain(api, limits.request_seconds))


def fitted(settings: Settings, nodes: Sequence[Node]) -> Settings:
    """Sized to the nodes: a replica for each GPU, or for each eight cores, started as the load grows."""
    device = settings.device
    if device == "auto":
        device = "cuda" if any(node.gpus for node in nodes) else "cpu"
    if device == "cuda":
        usable = [node for node in nodes if node.gpus]
        cores = int(min((node.cores // node.gpus for node in usable), default=1))
        replicas = sum(int(node.gpus) for node in usable)
    else:
        usable = within_memory([node for node in nodes if node.cores >= 1], memory_per_core(settings))
        smallest = min((node.cores for node in usable), default=1)
        cores = int(smallest // math.ceil(smallest / MOST_CORES_PER_ACTOR))
        replicas = sum(int(node.cores // cores) for node in usable) if device == "cpu" else 1
    # With no usable node yet, one small replica makes an autoscaler add one.
    return settings.changed(
        device=device, cores=max(1, cores), max_replicas=max(1, replicas), share_cores=True, wait_for_table=False
    )


def _variables_for_nodes() -> dict[str, str]:
    """A joined cluster's proxies and replicas do not inherit this process's environment."""
    names = [f"PHOTORAY_{name.upper()}" for name in (*Limits.model_fields, "refresh_seconds")]
    chosen = {name: os.environ[name] for name in names if name in os.environ}
    return NODE_ENVIRONMENT | chosen | Tokens.from_environment().hashed_variables()


def _refuse_running_serve() -> None:
    """Its proxies would keep their address and lack our guards, and stopping ours would stop its applications."""
    from ray import serve

    status = serve.status()
    if status.proxies or status.applications:
        raise PhotorayError(
            "Ray Serve already runs on this cluster. Add photoray.serve.application:build to its config, "
            "or stop it with `serve shutdown`."
        )


def _deploy(settings: Settings, host: str, port: int, variables: dict[str, str]) -> "DeploymentHandle":
    from ray import serve
    from ray.exceptions import RayError

    from .application import LOGGING, build

    try:
        serve.start(
            http_options={"host": host, "port": port},
            logging_config=LOGGING,
            # The proxies and replicas inherit the controller's variables.
            controller_options={"runtime_env": {"env_vars": variables}} if variables else None,
        )
        return serve.run(build(dict(settings)), name="photoray")
    except (RuntimeError, TimeoutError, RayError) as error:
        raise PhotorayError(f"The server did not start: {str(error).strip().splitlines()[-1]}") from error


async def _drain(api: "DeploymentHandle", seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await api.broadcast("drain").results_async(timeout_s=seconds, return_exceptions=True)
    await asyncio.sleep(_LAST_ANSWERS_SECONDS)
