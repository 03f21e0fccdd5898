"""One command's turn at a table: a sign of life while it works, a restore point, and a summary at the end."""

import contextlib
import json
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from ...errors import PhotoError, PhotorayError
from ..table.history import add_restore_point, release
from ..table.table import Table
from .summary import Summary

_BEAT_SECONDS = 30
_SILENT_SECONDS = 300  # after which a run on another machine is taken for dead
_SUMMARIES_KEPT = 1000


class Run:
    def __init__(self, table: Table, command: str) -> None:
        now = datetime.now(UTC)
        name = f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"
        self.table, self.summary = table, Summary(run=name, command=command, table=table.uri, started_at=now)
        self._sign = f"{table.extras}/active/{name}.json"
        self._ended, self._beating = threading.Event(), None
        self._version_before: int | None = None
        self.has_written = False

    def begin(self, alone: bool = False) -> None:
        """Announces the run before it looks for others, so of two that start together at least one sees the other."""
        self._beat(alone)
        self._beating = threading.Thread(target=self._keep_beating, args=[alone], daemon=True)
        self._beating.start()
        for other in self._others():
            if alone or other["alone"]:
                raise PhotorayError(
                    f"`photoray {other['command']}` is using {self.table.uri} (process {other['pid']} on "
                    f"{other['host']}). Try again when it has ended."
                )
        self._version_before = self.table.latest().version

    def will_write(self) -> None:
        """A run that changes nothing leaves no restore point, so quiet nights do not push out useful ones."""
        if not self.has_written and self._version_before is not None:
            add_restore_point(self.table, self.summary.run, self._version_before)
        self.has_written = True

    def _beat(self, alone: bool) -> None:
        sign = {"command": self.summary.command, "host": socket.gethostname(), "pid": os.getpid(), "alone": alone}
        self.table.store.write(self._sign, json.dumps(sign | {"at": time.time()}).encode())

    def _keep_beating(self, alone: bool) -> None:
        while not self._ended.wait(_BEAT_SECONDS):
            with contextlib.suppress(PhotorayError):
                self._beat(alone)
                self._save()

    def _others(self) -> Iterator[dict[str, object]]:
        store = self.table.store
        for file in store.files(f"{self.table.extras}/active"):
            if file.uri != self._sign and file.uri.endswith(".json"):
                with contextlib.suppress(PhotoError):  # it ended just now
                    sign = json.loads(store.read(file.uri))
                    dead_here = sign["host"] == socket.gethostname() and not _is_alive(sign["pid"])
                    if dead_here or time.time() - sign["at"] > _SILENT_SECONDS:
                        release(self.table, file.uri.rpartition("/")[2].removesuffix(".json"))
                        store.delete(file.uri)
                    else:
                        yield sign

    def _save(self) -> None:
        summary = self.summary
        summary.seconds = round((datetime.now(UTC) - summary.started_at).total_seconds(), 2)
        self.table.store.write(
            f"{self.table.extras}/runs/{summary.run}.json", summary.model_dump_json(indent=2).encode()
        )

    def end(self, error: BaseException | None) -> None:
        self._ended.set()
        self.summary.outcome = "done" if not error else "failed" if isinstance(error, Exception) else "interrupted"
        self.summary.message = str(error) if isinstance(error, Exception) else None
        # Storage that has just failed the run must not hide that failure behind a second one.
        with contextlib.suppress(*([PhotorayError] if error else [])):
            if self._beating:
                self._beating.join()
                release(self.table, self.summary.run)
                self.table.store.delete(self._sign)
            if self._beating or self.table.exists():
                self._save()
                for file in self.table.store.files(f"{self.table.extras}/runs")[:-_SUMMARIES_KEPT]:
                    self.table.store.delete(file.uri)


def _is_alive(pid: int) -> bool:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _exit_on_signal(number: int, _: object) -> None:
    raise SystemExit(128 + number)


@contextlib.contextmanager
def running(table: Table, command: str) -> Iterator[Run]:
    """While it lasts SIGTERM unwinds the stack, as Ctrl-C does, so that finished rows get committed."""
    run = Run(table, command)
    takes_over = (
        threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )
    if takes_over:
        signal.signal(signal.SIGTERM, _exit_on_signal)
    try:
        yield run
    except BaseException as error:
        run.end(error)
        raise
    else:
        run.end(None)
    finally:
        if takes_over:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def scrub_summaries(table: Table, uris: Collection[str]) -> None:
    """A failed run's message is the one part of a summary that may name a photo."""
    for file in table.store.files(f"{table.extras}/runs"):
        summary = json.loads(table.store.read(file.uri)) if file.uri.endswith(".json") else {}
        if summary.get("message") and any(uri in summary["message"] for uri in uris):
            table.store.write(file.uri, json.dumps(summary | {"message": "(erased)"}, indent=2).encode())


def recent_summaries(table: Table, count: int) -> list[Summary]:
    """Newest first."""
    files = [file for file in table.store.files(f"{table.extras}/runs") if file.uri.endswith(".json")]
    return [Summary.model_validate_json(table.store.read(file.uri)) for file in reversed(files[-count:])]
