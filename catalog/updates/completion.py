"""From the columns that were computed for some photos, to their whole rows."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...stages.blocks import BASE_ROW, OWN_ROW
from ...stages.columns import with_columns
from ...stages.pipeline import Pipeline
from ...stages.schema import ANNOTATED_AS
from ...stages.step import run_heads
from ..annotations.columns import as_predicted, columns_of, under_corrections, with_annotations
from ..annotations.recognition import Recogniser
from ..annotations.record import Annotations

# Rows by their position in one version of the table, with the named columns or all of them.
Take = Callable[[np.ndarray, list[str] | None], pa.Table]


@dataclass(frozen=True)
class Completer:
    """It only reads, and needs nothing but one version of the table and the annotations."""

    take: Take
    pipeline: Pipeline
    annotations: Annotations
    recogniser: Recogniser
    started_at: datetime  # of the run

    def complete(self, results: pa.Table) -> pa.Table:
        """The results must be alike: all or none with an error, and all or none with a base row."""
        rows = with_columns(results.drop_columns([OWN_ROW, BASE_ROW]), **self._id_and_age(results))
        if not results[BASE_ROW].null_count:
            rows = self._on_top_of(self.take(results[BASE_ROW].to_numpy(), None), rows)
        elif not results["error"].null_count:
            return rows
        elif self.annotations:
            rows = rows.append_column(ANNOTATED_AS.name, self._annotated_as(rows))
        return with_annotations(rows, self.annotations)

    def _id_and_age(self, results: pa.Table) -> dict[str, pa.Array | pa.ChunkedArray]:
        """A photo keeps its id, and also its age while its bytes are the same."""
        own_row = results[OWN_ROW]
        now = pa.repeat(pa.scalar(self.started_at, pa.timestamp("us", "UTC")), len(results))
        if own_row.null_count == len(results):
            return {"added_at": now}
        before = self.take(own_row.fill_null(pc.min(own_row)).to_numpy(), ["id", "added_at"])
        has_same_bytes = pc.equal(own_row, results[BASE_ROW]).fill_null(False)
        return {
            "id": pc.coalesce(results["id"], pc.if_else(own_row.is_valid(), before["id"], None)),
            "added_at": pc.if_else(has_same_bytes, before["added_at"], now),
        }

    def _on_top_of(self, stored: pa.Table, results: pa.Table) -> pa.Table:
        """`stored` are rows of photos with the same bytes, which supply every column that was not computed."""
        computed = columns_of(results)
        # Some heads read both what has just been computed and what was stored, which no scoring actor has together.
        done = [step.name for step in self.pipeline.steps.values() if step.fingerprint_column in computed]
        computed |= run_heads(self.pipeline.heads_outdated_by(done), with_columns(as_predicted(stored), **computed))
        return with_columns(stored, **under_corrections(computed, stored))

    def _annotated_as(self, rows: pa.Table) -> pa.Array:
        """What people have said about these very bytes comes before what they said about a picture like it."""
        pairs = zip(rows["content_hash"].to_pylist(), self.recogniser.pictures_in(rows), strict=True)
        return pa.array([None if own in self.annotations else picture for own, picture in pairs], pa.string())
