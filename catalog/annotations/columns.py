"""Showing annotations in rows: a rating in its own column, a correction in the label's with the model's beside it."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...stages.schema import RATINGS, CorrectionColumns, corrected_labels
from .record import Annotation, Annotations, picture_keys

Columns = dict[str, pa.Array | pa.ChunkedArray]


def columns_of(rows: pa.Table | pa.RecordBatch) -> Columns:
    return dict(zip(rows.column_names, rows.columns, strict=True))


def annotation_fields(annotations: Annotations, schema: pa.Schema) -> list[pa.Field]:
    """The columns that rows with `schema` need in order to show the annotations."""
    annotated = {column for about in annotations.values() for column in about} - RATINGS.keys()
    labels = [name for name in schema.names if name in annotated]
    return [*RATINGS.values(), *(field for label in labels for field in CorrectionColumns.of(label).fields(schema))]


def overlaid_columns(schema: pa.Schema) -> list[str]:
    """All that `with_annotations` may change."""
    names = [rating.name for rating in RATINGS.values()]
    for columns in map(CorrectionColumns.of, corrected_labels(schema)):
        names += [*columns.predicted, *columns.names]
    return [name for name in names if name in schema.names]


def with_annotations(rows: pa.Table, annotations: Annotations) -> pa.Table:
    """Rows whose pictures are among the annotations show them, and no longer show any that were withdrawn."""
    if not annotations:
        return rows
    pictures = picture_keys(rows).to_pylist()
    annotated = np.array([picture in annotations for picture in pictures], bool)
    if not annotated.any():
        return rows
    about = {picture: annotations[picture] for picture in pictures if picture in annotations}
    for field in annotation_fields(about, rows.schema):
        if field.name not in rows.column_names:
            rows = rows.append_column(field.name, pa.nulls(len(rows), field.type))
    before, labels = rows.select(overlaid_columns(rows.schema)), corrected_labels(rows.schema)
    changed = [
        _overlaid_row(row, about[pictures[at]], labels)
        for at, row in zip(np.flatnonzero(annotated), before.filter(annotated).to_pylist(), strict=True)
    ]
    order = np.where(annotated, len(rows) + annotated.cumsum() - 1, np.arange(len(rows)))
    after = pa.concat_tables([before, pa.Table.from_pylist(changed, before.schema)]).take(order)
    return pa.table(columns_of(rows) | columns_of(after))


def _overlaid_row(row: dict[str, Any], about: Mapping[str, Annotation], labels: Collection[str]) -> dict[str, Any]:
    for score, rating in RATINGS.items():
        row[rating.name] = about[score].value if score in about else None
    for label in labels:
        columns = CorrectionColumns.of(label)
        was_corrected = row[columns.corrected_at] is not None
        by_model = {shown: row.get(kept if was_corrected else shown) for shown, kept in columns.predicted.items()}
        if label in about:
            value, at = about[label]
            row |= {kept: by_model[shown] for shown, kept in columns.predicted.items()}
            row |= {label: value, f"{label}_confidence": None if value is None else 1.0, columns.corrected_at: at}
        else:
            row |= by_model | dict.fromkeys(columns.names)
    return row


def under_corrections(fresh: Mapping[str, pa.Array | pa.ChunkedArray], stored: pa.Table | pa.RecordBatch) -> Columns:
    """The columns to write for a model's `fresh` values: a label that people have corrected stays theirs."""
    written = dict(fresh)
    for label in corrected_labels(stored.schema):
        columns = CorrectionColumns.of(label)
        is_corrected = stored[columns.corrected_at].is_valid()
        for shown, kept in columns.predicted.items():
            if shown in fresh:
                written[kept] = pc.if_else(is_corrected, fresh[shown], None)
                written[shown] = pc.if_else(is_corrected, stored[shown], fresh[shown])
    return written


def as_predicted(stored: pa.Table | pa.RecordBatch) -> pa.Table:
    """With the model's values in place of corrections. Heads read these, as they do when a photo is first scored."""
    predicted = columns_of(stored)
    for name in stored.column_names:
        columns = CorrectionColumns.of(name.removesuffix("_confidence"))
        if columns.predicted[name] in predicted:
            is_corrected = stored[columns.corrected_at].is_valid()
            predicted[name] = pc.if_else(is_corrected, stored[columns.predicted[name]], stored[name])
    return pa.table(predicted)
