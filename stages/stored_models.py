"""Models in folders, on disk or in object storage."""

import os
from collections.abc import Sequence
from typing import Any

from ..archive.storage import canonical, store_for
from ..errors import PhotoError, PhotorayError
from ..models.model import CARD_FILE, Model, read_model

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location] | None
SHIPPED = "shipped"  # in place of a location, it undoes an earlier choice


def as_list(locations: Locations) -> list[str]:
    one_or_many = [locations] if isinstance(locations, str | os.PathLike) else locations or []
    return [os.fspath(location) for location in one_or_many]


def load_model(location: Location) -> Model[Any]:
    folder = canonical(os.fspath(location))
    store = store_for(folder)
    try:
        if not store.stat(f"{folder}/{CARD_FILE}"):
            raise PhotorayError(f"{folder} is not a model: it has no {CARD_FILE}. Give the --out of `photoray train`.")
        return read_model(folder, lambda name: store.read(f"{folder}/{name}"))
    except PhotoError as error:
        raise PhotorayError(f"The model {folder} {error}.") from error


def save_model(model: Model[Any], folder: str) -> None:
    for name, data in model.files().items():
        store_for(folder).write(f"{folder}/{name}", data)
