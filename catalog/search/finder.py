"""Questions to a table that may be changing meanwhile."""

import contextlib
import os
from collections.abc import Callable
from typing import TypeVar

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import defaults
from ...errors import NotInTableError, UsageError
from ...models.encoder.checkpoint import WIDTH
from ...stages.columns import matrix
from ...stages.schema import visible_columns
from ...stages.stored_models import Location
from ..table.table import Table
from ..table.vector_index import UNINDEXED_ROWS
from .nearest import focus_for, nearest, times
from .ranking import best
from .snapshot import Snapshot

MOST_RESULTS, LONGEST_TEXT = 10_000, 1000
Answer = TypeVar("Answer")


class Finder:
    """Make one and keep it; any thread may call it. Each call sees the latest commit, and lists only `ok` rows."""

    def __init__(self, table: Location | Table = defaults.TABLE) -> None:
        self.table = table if isinstance(table, Table) else Table(os.fspath(table))
        self._snapshot = Snapshot(self.table.latest())
        self._focus, self._focused_at = None, 0

    def read(self, question: Callable[[Snapshot], Answer]) -> Answer:
        """Asks the latest version, and asks again if that one is pruned before it has answered."""

        def ask(dataset: lance.LanceDataset) -> Answer:
            snapshot = self._snapshot
            if not snapshot.is_of(dataset):
                snapshot = self._snapshot = Snapshot(dataset)
            snapshot.dataset = dataset  # the same version, opened with today's credentials
            return question(snapshot)

        return self.table.read(ask)

    def warm(self) -> None:
        """Loads the text tower, the index and what finds a URI, which the first calls would otherwise wait for."""
        self.search("a photo")
        with contextlib.suppress(NotInTableError):
            self.lookup("")

    def search(self, text: str, count: int = 10, where: str | None = None) -> pa.Table:
        """The photos that best fit a description, with their `similarity` to it."""
        from ...models.encoder.text import embed_texts
        from ...models.encoder.tokens import canonical_text

        if len(text) > LONGEST_TEXT or not canonical_text(text):
            raise UsageError(f"Say what to search for, in words and in at most {LONGEST_TEXT:,} characters.")
        return self.similar(embed_texts([text], exact=False)[0], count, where)

    def similar(self, photo: str | np.ndarray, count: int = 10, where: str | None = None) -> pa.Table:
        """The photos most like an embedding, or like the row with this URI, which is left out."""
        if not 0 < count <= MOST_RESULTS:
            raise UsageError(f"Ask for 1 to {MOST_RESULTS:,} photos, not {count}.")
        own_uri, vector = (photo, self._embedding(photo)) if isinstance(photo, str) else ("", _unit(photo))

        def closest(snapshot: Snapshot) -> pa.Table:
            rows, cosines = nearest(snapshot, vector, self._focused(snapshot, vector), count + 1, where)
            similarity = pa.array(cosines.astype(np.float64).clip(-1, 1).round(4))
            found = snapshot.take(rows).append_column("similarity", similarity)
            return found.filter(pc.not_equal(found["uri"], own_uri)).slice(0, count)

        return self.read(closest)

    def _focused(self, snapshot: Snapshot, vector: np.ndarray) -> np.ndarray:
        photos = np.count_nonzero(snapshot.ok)
        if photos >= max(UNINDEXED_ROWS, 2 * self._focused_at):
            self._focus, self._focused_at = focus_for(snapshot), photos
        return vector if self._focus is None else times(self._focus, vector)

    def _embedding(self, uri: str) -> np.ndarray:
        row = self.read(lambda snapshot: snapshot.take([snapshot.row_of(uri)], ["embedding", "error"]))
        if row["embedding"].null_count:
            raise UsageError(f"{uri} could not be scored ({row['error'][0]}), so nothing is known of its look.")
        return matrix(row["embedding"])[0]

    def lookup(self, uri: str) -> pa.Table:
        """The one row with this URI, with its arrays and whatever its status."""

        def take(snapshot: Snapshot) -> pa.Table:
            return snapshot.take([snapshot.row_of(uri)], visible_columns(snapshot.dataset.schema, with_arrays=True))

        return self.read(take)

    def top(
        self,
        count: int = 10,
        by: str = "aesthetic",
        worst: bool = False,
        where: str | None = None,
        diverse: bool = False,
        per: str | None = None,
        skip: int = 0,
    ) -> pa.Table:
        """The best photos. `diverse` leaves out near-repeats; `per` a label or "folder" gives `count` of each."""
        if count < 1 or skip < 0:
            raise UsageError(f"Ask for at least one photo, and skip none or more, not {count} and {skip}.")
        return self.read(lambda snapshot: best(snapshot, count, by, worst, where, diverse, per, skip))


def _unit(embedding: np.ndarray) -> np.ndarray:
    vector = np.asarray(embedding, np.float32)
    if vector.shape != (WIDTH,) or not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise UsageError(f"An embedding must be {WIDTH} finite numbers, not all of them zero.")
    return vector / length
