"""Going from a photo to its stored row, which spares scoring it again."""

import lance
import pyarrow as pa
import xxhash

from ...archive.sources.listed import Listed
from ...errors import PhotoError
from ...stages.schema import HAS_RESULTS
from ...stages.task import PhotoInput, task_for
from ..table.table import Table

_POSITION = "_rowoffset"


def stored_row(table: Table, photo: PhotoInput) -> pa.Table | None:
    """The one scored row that has this photo's very bytes, with every column; None if there is none.

    The photo's own row comes before a copy's. A column is null or absent if its stage has not run on that row.
    The file is read but not decoded. If it cannot be read, the answer is None, and scoring it will say why.
    """
    task = task_for(photo)
    data = _read(task.file) if task.given is None else task.given
    if not isinstance(data, bytes):
        return None
    condition = f"content_hash = '{xxhash.xxh3_128_hexdigest(data)}' AND status != 'error' AND {HAS_RESULTS}"

    def find(dataset: lance.LanceDataset) -> pa.Table | None:
        copies = dataset.to_table([_POSITION, "uri"], filter=condition)
        if not len(copies):
            return None
        uris = copies["uri"].to_pylist()
        chosen = uris.index(task.file.uri) if task.file.uri in uris else 0
        return dataset.take([copies[_POSITION][chosen].as_py()])

    return table.read(find)


def _read(file: Listed) -> bytes | None:
    try:
        return file.read()
    except PhotoError:
        return None
