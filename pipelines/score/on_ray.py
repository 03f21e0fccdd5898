"""The scoring job on Ray Data. Blocks carry tasks and receipts; the actors read the photos and write the results."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sources.listing import Listed
from ...archive.threads import batched
from ...catalog.runs.staging import Staging
from ...catalog.table.workers import UnreachableError
from ...catalog.updates.commit import stage
from ...cluster.flow import Flow
from ...stages.blocks import BASE_ROW
from ...stages.engine import join_alike
from ...stages.pipeline import Pipeline
from ...stages.task import Task
from .placement import Placement
from .workers import PhotoWorker, Role, scoring_route

_FILE = {
    "uri": pa.string(),
    "size": pa.int64(),
    "version": pa.string(),
    "id": pa.string(),
    "shard": pa.string(),
    "offset": pa.int64(),
    "problem": pa.string(),
}
_TASK = {"source": pa.string(), "row": pa.int64(), "twins": pa.binary(), "more_twins": pa.string()}
# Results have only the columns that were computed for their photos, but the rows of a block share one schema.
_COMPUTED = "computed_columns"
_UNREACHABLE = "photoray_unreachable"


def tasks_to_block(tasks: Sequence[Task]) -> pa.Table:
    files = dict(zip(Listed._fields, zip(*(task.file for task in tasks), strict=True), strict=True))
    columns = {name: pa.array(values, _FILE[name]) for name, values in files.items()}
    return pa.table(columns | {name: pa.array([getattr(t, name) for t in tasks], _TASK[name]) for name in _TASK})


def block_to_tasks(block: pa.Table) -> list[Task]:
    return [
        Task(Listed(**{name: row[name] for name in _FILE}), **{name: row[name] for name in _TASK})
        for row in block.to_pylist()
    ]


def results_to_block(results: Iterable[pa.Table]) -> pa.Table:
    parts = []
    for rows in join_alike(results):
        names = pa.array([" ".join(rows.column_names)])
        computed = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), len(rows)), names)
        parts.append(rows.append_column(_COMPUTED, computed))
    return pa.concat_tables(parts, promote_options="default")


def block_to_results(block: pa.Table) -> Iterator[pa.Table]:
    """As the engine gave them: each with one set of columns, and a base row for all its photos or none."""
    computed = block[_COMPUTED].combine_chunks()
    kinds = pc.add(pc.multiply(computed.indices, 2), block[BASE_ROW].is_valid().cast(pa.int32()))
    distinct = kinds.unique().to_pylist()
    for kind in distinct:
        rows = block.select(computed.dictionary[kind // 2].as_py().split())
        yield rows if len(distinct) == 1 else rows.filter(pc.equal(kinds, kind))


class JobWorker(PhotoWorker):
    def tasks_in(self, block: pa.Table) -> list[Task]:
        return block_to_tasks(block)

    def output(self, results: Sequence[pa.Table], passengers: pa.Table) -> pa.Table:
        return results_to_block(results)


class StagingWorker(JobWorker):
    """Writes its results beside the table, and returns receipts. If it cannot reach the table, it returns results."""

    def __init__(self, role: Role, staging: Staging) -> None:
        super().__init__(role)
        self._staging, self._why_unreachable = staging, None
        try:
            if role.finishes:
                staging.open_table()
        except UnreachableError as error:
            self._why_unreachable = str(error)

    def output(self, results: Sequence[pa.Table], passengers: pa.Table) -> pa.Table:
        if reason := self._why_unreachable:
            return results_to_block(rows.append_column(_UNREACHABLE, pa.repeat(reason, len(rows))) for rows in results)
        return results_to_block(stage(rows, self._staging) for rows in join_alike(results))


def noting_unreachable(results: Generator[pa.Table], note: Callable[[str], None]) -> Generator[pa.Table]:
    """The results of StagingWorkers as a Committer takes them. `note` hears why a worker did not stage its own."""
    with contextlib.closing(results):
        for rows in results:
            if _UNREACHABLE in rows.column_names:
                note(rows[_UNREACHABLE][0].as_py())
                rows = rows.drop_columns(_UNREACHABLE)
            yield rows


def score_on_ray(
    flow: Flow, tasks: Iterable[Task], pipeline: Pipeline, placement: Placement, worker: Callable[[Role], JobWorker]
) -> Generator[pa.Table]:
    """Lays the job out at once, so that a wait for the first node is the calling thread's and can be interrupted."""
    lay_out = functools.partial(scoring_route, worker, pipeline, placement)
    route = lay_out()
    return _results(flow.run(map(tasks_to_block, batched(tasks, route.block_rows)), route, lay_out))


def _results(blocks: Generator[pa.Table]) -> Generator[pa.Table]:
    with contextlib.closing(blocks):
        for block in blocks:
            yield from block_to_results(block)
