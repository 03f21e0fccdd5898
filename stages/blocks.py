"""Decoded photos as an Arrow table: a row for each photo, and a column of pixels for each view."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..archive.decoding.photo import Facts, MeasuredView, Photo, View
from ..errors import PhotoError
from .schema import FACTS, FIXED
from .task import Task

# A result holds only the columns that were computed, and says which stored rows supply the rest.
OWN_ROW, BASE_ROW = "own_row", "base_row"
DUE = "due_stages"  # the names of the pixel stages that the photo needs, separated by spaces
FACT_NAMES = [field.name for field in FACTS]
_FROM_THE_FILE = ("uri", "source", "id", "status", "error", "transient", "content_hash", "file_size", "source_version")
RECORD = pa.schema([*map(FIXED.field, _FROM_THE_FILE), (OWN_ROW, pa.int64()), (BASE_ROW, pa.int64())])


@dataclass(frozen=True, slots=True)
class Loaded:
    task: Task
    content_hash: str | None = None
    stages: tuple[str, ...] = ()  # the pixel stages to run
    base_row: int | None = None  # the row that supplies every other column
    photo: Photo | None = None
    error: PhotoError | None = None

    def pixels(self, view: View) -> np.ndarray:
        """Height × width × channels, read-only."""
        assert self.photo
        width, height = view.size_for(self.photo.facts)
        return np.frombuffer(self.photo.pixels[view], np.uint8).reshape(height, width, view.channels)


def pixel_column(view: View) -> str:
    kind = view.measure.__name__ if isinstance(view, MeasuredView) else "pixels"
    return "_".join([f"{kind}_{view.side}", *(f"{width}x{height}" for width, height in view.oblongs)])


def to_block(photos: Sequence[Loaded], views: Iterable[View]) -> pa.Table:
    records = zip(*map(_record, photos), strict=True)
    columns = {field.name: pa.array(values, field.type) for field, values in zip(RECORD, records, strict=True)}
    for field in FACTS:
        columns[field.name] = pa.array(
            [one.photo and getattr(one.photo.facts, field.name) for one in photos], field.type
        )
    columns[DUE] = pa.array([" ".join(one.stages) for one in photos], pa.string())
    for view in views:
        columns[pixel_column(view)] = _binary([one.photo.pixels.get(view, b"") if one.photo else b"" for one in photos])
    return pa.table(columns)


def _record(loaded: Loaded) -> tuple[object, ...]:
    task, file, error = loaded.task, loaded.task.file, loaded.error
    outcome = ("error", str(error), error.transient) if error else ("ok", None, None)
    return (
        file.uri,
        task.source,
        file.id,
        *outcome,
        loaded.content_hash,
        file.size,
        file.version,
        task.row,
        loaded.base_row,
    )


def _binary(values: Sequence[bytes]) -> pa.Array:
    """Joining copies once and without the GIL, where Arrow's builder would copy as it grows, and hold it."""
    offsets = np.cumsum([0, *map(len, values)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def rows_by_size(block: pa.Table, rows: Sequence[int], view: View) -> Mapping[tuple[int, int], list[int]]:
    """The given rows, by the width and height that their photos have in the view."""
    if not view.oblongs:
        return {(view.side, view.side): list(rows)} if rows else {}
    widths, heights = block["width"].to_pylist(), block["height"].to_pylist()
    groups: dict[tuple[int, int], list[int]] = {}
    for row in rows:
        groups.setdefault(view.size_for(Facts(widths[row], heights[row])), []).append(row)
    return groups


def take(block: pa.Table, rows: Sequence[int]) -> pa.Table:
    """Copies nothing if the rows, which must be in order, lie side by side."""
    return block.slice(rows[0], len(rows)) if rows[-1] - rows[0] == len(rows) - 1 else block.take(rows)


def pixels_of(rows: pa.Table, view: View, size: tuple[int, int]) -> np.ndarray:
    """Photos × height × width × channels, read-only. Every row must have a photo of that size."""
    chunks = rows[pixel_column(view)].chunks
    values = chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    _, offsets, data = values.buffers()
    start, (width, height) = np.frombuffer(offsets, np.int64)[values.offset], size
    shape = (len(values), height, width, view.channels)
    return np.frombuffer(data, np.uint8, math.prod(shape), start).reshape(shape)
