"""A connection to Ray, which leaves the caller's logging, environment and signal handlers as it found them."""

import contextlib
import importlib
import logging
import os
import signal
import socket
import threading
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..errors import PhotorayError
from . import loopback
from .loopback import keep_replica_on_node_address

if TYPE_CHECKING:
    from ray.data import DataContext

__all__ = [
    "LOCAL",
    "NONE",
    "chosen_cluster",
    "connected",
    "environment",
    "handler_kept",
    "hide_progress",
    "keep_replica_on_node_address",
    "own_cluster",
]

LOCAL, NONE = "local", "none"
_RAY_LOGGERS = ("ray", "ray.data", "ray.train")


def chosen_cluster(option: str | None) -> str | None:
    """The option, else RAY_ADDRESS, else None for photoray to decide."""
    return option or os.environ.get("RAY_ADDRESS") or None


@contextlib.contextmanager
def connected(address: str, cores: int) -> Iterator[None]:
    """Joins `address`, or starts a cluster with `cores` for LOCAL. A connection the caller has made is used as is."""
    import ray

    if ray.is_initialized():
        yield
        return
    importlib.import_module("ray.data")  # which sets its logger's level, and so must come before the silence
    with _silenced(_RAY_LOGGERS), _session(address, cores, show_logs=False):
        yield


@contextlib.contextmanager
def own_cluster(cores: int) -> Iterator[None]:
    """For a server: what its actors log comes to this process's stderr."""
    import ray

    if ray.is_initialized():
        yield
        return
    with _silenced(("ray",)), _session(LOCAL, cores, show_logs=True):
        yield


def hide_progress(context: "DataContext") -> None:
    """Give it the context of one of photoray's own datasets, which is a copy of the caller's."""
    context.enable_progress_bars = context.print_on_execution_start = context.enable_auto_log_stats = False


@contextlib.contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Sets variables for a while. Those given as None keep their value, but also get it back afterwards."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _session(address: str, cores: int, show_logs: bool) -> Iterator[None]:
    import ray

    variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": None}  # some versions of Ray set the second
    if not show_logs:  # Ray's C++ part would print an error, and a harmless one, for every pool of restartable actors
        variables["RAY_BACKEND_LOG_LEVEL"] = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    if address == LOCAL:
        variables |= loopback.ENVIRONMENT | {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", loopback.TOKEN)}
    with environment(variables), handler_kept(signal.SIGTERM), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="ray")
        warnings.filterwarnings("ignore", "lance is not fork-safe")  # Ray forks only to start other programs
        try:
            with contextlib.nullcontext() if show_logs else _without_stderr():
                if address == LOCAL:
                    loopback.start(cores, show_logs)
                else:
                    _join(address)
            yield
        finally:
            if address == LOCAL:
                loopback.stop()
            else:
                ray.shutdown()


@contextlib.contextmanager
def _silenced(names: tuple[str, ...]) -> Iterator[None]:
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextlib.contextmanager
def handler_kept(number: signal.Signals) -> Iterator[None]:
    """Ray installs signal handlers of its own, and leaves them there when it has finished."""
    handler = signal.getsignal(number)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(number, handler)


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """Ray's C++ part announces its log level there as it connects. A failure to connect arrives as an exception."""
    stderr = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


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
