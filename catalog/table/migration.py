"""The table's format number, and the migration from format 1.

Format 1 showed ratings in the score columns, kept the model's values as JSON in `model_said`, and held all settings
under one key. Each step is one commit and can be repeated, so a migration that was killed finishes the next time.
"""

import json
from datetime import UTC, datetime
from typing import Any

import lance
import pyarrow as pa

from ...errors import PhotorayError
from ...stages.schema import ANNOTATED_AS, CHANGED_AT, RATINGS, CorrectionColumns
from .dataset import KEY, KeyedDataset
from .misread import mark_misread
from .renamed import present_name, rename_label_sets
from .salvage import read_rows
from .settings import FORMAT_1_KEY, metadata_for

FORMAT = 2
ANNOTATIONS_FOLDER = "_photoray/people.lance"
MODEL_SAID = "model_said"
_FORMAT_KEY, _MIGRATING_KEY = "photoray.format", "photoray.migrating"
FORMAT_METADATA = {_FORMAT_KEY: str(FORMAT)}
_ADDED = (*RATINGS.values(), ANNOTATED_AS, CHANGED_AT)


def is_current(dataset: lance.LanceDataset, uri: str) -> bool:
    """Raises for a table that this photoray cannot open at all."""
    metadata = dataset.schema_metadata
    if _FORMAT_KEY not in metadata:
        raise PhotorayError(f"{uri} is a Lance table that photoray did not make. Choose another --table.")
    if int(metadata[_FORMAT_KEY]) > FORMAT:
        raise PhotorayError(f"{uri} was written by a newer photoray. Upgrade to open it.")
    return int(metadata[_FORMAT_KEY]) == FORMAT and _MIGRATING_KEY not in metadata


def migrate(stored: KeyedDataset, uri: str) -> None:
    """`stored` is the table at `uri`, or a clone of it. Several processes may migrate one table at once."""

    def lock_out_older_photoray(dataset: lance.LanceDataset) -> None:
        if int(dataset.schema_metadata[_FORMAT_KEY]) < FORMAT:
            dataset.update_schema_metadata({**FORMAT_METADATA, _MIGRATING_KEY: "1"})

    def finish(dataset: lance.LanceDataset) -> None:
        if _MIGRATING_KEY in dataset.schema_metadata:
            dataset.update_schema_metadata({_MIGRATING_KEY: None})

    stored.change(lock_out_older_photoray)
    stored.change(_split_settings)
    rename_label_sets(stored)
    try:
        _unpack_model_said(stored, uri)
    except PhotorayError:
        if MODEL_SAID in stored.latest().schema.names:  # or else another process has finished this step
            raise
    stored.drop_columns([MODEL_SAID])
    mark_misread(stored)
    stored.add_columns(pa.schema(_ADDED))  # `changed_at` comes last, since no row has really changed
    stored.change(finish)


def _split_settings(dataset: lance.LanceDataset) -> None:
    if FORMAT_1_KEY in dataset.metadata:
        updates: dict[str, str | None] = {FORMAT_1_KEY: None}
        for section, entries in json.loads(dataset.metadata[FORMAT_1_KEY]).items():
            updates |= metadata_for(section, entries)
        dataset.update_metadata(updates)


def _unpack_model_said(stored: KeyedDataset, uri: str) -> None:
    schema, annotated = stored.latest().schema, f"{MODEL_SAID} IS NOT NULL"
    if MODEL_SAID not in schema.names:
        return
    texts = stored.attempt(lambda dataset: dataset.to_table([MODEL_SAID], filter=annotated))[MODEL_SAID]
    # It may also name the columns of a label set that has been withdrawn.
    overruled = sorted({name for text in texts.to_pylist() for name in _model_said(text)} & set(schema.names))
    labels = [name for name in overruled if name not in RATINGS and not name.endswith("_confidence")]
    added = [*RATINGS.values(), *(field for label in labels for field in CorrectionColumns.of(label).fields(schema))]
    written = pa.schema([*added, *(schema.field(name) for name in (MODEL_SAID, *RATINGS) if name in schema.names)])
    times = _correction_times(uri) if labels else {}

    def unpacked(row: dict[str, Any]) -> dict[str, Any]:
        by_model = _model_said(row.pop(MODEL_SAID))
        for score, rating in RATINGS.items():
            if score in by_model:
                row[rating.name], row[score] = row[score], by_model[score]
        for label in by_model.keys() & labels:
            columns = CorrectionColumns.of(label)
            row[columns.corrected_at] = times.get((row["content_hash"], label)) or datetime.now(UTC)
            row |= {kept: by_model.get(shown) for shown, kept in columns.predicted.items()}
        return row

    stored.add_columns(pa.schema(added))
    stored.recompute(
        annotated,
        ["content_hash", MODEL_SAID, *RATINGS],
        lambda batch: pa.Table.from_pylist(list(map(unpacked, batch.to_pylist())), written),
    )


def _model_said(text: str) -> dict[str, Any]:
    return {present_name(column): value for column, value in json.loads(text).items()}


def _correction_times(uri: str) -> dict[tuple[str, str], datetime]:
    """The latest, by content hash and column."""
    side = KeyedDataset(f"{uri}/{ANNOTATIONS_FOLDER}")
    entries = read_rows(side)[0].sort_by(KEY).to_pylist() if side.exists() else []
    return {(entry["content_hash"], present_name(entry["column"])): entry["at"] for entry in entries}
