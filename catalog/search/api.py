"""One question to a table, from the command line or a script. A `Finder` is quicker for many."""

import contextlib
import os
from typing import TYPE_CHECKING

import pyarrow as pa

from ... import defaults
from ...archive.storage import canonical
from ...errors import NotInTableError, PhotorayError
from ...stages.stored_models import Location
from ..config import load_config
from .finder import Finder

if TYPE_CHECKING:
    from ...stages.task import PhotoInput


def search(text: str, table: Location = defaults.TABLE, *, count: int = 10, where: str | None = None) -> pa.Table:
    """The photos that best fit a description, in any language that the encoder knows."""
    return Finder(table).search(text, count, where)


def similar(
    photo: "PhotoInput", table: Location = defaults.TABLE, *, count: int = 10, where: str | None = None
) -> pa.Table:
    """The photos most like a path, URL, bytes or PIL image. One that is in the table is not read."""
    finder = Finder(table)
    if isinstance(photo, str | os.PathLike):
        with contextlib.suppress(NotInTableError):
            return finder.similar(canonical(os.fspath(photo)), count, where)
    from ...stages import presets
    from ...stages.scorer import Scorer

    with Scorer(presets.encoding(load_config(finder.table))) as scorer:
        [result] = scorer.score([photo])
    if result.error:
        raise PhotorayError(f"Cannot use {result.uri or 'the photo'}: {result.error}.")
    return finder.similar(result.embedding, count, where)
