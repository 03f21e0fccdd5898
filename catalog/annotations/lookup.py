"""What people have said about a photo that was scored outside the table."""

import pyarrow as pa

from ..table.table import Table
from .recognition import Recogniser
from .record import AnnotationLog, Value


class AnnotationLookup:
    """Each call sees the latest annotations."""

    def __init__(self, table: Table) -> None:
        self._log, self._recogniser = AnnotationLog(table), Recogniser(table)

    def about(self, row: pa.Table) -> dict[str, Value]:
        """By column. `row` has the photo's hash, facts and vectors."""
        annotations, picture = self._log.latest(), row["content_hash"][0].as_py()
        if annotations and picture not in annotations:
            self._recogniser = self._recogniser.refreshed()
            [picture] = self._recogniser.pictures_in(row)
        return {column: annotation.value for column, annotation in annotations.get(picture or "", {}).items()}
