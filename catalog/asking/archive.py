"""What a table knows about a photo. It is a file of its own so that asking without a table imports no Lance."""

import pyarrow as pa

from ...stages.config import Config
from ...stages.task import PhotoInput
from ..annotations.columns import as_predicted
from ..annotations.lookup import AnnotationLookup
from ..annotations.record import Value
from ..config import load_config
from ..photos.lookup import stored_row
from ..table.table import Table


class Archive:
    def __init__(self, location: str) -> None:
        self._table = Table(location)
        self._table.require()
        self._people = AnnotationLookup(self._table)
        self.config: Config = load_config(self._table)

    def row_of(self, photo: PhotoInput) -> pa.Table | None:
        """With the models' own values, whatever people have said."""
        row = stored_row(self._table, photo)
        return None if row is None else as_predicted(row)

    def corrections(self, row: pa.Table) -> dict[str, Value]:
        return self._people.about(row)
