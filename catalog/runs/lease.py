"""Keeping writers apart from commands, such as `forget`, that need the table to themselves.

Every writer keeps a small file fresh in the table's folder. It writes its own before it reads the others', so of two
that start together at least one sees the other. That needs no lock from the storage.
"""

import contextlib
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator

from pydantic import BaseModel

from ...errors import PhotoError, PhotorayError
from ..table.history import release
from ..table.migration import FORMAT
from ..table.table import Table

HEARTBEAT_SECONDS = 30
_EXPIRY_SECONDS = 300  # of silence, after which a holder on another machine is taken for dead
_WAIT_SECONDS, _POLL_SECONDS = 60, 0.05


class TableBusyError(PhotorayError):
    pass


class Holder(BaseModel):
    command: str
    host: str
    pid: int
    at: float  # the last heartbeat
    alone: bool
    brief: bool = False  # soon over, and so worth waiting for
    format: int = 1  # the one that it writes

    def is_dead(self) -> bool:
        if time.time() - self.at > _EXPIRY_SECONDS:
            return True
        return self.host == socket.gethostname() and not _is_alive(self.pid)


def lease_file(table: Table, name: str) -> str:
    return f"{table.extras}/active/{name}.json"


class Lease:
    def __init__(self, table: Table, name: str, command: str, alone: bool = False, brief: bool = False) -> None:
        self._table, self._uri = table, lease_file(table, name)
        self._folder = self._uri.rpartition("/")[0]
        self._holder = Holder(
            command=command, host=socket.gethostname(), pid=os.getpid(), at=0, alone=alone, brief=brief, format=FORMAT
        )
        self._is_written = False
        self._released = threading.Event()
        self._heartbeat = threading.Thread(target=self._keep_renewing, daemon=True)

    def acquire(self) -> None:
        """Waits for brief writers that it excludes, while no new one starts. Release it even if this fails."""
        self._renew()
        self._is_written = True
        self._heartbeat.start()
        deadline = time.monotonic() + _WAIT_SECONDS
        while rivals := [other for other in self._others() if self._excludes(other)]:
            rival = min(rivals, key=lambda other: other.brief)
            if not rival.brief or time.monotonic() > deadline:
                raise TableBusyError(
                    f"`photoray {rival.command}` is using {self._table.uri} (process {rival.pid} on {rival.host}). "
                    "Try again when it has ended."
                )
            time.sleep(_POLL_SECONDS)

    def release(self) -> None:
        self._released.set()
        if self._heartbeat.is_alive():
            self._heartbeat.join()
        if self._is_written:
            self._table.store.delete(self._uri)

    def _excludes(self, other: Holder) -> bool:
        # A migration would end an older photoray's run halfway.
        return self._holder.alone or other.alone or other.format < FORMAT

    def _renew(self) -> None:
        self._holder.at = time.time()
        self._table.store.write(self._uri, self._holder.model_dump_json().encode())

    def _keep_renewing(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(PhotorayError):
                self._renew()

    def _others(self) -> Iterator[Holder]:
        store = self._table.store
        for file in store.files(self._folder):
            if file.uri == self._uri or not file.uri.endswith(".json"):
                continue
            try:
                other = Holder.model_validate_json(store.read(file.uri))
            except PhotoError as error:
                if store.stat(file.uri):
                    raise PhotorayError(f"{file.uri} {error}.") from error
                continue  # released just now
            if other.is_dead():
                release(self._table, file.uri.rpartition("/")[2].removesuffix(".json"))
                store.delete(file.uri)
            else:
                yield other


def _is_alive(pid: int) -> bool:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.contextmanager
def brief_lease(table: Table, command: str, wait_seconds: float = _WAIT_SECONDS) -> Iterator[None]:
    """For a write that is no run, such as a rating. It gives way to `forget` and `rollback`, and waits for them."""
    deadline = time.monotonic() + wait_seconds
    while True:
        with contextlib.ExitStack() as stack:
            lease = Lease(table, secrets.token_hex(8), command, brief=True)
            stack.callback(lease.release)
            try:
                lease.acquire()
            except TableBusyError:
                if time.monotonic() >= deadline:
                    raise
            else:
                yield
                return
        time.sleep(4 * _POLL_SECONDS)
