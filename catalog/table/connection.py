"""Reaching a Lance dataset: with current credentials, and again after a lost race or an outage."""

import contextlib
import random
import re
import threading
import time
import weakref
from collections.abc import Callable
from typing import TypeVar

import lance

from ...archive.storage import is_local, patience, store_for
from ...errors import PhotorayError, UsageError

# A creator that has just lost the race looks for the version that it started from, 0, which never exists.
_CONFLICT = re.compile(
    r"conflict|preempted|concurrent|contention|incompatible transaction|Dataset already exists"
    r"|/(0|18446744073709551615)\.manifest was not found",
    re.IGNORECASE,
)
_OUTAGE = re.compile("error sending request|HTTP error|timed out|SlowDown|status code: 5|body error", re.IGNORECASE)
_DENIED = re.compile("ExpiredToken|TokenRefreshRequired|400 Bad Request|403 Forbidden")
_DISK_FULL = re.compile("No space left|quota exceeded|XMinioStorageFull")
Result = TypeVar("Result")


def plain_reason(error: Exception) -> str:
    """Lance's message without its source locations."""
    return re.sub(r",? (location: )?\S+\.rs:\d+:\d+", "", str(error)).strip()


def is_conflict(error: Exception) -> bool:
    return bool(_CONFLICT.search(plain_reason(error)))


class Connection:
    def __init__(self, uri: str) -> None:
        self.uri = uri
        self._session = lance.Session(metadata_cache_size_bytes=128 << 20)  # pyright: ignore[reportPrivateImportUsage]
        self._newest_version = 0
        self._keys: dict[str, str] = {}  # the storage options last used
        self._in_use: weakref.WeakSet[lance.LanceDataset] = weakref.WeakSet()
        self._renewing = threading.Lock()

    def options(self) -> dict[str, str]:
        return store_for(self.uri).lance_options()

    def open(self, version: int | None = None) -> lance.LanceDataset:
        """Opened anew each time, which picks up other writers' commits."""
        keys = self.options()
        dataset = lance.dataset(self.uri, version, storage_options=keys, session=self._session)
        if version is None:
            self._newest_version = dataset.version
        with self._renewing:
            if keys != self._keys:
                self._renew(keys)
            self._in_use.add(dataset)
        return dataset

    def _renew(self, keys: dict[str, str]) -> None:
        """A dataset keeps the keys that it was opened with, so those still held, as by a server, are opened again.

        Lance can call back for new keys instead, but deadlocks when it does so in a call that holds the GIL.
        """
        for dataset in list(self._in_use):
            with contextlib.suppress(OSError, ValueError):  # as when its version is pruned; its holder will hear so
                dataset.__init__(self.uri, dataset.version, storage_options=keys, session=self._session)
        self._keys = keys

    def retrying(self, action: Callable[[], Result]) -> Result:
        """Gives up only on failures in a row. A long action may meet any number while the table moves on."""
        lost_seconds, failed_at_version = 0.0, None
        while True:
            started, keys_before = time.monotonic(), self._keys
            try:
                return action()
            except (OSError, RuntimeError, ValueError) as error:
                reason = plain_reason(error)
                if _DISK_FULL.search(reason):
                    raise PhotorayError(
                        f"The disk that holds {self.uri} is full. Committed rows are safe; free space and run again."
                    ) from error
                if "Error applying filter expression" in reason:  # such as a division by zero
                    raise UsageError(f"The condition fails on some row: {reason.rpartition('error: ')[2]}") from error
                is_outage = not is_local(self.uri) and bool(_OUTAGE.search(reason))
                keys_expired = bool(_DENIED.search(reason)) and self.options() != keys_before
                if self._newest_version != failed_at_version:
                    lost_seconds, failed_at_version = 0.0, self._newest_version
                elif is_outage:  # the time before any other failure went into work, not into waiting
                    lost_seconds += time.monotonic() - started
                if not (is_conflict(error) or is_outage or keys_expired) or lost_seconds > max(patience(), 5):
                    raise PhotorayError(f"Cannot use the table {self.uri}: {reason}") from error
                pause = random.uniform(0.1, 1)
                time.sleep(pause)
                lost_seconds += pause
