"""A connection to Ray that is quiet and, when photoray starts the cluster, never leaves loopback."""

import contextlib
import logging
import os
import secrets
import socket
import warnings
from collections.abc import Iterator
from unittest import mock
from urllib.parse import urlsplit

import psutil

from ..errors import PhotorayError

LOCAL, NONE = "local", "none"
_TOKEN = secrets.token_hex(32)
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0"}
_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if psutil.MACOS else "lo",
}


def chosen_cluster(option: str | None) -> str | None:
    """The option, else RAY_ADDRESS, else None for photoray to decide."""
    return option or os.environ.get("RAY_ADDRESS") or None


@contextlib.contextmanager
def connected(address: str, cores: int) -> Iterator[None]:
    """Joins `address`, or starts a cluster with `cores` for LOCAL. A connection the caller has made is used as is."""
    with _session(address, cores, show_logs=False):
        hush()
        yield


def own_cluster(cores: int) -> contextlib.AbstractContextManager[None]:
    """For a server: what its actors log comes to this process's stderr."""
    return _session(LOCAL, cores, show_logs=True)


@contextlib.contextmanager
def _session(address: str, cores: int, show_logs: bool) -> Iterator[None]:
    with mock.patch.dict(os.environ, _QUIET | (_LOOPBACK if address == LOCAL else {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="ray")
        warnings.filterwarnings("ignore", "lance is not fork-safe")  # Ray forks only to start other programs
        import ray

        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # restarts have no named parameter yet
        if ray.is_initialized():
            yield
            return
        try:
            if address == LOCAL:
                _start(cores, show_logs)
            else:
                _join(address)
            yield
        finally:
            started = _ray_processes() if address == LOCAL else []
            ray.shutdown()
            for process in started:
                with contextlib.suppress(psutil.Error):
                    process.kill()


def keep_replica_on_node_address() -> None:
    """Called as a Serve replica starts. Its gRPC server would listen on every interface, even in a loopback cluster."""
    import ray
    from ray._common import tls_utils
    from ray.serve._private import replica

    host = ray.util.get_node_ip_address()
    address = f"[{host}]:0" if ":" in host else f"{host}:0"
    mock.patch.object(
        replica, "add_port_to_grpc_server", lambda server, _: tls_utils.add_port_to_grpc_server(server, address)
    ).start()


def _ray_processes() -> list[psutil.Process]:
    """The raylet's children. Its agents would otherwise outlive it by a minute."""
    with contextlib.suppress(psutil.Error):
        return [p for child in psutil.Process().children() if child.name() == "raylet" for p in child.children(True)]
    return []


def hush() -> None:
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = context.enable_auto_log_stats = False
    for name in ("ray", "ray.data", "ray.train"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _start(cores: int, show_logs: bool) -> None:
    import ray
    from ray._private import node, ray_constants

    # Ray keeps one token per process, and would save one of its own making in the user's home.
    os.environ.setdefault("RAY_AUTH_TOKEN", _TOKEN)
    with (
        # The dashboard's process asks cloud metadata addresses where it runs, even when it is switched off.
        mock.patch.object(node.Node, "start_api_server"),
        mock.patch.object(node.Node, "start_monitor"),
        contextlib.nullcontext() if show_logs else mock.patch.object(node.Node, "start_log_monitor"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        ray.init(
            LOCAL,
            num_cpus=cores,
            include_dashboard=False,
            log_to_driver=show_logs,
            logging_level=logging.CRITICAL,
            _node_ip_address="127.0.0.1",
        )


def _join(address: str) -> None:
    import ray
    from ray.exceptions import RayError

    if address.startswith(("ray://", "http://", "https://")):
        raise PhotorayError(
            f"Ray Data cannot run through {address}. Give the head's HOST:PORT, or use `ray job submit`."
        )
    try:
        if address != "auto":
            # Ray itself would keep trying for many minutes.
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 6379), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise PhotorayError(f"Cannot join the Ray cluster at {address}: {error}") from error
