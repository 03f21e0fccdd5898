"""The second half of scoring: decoded photos through the stages, to rows."""

import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ..archive.decoding.photo import View
from ..archive.threads import batched, map_on
from ..models.runtime.choice import choose_runtime
from ..models.runtime.runtime import Device, Hardware, Precision
from .blocks import (
    BASE_ROW,
    DUE,
    FACT_NAMES,
    RECORD,
    Loaded,
    pixel_column,
    pixels_of,
    rows_by_size,
    take,
    to_block,
)
from .calling import ReadyStage
from .columns import Batch, Columns, with_columns
from .pipeline import Pipeline
from .step import Step, run_heads

Item = TypeVar("Item")


def views_of(pipeline: Pipeline, precision: Precision) -> dict[str, View]:
    """What each pixel stage needs to see."""
    views = {step.name: step.stage.view for step in pipeline.pixel_steps}
    return {name: replace(view, exact=precision == "full") for name, view in views.items() if view}


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def join_alike(results: Iterable[pa.Table]) -> list[pa.Table]:
    """Fewer, longer results. Each still has one set of columns, and a base row for all its photos or none."""
    alike = _grouped(results, lambda rows: (*rows.column_names, not rows[BASE_ROW].null_count))
    return [pa.concat_tables(parts).combine_chunks() for parts in alike]


class Engine:
    """Safe to call from several threads. Each stage is set up when the first photo needs it."""

    def __init__(self, pipeline: Pipeline, precision: Precision, device: Device, cores: int) -> None:
        self.pipeline, self.runtime = pipeline, choose_runtime(precision, device)
        self._views, self._cores = views_of(pipeline, precision), cores
        self._ready: dict[str, ReadyStage] = {}
        self._setting_up = threading.Lock()
        # These threads live as long as the engine, since CUDA's libraries keep caches for each thread.
        self._streams = self.runtime.streams(cores)
        self._threads = ThreadPoolExecutor(self._streams, "photoray-engine")

    def set_up(self, step: Step) -> ReadyStage:
        if not step.stage.view:
            return step.head
        with self._setting_up:
            if step.name not in self._ready:
                runtime = self.runtime if step.stage.uses_gpu else replace(self.runtime, device="cpu", floats="fp32")
                self._ready[step.name] = ReadyStage(step.stage, Hardware(runtime, self._cores))
            return self._ready[step.name]

    def run(self, photos: Iterable[Loaded], count: int | None = None) -> Generator[pa.Table]:
        """Results in about the order given. A known small `count` is spread over the cores photo by photo."""
        size = self.runtime.batch_size
        if count is not None and self.runtime.device == "cpu" and count < 4 * size * self._streams:
            size = 1
        for results in map_on(self._threads, self._run_batch, batched(photos, size), ahead=2 * self._streams):
            yield from results

    def run_batch(self, photos: Sequence[Loaded]) -> list[pa.Table]:
        return self._threads.submit(self._run_batch, photos).result()

    def advance(self, block: pa.Table, names: Collection[str]) -> pa.Table:
        """Runs the named pixel stages on a decoded block, and drops the views that no other stage still needs."""
        size = self.runtime.batch_size
        batches = [block.slice(start, size) for start in range(0, len(block), size)]
        return pa.concat_tables(self._threads.map(functools.partial(self._advance, names=names), batches))

    def finish(self, block: pa.Table) -> list[pa.Table]:
        """Runs whichever stages a decoded block still needs. Each result has the columns computed for its photos."""
        return self._results(self.advance(block, self._views))

    def _run_batch(self, photos: Sequence[Loaded]) -> list[pa.Table]:
        return self._results(self._advance(to_block(photos, set(self._views.values())), self._views))

    def _advance(self, block: pa.Table, names: Collection[str]) -> pa.Table:
        waiting = [step for step in self.pipeline.pixel_steps if step.fingerprint_column not in block.column_names]
        due = [stages.split() for stages in block[DUE].to_pylist()]
        computed: Columns = {}
        for step in waiting:
            if step.name in names:
                computed |= self._run_stage(step, block, [row for row, stages in enumerate(due) if step.name in stages])
        needed = {pixel_column(self._views[step.name]) for step in waiting if step.name not in names}
        spent = {pixel_column(view) for view in self._views.values()} - needed
        return with_columns(block.drop_columns(list(spent.intersection(block.column_names))), **computed)

    def _run_stage(self, step: Step, block: pa.Table, due: list[int]) -> Columns:
        """The stage's columns for the whole block, with nulls for the photos that are not due."""
        if not due:
            return step.empty(len(block))
        stage, view = self.set_up(step), self._views[step.name]
        photos, groups = block.select([*FACT_NAMES, pixel_column(view)]), rows_by_size(block, due, view)
        parts = []
        for size, rows in groups.items():
            group = take(photos, rows)
            batch = Batch(group.select(FACT_NAMES))
            batch["pixels"] = pixels_of(group, view, size)
            parts.append(step.stamped(stage(batch), len(rows)))
        if len(parts) == 1 and len(due) == len(block):
            return parts[0]
        places = np.full(len(block), -1)
        places[np.concatenate(list(groups.values()))] = np.arange(len(due))
        order = pa.array(places, mask=places < 0)
        return {name: pa.concat_arrays([part[name] for part in parts]).take(order) for name in parts[0]}

    def _results(self, block: pa.Table) -> list[pa.Table]:
        due = block[DUE].to_pylist()
        kinds = list(zip(due, block["status"].to_pylist(), block[BASE_ROW].is_null().to_pylist(), strict=True))
        results = []
        for rows in _grouped(range(len(block)), kinds.__getitem__):
            ran = due[rows[0]].split()
            columns = [*RECORD.names, *(FACT_NAMES if ran else ())]
            for name in ran:
                columns += [*self.pipeline.steps[name].column_names, self.pipeline.steps[name].fingerprint_column]
            result = take(block.select(columns), rows).combine_chunks()
            results.append(with_columns(result, **run_heads(self.pipeline.heads_fed_by(ran), result)))
        return results
