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
Result = TypeVar("Result")


def plain_reason(error: Exception) -> str:
    """Lance's message without its source locations."""
    return re.sub(r",? (location: )?\S+\.rs:\d+:\d+", "", str(error)).strip()


class Connection:
    def __init__(self, uri: str) -> None:
        self.uri = uri
        self._session = lance.Session(metadata_cache_size_bytes=128 << 20)  # pyright: ignore[reportPrivateImportUsage]

    def options(self) -> dict[str, str]:
        return store_for(self.uri).lance_options()

    def open(self, version: int | None = None) -> lance.LanceDataset:
        """Opened anew each time, which picks up other writers' commits and renewed credentials."""
        return lance.dataset(self.uri, version, storage_options=self.options(), session=self._session)

    def retrying(self, action: Callable[[], Result]) -> Result:
        deadline = None
        while True:
            try:
                return action()
            except (OSError, RuntimeError, ValueError) as error:
                reason = plain_reason(error)
                if re.search("No space left|quota exceeded|XMinioStorageFull", reason):
                    raise PhotorayError(
                        f"The disk that holds {self.uri} is full. Committed rows are safe; free space and run again."
                    ) from error
                if "Error applying filter expression" in reason:  # such as a division by zero
                    raise UsageError(f"The condition fails on some row: {reason.rpartition('error: ')[2]}") from error
                deadline = deadline or time.monotonic() + max(patience(), 5)
                passing = _CONFLICT.search(reason) or (not is_local(self.uri) and _OUTAGE.search(reason))
                if not passing or time.monotonic() > deadline:
                    raise PhotorayError(f"Cannot use the table {self.uri}: {reason}") from error
                time.sleep(random.uniform(0.1, 1))
