"""A table's settings: JSON values by section and name, such as the fingerprint of the model of each stage.

Each has its own key in Lance's metadata, so writers of different entries never overwrite each other.
"""

import json
from collections.abc import Mapping
from typing import Any

import lance

from ...errors import PhotorayError

Settings = dict[str, dict[str, Any]]
FORMAT_1_KEY = "photoray.settings"  # held all sections as one value
_PREFIX = "photoray.settings."


def metadata_for(section: str, entries: Mapping[str, Any]) -> dict[str, str | None]:
    return {f"{_PREFIX}{section}.{name}": None if v is None else json.dumps(v) for name, v in entries.items()}


def read_settings(dataset: lance.LanceDataset) -> Settings:
    metadata = dataset.metadata
    settings: Settings = json.loads(metadata.get(FORMAT_1_KEY, "{}"))
    for key in sorted(metadata):
        if key.startswith(_PREFIX):
            section, _, name = key.removeprefix(_PREFIX).partition(".")
            settings.setdefault(section, {})[name] = json.loads(metadata[key])
    return settings


def write_settings(
    dataset: lance.LanceDataset, section: str, changes: Mapping[str, Any], expected: Mapping[str, Any] | None
) -> None:
    stored = read_settings(dataset).get(section, {})
    changes = {name: value for name, value in changes.items() if value != stored.get(name)}
    for name in changes:
        if expected is not None and stored.get(name) != expected.get(name):
            raise PhotorayError(
                f"Another job has just made a different choice for '{name}' in this table. Run again to replace it."
            )
    if changes:
        dataset.update_metadata(metadata_for(section, changes))
