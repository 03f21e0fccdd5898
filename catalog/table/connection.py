"""Reaching a Lance dataset: with current credentials, and again after a lost race or an outage."""

import random
import re
import time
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
_DISK_FULL = re.compile("No space left|quota exceeded|XMinioStorageFull")
Result = TypeVar("Result")


def plain_reason(error: Exception) -> str:
    """Lance's message without its source locations."""
    return re.sub(r",? (location: )?\S+\.rs:\d+:\d+", "", str(error)).strip()


class Connection:
    def __init__(self, uri: str) -> None:
        self.uri = uri
        self._session = lance.Session(metadata_cache_size_bytes=128 << 20)  # pyright: ignore[reportPrivateImportUsage]
        self._newest_version = 0

    def options(self) -> dict[str, str]:
        return store_for(self.uri).lance_options()

    def open(self, version: int | None = None) -> lance.LanceDataset:
        """Opened anew each time, which picks up other writers' commits."""
        if store_for(self.uri).has_expiring_keys():
            from .renewal import RenewingKeys  # imported late: Lance's namespace client is slow to load

            keys = RenewingKeys(self.uri)
            dataset = lance.LanceDataset(
                self.uri,
                version,
                storage_options=keys.options(),
                session=self._session,
                namespace_client=keys,
                table_id=["table"],
            )
        else:
            dataset = lance.dataset(self.uri, version, storage_options=self.options(), session=self._session)
        if version is None:
            self._newest_version = dataset.version
        return dataset

    def retrying(self, action: Callable[[], Result]) -> Result:
        """Gives up only on failures in a row. A long action may meet any number while the table moves on."""
        lost_seconds, failed_at_version = 0.0, None
        while True:
            started = time.monotonic()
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
                is_conflict = bool(_CONFLICT.search(reason))
                is_outage = not is_local(self.uri) and bool(_OUTAGE.search(reason))
                if self._newest_version != failed_at_version:
                    lost_seconds, failed_at_version = 0.0, self._newest_version
                elif not is_conflict:  # the time before a conflict went into work, not into waiting
                    lost_seconds += time.monotonic() - started
                if not (is_conflict or is_outage) or lost_seconds > max(patience(), 5):
                    raise PhotorayError(f"Cannot use the table {self.uri}: {reason}") from error
                pause = random.uniform(0.1, 1)
                time.sleep(pause)
                lost_seconds += pause
