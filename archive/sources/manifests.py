"""Files that list photos: text, CSV, TSV, JSON Lines or Parquet."""

import posixpath
from collections.abc import Iterator

from ...errors import PhotorayError
from ..lines import read_lines
from ..sheets import PHOTO_COLUMNS, read_sheet
from ..storage import canonical

MANIFEST_SUFFIXES = (".txt", ".lst", ".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_ID_COLUMNS = ("id", "photo_id", "image_id", "asset_id")
_LONGEST_LOCATION = 16_384  # room for a signed URL


def read_manifest(uri: str) -> Iterator[tuple[str, str | None]]:
    """Each photo's URI and the user's id for it. Relative paths start at the manifest's folder."""
    folder = posixpath.dirname(uri)
    for location, own_id in _entries(uri):
        if "\0" in location or "\n" in location or len(location) > _LONGEST_LOCATION:
            raise PhotorayError(f"{uri} lists {location[:80]!r}, which cannot be a file's name.")
        if "/" not in location:  # written on Windows
            location = location.replace("\\", "/")
        absolute = "://" in location or location.startswith(("/", "~"))
        yield canonical(location if absolute else f"{folder}/{location.removeprefix('./')}"), own_id


def _entries(uri: str) -> Iterator[tuple[str, str | None]]:
    if uri.lower().endswith((".txt", ".lst")):
        for line in map(str.strip, read_lines(uri, max_bytes=None)):
            if line and not line.startswith("# "):
                yield line[1:-1] if line[0] == line[-1] == '"' else line, None
        return
    sheet = read_sheet(uri, headerless=["uri"], max_bytes=None)
    photo, own_id = sheet.require(*PHOTO_COLUMNS), sheet.find(_ID_COLUMNS)
    for line, cells in sheet.rows:
        if not cells[photo]:
            raise PhotorayError(f"{uri}, line {line}, names no photo in column '{sheet.columns[photo]}'.")
        yield cells[photo], None if own_id is None else cells[own_id] or None
