"""One photo to score, wherever it is."""

import os
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..archive.sources.listing import Listed, locate
from ..archive.storage import canonical
from ..errors import UsageError

PhotoInput = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


@dataclass(frozen=True, slots=True)
class Task:
    file: Listed
    source: str | None = None
    row: int | None = None  # the photo's own, if it has one
    twins: bytes = b""  # packed rows that may have the same bytes; see `find_twin`
    more_twins: str | None = None  # where to read them when they are too many to carry
    given: bytes | Image.Image | np.ndarray | None = None  # for a photo that is not in a file


def task_for(photo: PhotoInput) -> Task:
    if isinstance(photo, str | os.PathLike):
        return Task(locate(canonical(os.fspath(photo))))
    if isinstance(photo, bytes | bytearray | memoryview):
        return Task(Listed("", len(photo), ""), given=bytes(photo))
    if isinstance(photo, Image.Image | np.ndarray):
        return Task(Listed("", 0, ""), given=photo)
    raise UsageError(f"A photo must be a path, a URL, bytes, an array or a PIL image, not {type(photo).__name__}.")
