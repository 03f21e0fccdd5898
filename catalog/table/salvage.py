"""Reading and repairing a side table whose latest version names a file that is gone.

In format 1 a rating could collide with `forget` and leave it so. Such a table's rows are added or erased and never
changed, so whatever any version still holds is right.
"""

import logging
from collections.abc import Callable

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .dataset import KEY, KeyedDataset

log = logging.getLogger(__name__)


def _rows_in(fragment: lance.LanceFragment) -> pa.Table | None:
    """None if one of its files is gone. Any other failure may pass, and is no reason to give up on rows."""
    try:
        return fragment.to_table()
    except (OSError, ValueError) as error:
        if "not found" in str(error).lower():
            return None
        raise


def _survivors(dataset: lance.LanceDataset) -> pa.Table:
    versions = (dataset.checkout_version(entry["version"]) for entry in dataset.versions())
    fragments = {repr(fragment.metadata): fragment for version in versions for fragment in version.get_fragments()}
    parts = [rows for rows in map(_rows_in, fragments.values()) if rows is not None]
    rows = pa.concat_tables([dataset.schema.empty_table(), *parts])
    return rows.take(np.unique(rows[KEY].to_numpy(), return_index=True)[1])


def _broken(dataset: lance.LanceDataset) -> list[int]:
    return [fragment.fragment_id for fragment in dataset.get_fragments() if _rows_in(fragment) is None]


def read_rows(side: KeyedDataset) -> tuple[pa.Table, bool]:
    """All that can be read, and whether the table needs repair."""

    def whole_or_salvaged(dataset: lance.LanceDataset) -> tuple[pa.Table, bool]:
        try:
            return dataset.to_table(), False
        except (OSError, ValueError):
            if side.latest().version != dataset.version or not _broken(dataset):
                raise
            return _survivors(dataset), True

    return side.read(whole_or_salvaged)


def repair(side: KeyedDataset, add_lost: Callable[[pa.Table], pa.Table]) -> None:
    """Replaces the unreadable fragments, in one commit. `add_lost` completes the salvaged rows from elsewhere."""

    def replace_broken(dataset: lance.LanceDataset) -> None:
        if not (broken := _broken(dataset)):
            return
        sound = [fragment for fragment in dataset.get_fragments() if fragment.fragment_id not in broken]
        present = pa.concat_tables([dataset.schema.empty_table(), *(fragment.to_table() for fragment in sound)])
        rows = add_lost(_survivors(dataset))
        rows = rows.filter(pc.invert(pc.is_in(rows[KEY], present[KEY]))).cast(dataset.schema)
        fragments = lance.fragment.write_fragments(rows, dataset) if len(rows) else []
        operation = lance.LanceOperation.Update(removed_fragment_ids=broken, new_fragments=fragments)
        lance.LanceDataset.commit(dataset, operation, read_version=dataset.version)
        log.warning("%s had lost a file, and has been repaired. Check the last ratings that were given.", side.uri)

    side.change(replace_broken)
