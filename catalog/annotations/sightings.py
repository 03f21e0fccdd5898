"""The side table of where each annotated picture has been, and what it looks like.

It lets an edited file be recognised, and lets `forget` find a photo's annotations under any name that it has had.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ..table.dataset import KEY, KeyedDataset
from ..table.history import erase_history, merge_and_prune
from ..table.table import Table

VECTORS = ["embedding", "scene_vector", "texture_vector", "saliency"]
ENCODING = ["runtime", "fingerprint_encoder"]
APPEARANCE = ["width", "height", "taken_at", *ENCODING, *VECTORS]


class Sighting(NamedTuple):
    """The file `photo` held the picture; or it took the picture's place, and then has no appearance on record."""

    picture: str
    photo: str
    content_hash: str


def sighting_key(sighting: Sighting, encoding: Iterable[str | None]) -> str:
    """A photo that has been encoded again is sighted again, which keeps its vectors on record current."""
    return xxhash.xxh3_128_hexdigest(repr((*sighting, *encoding)).encode())


def appearance_columns(schema: pa.Schema) -> list[str]:
    return [name for name in APPEARANCE if name in schema.names]


class Sightings:
    """Writing needs a lease on the table, and erasing needs the table to itself."""

    def __init__(self, table: Table) -> None:
        self.side = KeyedDataset(f"{table.extras}/pictures.lance")

    def all(self, pictures: Collection[str] | None = None) -> dict[str, Sighting]:
        """By key; of all pictures, or of the given ones."""
        if not self.side.exists():
            return {}
        wanted = None if pictures is None else pc.field("picture").isin(pa.array(pictures, pa.string()))
        rows = self.side.read(lambda dataset: dataset.to_table([KEY, *Sighting._fields], filter=wanted))
        return {key: Sighting(*rest) for key, *rest in zip(*rows.to_pydict().values(), strict=True)}

    def add(self, sightings: dict[str, Sighting], appearances: pa.Table) -> None:
        """`appearances` has a row for each sighting."""
        rows = appearances.append_column(KEY, pa.array(sightings, pa.string()))
        for name, values in zip(Sighting._fields, zip(*sightings.values(), strict=True), strict=True):
            rows = rows.append_column(name, pa.array(values, pa.string()))
        self.side.create(rows.schema.remove_metadata())
        self.side.upsert(rows)
        merge_and_prune(self.side)

    def erase(self, keys: Collection[str]) -> None:
        if self.side.exists():
            if keys:
                self.side.delete(pa.array(keys, pa.string()))
            erase_history(self.side)
