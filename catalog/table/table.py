"""The table of results. Reading never changes it; the first write upgrades an older format."""

from collections.abc import Callable, Mapping
from typing import Any

import lance
import pyarrow as pa

from ...archive.storage import canonical
from ...errors import UsageError
from .dataset import KeyedDataset, Result
from .migration import FORMAT_METADATA, is_current, migrate
from .previews import preview
from .settings import Settings, read_settings, write_settings


class Table(KeyedDataset):
    def __init__(self, location: str) -> None:
        if not location.strip():
            raise UsageError("The table's location is empty text. Give a folder or an s3:// URL.")
        super().__init__(canonical(location))
        self.name = self.uri.rpartition("/")[2].removesuffix(".lance")
        self.extras = f"{self.uri}/_photoray"  # Lance leaves this folder alone
        self.stored = KeyedDataset(self.uri)  # for its history, whose versions may be in any format
        self._was_current = False

    def _open(self, version: int | None = None) -> lance.LanceDataset:
        if version is None or not self._was_current:
            latest = super()._open()
            self._was_current = is_current(latest, self.uri)
            if not self._was_current:
                return preview(latest, self.uri, version)
            if version in (None, latest.version):
                return latest
        return super()._open(version)

    def is_current(self) -> bool:
        """Whether it is stored in today's format."""
        self._was_current = is_current(self.stored.latest(), self.uri)
        return self._was_current

    def require(self) -> None:
        """Raises unless there is a table that this photoray can open."""
        self.is_current()

    def upgrade(self) -> None:
        if not self.is_current():
            migrate(self.stored, self.uri)

    def change(self, action: Callable[[lance.LanceDataset], Result]) -> Result:
        def upgraded() -> lance.LanceDataset:
            dataset = KeyedDataset._open(self)
            if is_current(dataset, self.uri):
                return dataset
            self.upgrade()
            return KeyedDataset._open(self)

        return self._connection.retrying(lambda: action(upgraded()))

    def create(self, schema: pa.Schema) -> None:
        super().create(schema.with_metadata(FORMAT_METADATA))

    def settings(self) -> Settings:
        """Versioned with the rows, so a rollback restores both."""
        return read_settings(self.latest())

    def update_settings(
        self, section: str, changes: Mapping[str, Any], expected: Mapping[str, Any] | None = None
    ) -> None:
        """Sets the named entries of a section, in one commit, and leaves all others alone. None removes an entry.

        With `expected`, the section as the caller last saw it, it refuses to overwrite another writer's change.
        """
        self.change(lambda dataset: write_settings(dataset, section, changes, expected))
