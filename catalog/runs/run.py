"""One command's turn at a table: a lease while it works, a restore point, and a summary at the end."""

import contextlib
import json
import secrets
import signal
import threading
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from ...errors import PhotorayError
from ..table.history import add_restore_point, release
from ..table.table import Table
from ..table.workers import Opener, Workers
from .lease import HEARTBEAT_SECONDS, Lease
from .staging import Staging, sweep_staged
from .summary import Summary

_SUMMARIES_KEPT = 1000


class Run:
    def __init__(self, table: Table, command: str) -> None:
        now = datetime.now(UTC)
        name = f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"
        self.table, self.summary = table, Summary(run=name, command=command, table=table.uri, started_at=now)
        self.workers = Workers(table)  # a job on a cluster puts that cluster's here
        self._staging: Staging | None = None
        self._lease: Lease | None = None
        self._ended = threading.Event()
        self._saver = threading.Thread(target=self._keep_saving, daemon=True)
        self._version_before: int | None = None
        self.has_written = False

    def begin(self, alone: bool = False) -> None:
        """Takes a lease on the table, and migrates it if its format is older."""
        self._lease = Lease(self.table, self.summary.run, self.summary.command, alone)
        self._lease.acquire()
        self._saver.start()
        sweep_staged(self.table)
        self.table.upgrade()
        self._version_before = self.table.latest().version

    def staging(self) -> Staging:
        """Call it after `begin`."""
        self._staging = self._staging or Staging.create(self.table, self.summary.run)
        return self._staging

    def opener(self) -> Opener:
        """For workers that are to write the table."""
        return self.staging().open_table

    def will_write(self) -> None:
        """A run that changes nothing leaves no restore point, so quiet nights do not push out useful ones."""
        if not self.has_written and self._version_before is not None:
            add_restore_point(self.table, self.summary.run, self._version_before)
        self.has_written = True

    def _keep_saving(self) -> None:
        while not self._ended.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(PhotorayError):
                self._save()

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
            if self._saver.is_alive():
                self._saver.join()
            if self._lease:
                try:
                    release(self.table, self.summary.run)
                finally:
                    self._lease.release()
            if self._staging:
                sweep_staged(self.table)
            if self._lease or self.table.exists():
                self._save()
                for file in self.table.store.files(f"{self.table.extras}/runs")[:-_SUMMARIES_KEPT]:
                    self.table.store.delete(file.uri)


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
