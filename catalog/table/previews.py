"""Reading a table in an older format without writing to it, which a reader may not be allowed to do.

A preview is a shallow clone in a temporary folder, migrated there. It holds only the columns that were rewritten.
"""

import shutil
import tempfile
import threading
import weakref

import lance

from ...archive.storage import store_for
from ...errors import PhotorayError
from .dataset import KeyedDataset
from .migration import migrate


class _Clone(KeyedDataset):
    def __init__(self, source: lance.LanceDataset, source_uri: str) -> None:
        folder = tempfile.mkdtemp(prefix="photoray-preview-")
        self.remove = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        super().__init__(f"{folder}/table.lance")
        self._source_uri, self._session = source_uri, source.session()
        source.shallow_clone(self.uri, source.version, storage_options={})

    def _open(self, version: int | None = None) -> lance.LanceDataset:
        source_options = {self._source_uri: store_for(self._source_uri).lance_options()}
        return lance.dataset(self.uri, version, base_store_params=source_options, session=self._session)


# By table and stored version. Open datasets go on reading a clone's files, so the last few are kept.
_KEPT = 8
_clones: dict[tuple[str, int, str], _Clone] = {}
_cloning = threading.Lock()


def remove_previews() -> None:
    """For a process that exits without running Python's exit handlers."""
    for clone in _clones.values():
        clone.remove()


def preview(stored: lance.LanceDataset, uri: str, version: int | None = None) -> lance.LanceDataset:
    """`stored` as it will be once it is migrated; or the earlier preview that had the given version."""
    # A table that was replaced by another counts its versions anew, so the number alone cannot tell.
    key = uri, stored.version, repr([fragment.metadata for fragment in stored.get_fragments()])
    with _cloning:
        if key not in _clones:
            clone = _Clone(stored, uri)
            migrate(clone, uri)
            _clones[key] = clone
            for oldest in list(_clones)[:-_KEPT]:
                del _clones[oldest]
        if version is None:
            return _clones[key].latest()
        newest_first = [clone for (of, *_), clone in reversed(_clones.items()) if of == uri]
    for clone in newest_first:
        if (dataset := clone.latest()).version == version:
            return dataset
    raise PhotorayError(f"An older photoray has changed {uri} meanwhile. Run this again.")
