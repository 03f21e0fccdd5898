"""Reading back what a stage stored for some photos."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from ...archive.sources.listing import Listed
from ...archive.threads import batched
from ...stages.step import Step
from ..table.table import Table


def current_results(
    table: Table, step: Step, columns: Sequence[str], photos: Sequence[Listed]
) -> Iterator[tuple[list[int], pa.Table]]:
    """For the photos that are unchanged and have this very step's results: their positions, and those columns."""
    position = {(photo.uri, photo.version): index for index, photo in enumerate(photos)}
    dataset, wanted, start = table.latest(), [], 0
    known = {"uri": "uri", "version": "source_version", "is_current": step.current_in(dataset.schema)}
    for batch in dataset.to_batches(known):
        for row, (uri, version, is_current) in enumerate(zip(*batch.to_pydict().values(), strict=True), start):
            if is_current and (uri, version) in position:
                wanted.append((row, position[uri, version]))
        start += len(batch)
    for part in batched(wanted, 2048):
        rows, positions = zip(*part, strict=True)
        yield list(positions), dataset.take(list(rows), list(columns))
