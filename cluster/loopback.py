"""A local Ray that stays on loopback. Ray has no options for that, so this module alone uses its private parts."""

import contextlib
import logging
import secrets
from collections.abc import Iterator

import psutil

from ..errors import PhotorayError

# Before adding a version, check that it still has the names used below, and run tests/cluster on it.
KNOWN_VERSIONS = ("2.59", "2.60", "2.61")
# What the cluster's processes must find in their environment.
ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo0" if psutil.MACOS else "lo"}
# Ray keeps one token per process, and would save one of its own making in the user's home.
TOKEN = secrets.token_hex(32)


def start(cores: int, show_logs: bool) -> None:
    import ray

    _require_known_version()
    from ray._private import ray_constants
    from ray._private.node import Node

    with contextlib.ExitStack() as changes:
        # The dashboard's process asks cloud metadata addresses where it runs, even when it is switched off.
        unwanted = ["start_api_server", "start_monitor"]
        if not show_logs:
            unwanted.append("start_log_monitor")
        for method in unwanted:
            changes.enter_context(_replaced(Node, method, lambda *_, **__: None))
        changes.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        ray.init(
            "local",
            num_cpus=cores,
            include_dashboard=False,
            log_to_driver=show_logs,
            logging_level=logging.CRITICAL,
            _node_ip_address="127.0.0.1",
        )


def stop() -> None:
    """Also ends the raylet's agents, which would outlive it by a minute."""
    import ray

    started = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if child.name() == "raylet":
                started += child.children(recursive=True)
    ray.shutdown()
    for process in started:
        with contextlib.suppress(psutil.Error):
            process.kill()


def keep_replica_on_node_address() -> None:
    """Called as a Serve replica starts. Its gRPC server would listen on every interface, even in a loopback cluster."""
    import ray

    host = ray.util.get_node_ip_address()
    if host not in ("127.0.0.1", "::1"):  # a cluster that photoray joined, whose owner decides what is reachable
        return
    _require_known_version()
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    address = f"[{host}]:0" if ":" in host else f"{host}:0"
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)  # pyright: ignore[reportPrivateImportUsage]


def _require_known_version() -> None:
    import ray

    if ".".join(ray.__version__.split(".")[:2]) not in KNOWN_VERSIONS:
        raise PhotorayError(
            f"photoray cannot keep a local Ray {ray.__version__} on loopback. Install Ray {KNOWN_VERSIONS[-1]}, "
            "give --cluster the address of a cluster that you have started, or use --cluster none."
        )


@contextlib.contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
