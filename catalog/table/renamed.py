"""Label sets from format 1 whose names photoray now uses itself. The migration gives each the prefix `own_`."""

from typing import Any

import lance

from .dataset import KeyedDataset
from .settings import metadata_for, read_settings

_TAKEN_SINCE_FORMAT_1 = {
    *("aesthetic_rating", "quality_rating", "annotated_as", "changed_at", "group_size", "empty_share"),
    *("sharpness", "noise", "flaws", "flaw_measurements", "fine_detail", "tonal_range"),
    *("detail_grid", "grey_histogram", "peak_grid", "white_grid"),
    *("folder", "similarity", "precision", "model_version", "pixels", "own_row", "base_row", "due_stages"),
}


def present_name(column: str) -> str:
    """Of a label, or its confidence, as the log of annotations or a format 1 table names it."""
    return f"own_{column}" if column.removesuffix("_confidence") in _TAKEN_SINCE_FORMAT_1 else column


def rename_label_sets(stored: KeyedDataset) -> None:
    stored.change(_rename_columns)
    stored.change(_rename_settings)


def _clashing(dataset: lance.LanceDataset) -> dict[str, str]:
    """Their models' fingerprints, by name."""
    models = read_settings(dataset).get("models", {})
    return {name: fingerprint for name, fingerprint in models.items() if present_name(name) != name}


def _rename_columns(dataset: lance.LanceDataset) -> None:
    changes: list[Any] = [
        {"path": pattern.format(name), "name": pattern.format(present_name(name))}
        for name in _clashing(dataset)
        for pattern in ("{}", "{}_confidence", "fingerprint_{}")
        if pattern.format(name) in dataset.schema.names
    ]
    if changes:
        dataset.alter_columns(*changes)


def _rename_settings(dataset: lance.LanceDataset) -> None:
    if clashing := _clashing(dataset):
        renamed = {present_name(name): fingerprint for name, fingerprint in clashing.items()}
        dataset.update_metadata(metadata_for("models", dict.fromkeys(clashing) | renamed))
