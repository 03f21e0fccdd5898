"""Models in folders, on disk or in object storage."""

import os
from collections.abc import Sequence
from typing import Any

from ..archive.storage import canonical, store_for
from ..errors import PhotoError, PhotorayError
from ..models.model import CARD_FILE, Model, read_model, shipped

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location] | None
SHIPPED = "shipped"  # in place of a location, it undoes an earlier choice
OPEN = "open"  # the appeal head that learnt from no research-only ratings
MODEL_NAMES = (SHIPPED, OPEN)


def folder_location(folder: Location) -> str:
    """The location that means this folder, even if it is called like one of MODEL_NAMES."""
    path = os.fspath(folder)
    return f"./{path}" if path in MODEL_NAMES else path


def as_list(locations: Locations) -> list[str]:
    """A path object always means a folder, since `Path("./open")` drops its dot."""
    one_or_many = [locations] if isinstance(locations, str | os.PathLike) else locations or []
    return [location if isinstance(location, str) else folder_location(location) for location in one_or_many]


def load_model(location: Location) -> Model[Any]:
    if location == OPEN:
        return shipped(OPEN)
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
