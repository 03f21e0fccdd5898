"""S3 Inventory reports: a bucket's listing, as AWS wrote it some hours ago."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote_plus

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field, ValidationError

from ...errors import PhotorayError
from ..lines import on_disk, read_text
from ..storage import File
from ..storage.s3 import s3_file

# By their names in a CSV report's schema. Parquet and ORC reports use ours.
_COLUMNS = {
    "Key": ("key", pa.string()),
    "Size": ("size", pa.int64()),
    "ETag": ("e_tag", pa.string()),
    "IsLatest": ("is_latest", pa.bool_()),
    "IsDeleteMarker": ("is_delete_marker", pa.bool_()),
}
_TYPES = dict(_COLUMNS.values())
_ROWS_AT_ONCE = 8192


class _Part(BaseModel):
    key: str


class _Manifest(BaseModel):
    bucket: str = Field(alias="sourceBucket", min_length=1)
    destination: str = Field(alias="destinationBucket")  # an ARN
    format: Literal["CSV", "Parquet", "ORC"] = Field(alias="fileFormat")
    columns: str = Field("", alias="fileSchema")
    parts: list[_Part] = Field(alias="files")


class Inventory:
    def __init__(self, uri: str) -> None:
        """`uri` is the report's `manifest.json`."""
        self._uri = uri
        try:
            self._manifest = _Manifest.model_validate_json(read_text(uri))
        except ValidationError as error:
            problem = error.errors()[0]
            detail = ": ".join([*map(str, problem["loc"]), problem["msg"]])
            raise PhotorayError(f"{uri} is not the manifest of an S3 Inventory report ({detail}).") from error
        self.root = f"s3://{self._manifest.bucket}"

    def files(self) -> Iterator[File]:
        """The current version of each object."""
        for part in self._manifest.parts:
            uri = self._location(part)
            with on_disk(uri, max_bytes=None) as path:
                try:
                    for batch in self._batches(path):
                        yield from self._current(batch)
                except pa.ArrowException as error:
                    raise PhotorayError(f"{uri}, a part of the inventory, is damaged: {error}") from error

    def _location(self, part: _Part) -> str:
        if self._uri.startswith("s3://"):
            return f"s3://{self._manifest.destination.rpartition(':')[2]}/{part.key}"
        # A downloaded report keeps S3's layout, with `data` beside the manifest's folder.
        return f"{posixpath.dirname(posixpath.dirname(self._uri))}/data/{posixpath.basename(part.key)}"

    def _batches(self, path: Path) -> Iterator[pa.RecordBatch]:
        from pyarrow import csv, dataset

        if self._manifest.format != "CSV":
            part = dataset.dataset(path, format=self._manifest.format.lower())
            columns = [name for name in part.schema.names if name in _TYPES]
            yield from part.to_batches(columns=columns, batch_size=_ROWS_AT_ONCE, batch_readahead=1)
            return
        names = [name.strip() for name in self._manifest.columns.split(",")]
        names = [_COLUMNS[name][0] if name in _COLUMNS else name for name in names]
        wanted = csv.ConvertOptions(column_types=_TYPES, include_columns=[name for name in names if name in _TYPES])
        with pa.input_stream(path, compression="gzip") as stream:
            yield from csv.open_csv(stream, csv.ReadOptions(column_names=names), convert_options=wanted)

    def _current(self, batch: pa.RecordBatch) -> Iterator[File]:
        if not {"key", "size", "e_tag"} <= set(batch.column_names):
            raise PhotorayError(
                f"The inventory {self._uri} lacks the fields Size and ETag, which show what has changed. "
                "Add them to the bucket's inventory configuration."
            )
        if "is_latest" in batch.column_names:
            batch = batch.filter(batch["is_latest"].fill_null(True))
        if "is_delete_marker" in batch.column_names:
            batch = batch.filter(pc.invert(batch["is_delete_marker"].fill_null(False)))
        keys = batch["key"].to_pylist()
        if self._manifest.format == "CSV":
            keys = map(unquote_plus, keys)
        sizes, etags = batch["size"].fill_null(0).to_pylist(), batch["e_tag"].fill_null("").to_pylist()
        for key, size, etag in zip(keys, sizes, etags, strict=True):
            if not key.endswith("/"):
                yield s3_file(self._manifest.bucket, key, size, etag)
