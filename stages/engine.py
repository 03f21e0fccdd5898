"""The second half of scoring: decoded photos through the models, to rows."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ..archive.decoding.photo import View
from ..archive.threads import batched, map_ahead
from ..errors import PhotorayError
from ..models.runtime.choice import Device, Precision, choose_runtime
from .loader import Loaded
from .pipeline import Pipeline
from .schema import FIXED
from .stage import HeadStage, Inputs, Look, PixelStage

# A result holds only the columns that were computed, and says which stored rows supply the rest.
OWN_ROW, BASE_ROW = "own_row", "base_row"
_RESULT_FIELDS = pa.schema([*FIXED, pa.field(OWN_ROW, pa.int64()), pa.field(BASE_ROW, pa.int64())])
Item = TypeVar("Item")


def views_of(pipeline: Pipeline, precision: Precision) -> dict[str, View]:
    return {stage.name: replace(stage.view, exact=precision == "full") for stage in pipeline.pixel_stages}


def stack_pixels(items: Iterable[Loaded], view: View) -> np.ndarray:
    """The photos must have one size in that view."""
    photos = [item.photo for item in items if item.photo]
    width, height = view.size_for(photos[0].facts)
    return np.frombuffer(bytearray().join(photo.pixels[view] for photo in photos), np.uint8).reshape(
        -1, height, width, 3
    )


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def join_alike(results: Iterable[pa.Table]) -> list[pa.Table]:
    """Fewer, longer results. Each still has one set of columns, and a base row for all its photos or none."""
    alike = _grouped(results, lambda rows: (*rows.column_names, not rows[BASE_ROW].null_count))
    return [pa.concat_tables(parts).combine_chunks() for parts in alike]


def with_columns(rows: pa.Table, **columns: pa.Array | pa.ChunkedArray) -> pa.Table:
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)


def run_heads(heads: Iterable[HeadStage], rows: pa.Table | pa.RecordBatch) -> dict[str, pa.Array]:
    # Heads read their inputs as rounded for storage, so that relabeling gives the very same results.
    inputs = Inputs(rows)
    return {name: values for head in heads for name, values in head.run(inputs).items()}


class Engine:
    """Safe to call from several threads. Each model loads when the first photo needs it."""

    def __init__(self, pipeline: Pipeline, precision: Precision, device: Device, cores: int) -> None:
        self.pipeline, self.runtime = pipeline, choose_runtime(precision, device)
        self._views, self._cores = views_of(pipeline, precision), cores
        self._started: dict[str, Look] = {}
        self._loading = threading.Lock()

    def start(self, stage: PixelStage) -> Look:
        with self._loading:
            if stage.name not in self._started:
                self._started[stage.name] = stage.start(self.runtime, self._cores)
            return self._started[stage.name]

    def run(self, photos: Iterable[Loaded], count: int | None = None) -> Generator[pa.Table]:
        """Results in about the order given. A known small `count` is spread over the cores photo by photo."""
        return self._in_batches(self.run_batch, photos, count)

    def advance(self, photos: Iterable[Loaded], names: Collection[str]) -> Iterator[Loaded]:
        """Runs only the named stages, and leaves their columns with each photo for whichever engine finishes it."""

        def run_named(batch: list[Loaded]) -> list[Loaded]:
            done = [dict(item.done) for item in batch]
            for stage in self.pipeline.pixel_stages:
                due = [index for index, item in enumerate(batch) if stage.name in names and stage.name in item.stages]
                rows = self._look(stage, [batch[index] for index in due]) if due else pa.table({})
                for row, index in enumerate(due):
                    done[index][stage.name] = rows.take([row])
            return [replace(item, done=own) for item, own in zip(batch, done, strict=True)]

        return self._in_batches(run_named, photos, None)

    def _in_batches(
        self, work: Callable[[list[Loaded]], list[Item]], photos: Iterable[Loaded], count: int | None
    ) -> Generator[Item]:
        streams, size = self.runtime.streams(self._cores), self.runtime.batch_size
        if count is not None and self.runtime.device == "cpu" and count < 4 * size * streams:
            size = 1
        for results in map_ahead(work, batched(photos, size), streams):
            yield from results

    def run_batch(self, batch: Sequence[Loaded]) -> list[pa.Table]:
        return list(map(self._rows, _grouped(batch, lambda i: (i.stages, i.error is None, i.base_row is None))))

    def _rows(self, group: list[Loaded]) -> pa.Table:
        records, ran = [self._record(item) for item in group], group[0].stages
        columns = {name: pa.array([r[name] for r in records], _RESULT_FIELDS.field(name).type) for name in records[0]}
        for stage in self.pipeline.pixel_stages:
            if stage.name in ran:
                earlier = [item.done[stage.name] for item in group if stage.name in item.done]
                rows = pa.concat_tables(earlier) if earlier else self._look(stage, group)
                columns |= dict(zip(rows.column_names, rows.columns, strict=True))
        heads = [head for head in self.pipeline.heads if all(stage.name in ran for stage in head.needs)]
        return pa.table(columns | run_heads(heads, pa.table(columns)))

    def _look(self, stage: PixelStage, group: list[Loaded]) -> pa.Table:
        """The stage's columns, a row for each photo."""
        look, view = self.start(stage), self._views[stage.name]
        facts = [item.photo.facts for item in group if item.photo]

        def rows_for(picked: list[int]) -> pa.Table:
            try:
                values = look(stack_pixels((group[i] for i in picked), view), [facts[i] for i in picked])
                return pa.table(stage.fill(values, len(picked)))
            except Exception as error:  # from someone else's model, on pixels that it did not expect
                if isinstance(error, PhotorayError | ImportError) or not stage.error_column:
                    raise
                if len(picked) > 1:
                    return pa.concat_tables(rows_for([index]) for index in picked)
                failed = stage.fill({stage.error_column: [str(error).strip().partition("\n")[0] or repr(error)]}, 1)
                return pa.table(failed | {stage.fingerprint_column: pa.nulls(1, pa.string())})

        by_size = _grouped(range(len(group)), lambda index: view.size_for(facts[index]))
        rows = pa.concat_tables(map(rows_for, by_size))
        return rows if len(by_size) == 1 else rows.take(np.concatenate(by_size).argsort())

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
        if self.pipeline.encoder.name in item.stages:
            record["runtime"] = self.runtime.name
        return record
