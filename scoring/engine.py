"""The second half of scoring: decoded photos through the models, to rows."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from ..archive.decoding.photo import View
from ..archive.threads import batched, map_ahead
from ..models.runtime.choice import Device, Graph, Precision, choose_runtime
from .lineup import Lineup
from .loader import Loaded
from .schema import FIXED
from .stages import VECTORS, Columns, PixelStage, matrix

# A result holds only the columns that were computed, and says which stored rows supply the rest.
OWN_ROW, BASE_ROW = "own_row", "base_row"
_RESULT_FIELDS = pa.schema([*FIXED, pa.field(OWN_ROW, pa.int64()), pa.field(BASE_ROW, pa.int64())])


def views_of(lineup: Lineup, precision: Precision) -> dict[str, View]:
    return {stage.name: View(stage.model.side, exact=precision == "full") for stage in lineup.pixel_stages}


def stack_pixels(photos: Iterable[Loaded], view: View) -> np.ndarray:
    data = bytearray().join(item.photo.pixels[view] for item in photos if item.photo)
    return np.frombuffer(data, np.uint8).reshape(-1, view.side, view.side, 3)


def join_alike(results: Iterable[pa.Table]) -> list[pa.Table]:
    """Fewer, longer results. Each still has one set of columns, and a base row for all its photos or none."""
    alike: dict[tuple[object, ...], list[pa.Table]] = defaultdict(list)
    for rows in results:
        alike[*rows.column_names, not rows[BASE_ROW].null_count].append(rows)
    return [pa.concat_tables(parts).combine_chunks() for parts in alike.values()]


class Engine:
    """Safe to call from several threads. Each model loads when the first photo needs it."""

    def __init__(self, lineup: Lineup, precision: Precision, device: Device, cores: int) -> None:
        self.lineup, self.runtime = lineup, choose_runtime(precision, device)
        self._views, self._cores = views_of(lineup, precision), cores
        self._graphs: dict[str, Graph] = {}
        self._loading = threading.Lock()

    def graph(self, stage: PixelStage) -> Graph:
        with self._loading:
            if stage.name not in self._graphs:
                self._graphs[stage.name] = self.runtime.load(stage.model, self._cores)
            return self._graphs[stage.name]

    def run(self, photos: Iterable[Loaded], count: int | None = None) -> Iterator[pa.Table]:
        """Results in about the order given. A known small `count` is spread over the cores photo by photo."""
        streams, size = self.runtime.streams(self._cores), self.runtime.batch_size
        if count is not None and self.runtime.device == "cpu" and count < 4 * size * streams:
            size = 1
        for results in map_ahead(self._run_batch, batched(photos, size), streams):
            yield from results

    def _run_batch(self, batch: Sequence[Loaded]) -> list[pa.Table]:
        alike: dict[tuple[object, ...], list[Loaded]] = defaultdict(list)
        for item in batch:
            alike[item.stages, item.error is None, item.base_row is None].append(item)
        return [self._rows(group) for group in alike.values()]

    def _rows(self, group: list[Loaded]) -> pa.Table:
        records = [self._record(item) for item in group]
        columns = {name: pa.array([r[name] for r in records], _RESULT_FIELDS.field(name).type) for name in records[0]}
        for stage in self.lineup.pixel_stages:
            if stage.name in group[0].stages:
                columns |= stage.fill(self.graph(stage)(stack_pixels(group, self._views[stage.name])), len(group))
        if self.lineup.encoder.name in group[0].stages:
            columns |= self._heads(columns)
        return pa.table(columns)

    def _heads(self, encoded: Columns) -> Columns:
        # Heads read the vectors as rounded for storage, so that relabeling gives the very same results.
        vectors = {field.name: matrix(encoded[field.name]) for field in VECTORS}
        return {name: values for head in self.lineup.heads for name, values in head.run(vectors).items()}

    def _record(self, item: Loaded) -> dict[str, object]:
        task, error = item.task, item.error
        record: dict[str, object] = {
            "uri": task.file.uri,
            "source": task.source,
            "id": task.file.id,
            "status": "error" if error else "ok",
            "error": error and str(error),
            "transient": error and error.transient,
            "content_hash": item.content_hash,
            "file_size": task.file.size,
            "source_version": task.file.version,
            OWN_ROW: task.row,
            BASE_ROW: item.base_row,
        }
        if item.photo:
            record |= asdict(item.photo.facts)
        if self.lineup.encoder.name in item.stages:
            record["runtime"] = self.runtime.name
        return record
