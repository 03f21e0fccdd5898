"""The scoring job: list, plan against the table, score what is missing, commit."""

import contextlib
import os
from collections.abc import Callable

from ... import defaults
from ...archive.sources.listing import Source
from ...archive.sources.shards import ShardIndex
from ...catalog.config import configured_pipeline, withdrawn_columns
from ...catalog.runs.run import Run, running
from ...catalog.runs.summary import MostPhotosFailedError, Summary
from ...catalog.table.history import compact
from ...catalog.table.table import Table
from ...catalog.table.vector_index import refresh_index
from ...catalog.updates.commit import Committer
from ...catalog.updates.moves import settle_moves
from ...catalog.updates.row_index import RowIndex
from ...catalog.updates.twin_index import TwinIndex
from ...cluster.session import chosen_cluster
from ...cluster.sizing import Pools
from ...errors import UsageError
from ...models.runtime.choice import Device, Precision, check_options
from ...stages.pipeline import Location, Locations, Pipeline, as_list
from ..relabel.adopt import adopt, catch_up, count_stale_heads
from .backlog import Backlog
from .placement import Placement
from .plan import Planner
from .runners import results_of


def score(
    source: Locations,
    table: Location = defaults.TABLE,
    *,
    model: Locations = None,
    vocabulary: Location | None = None,
    label: bool = False,
    detector: Location | None = None,
    depth: Location | None = None,
    precision: Precision = "auto",
    device: Device = "auto",
    cluster: str | None = None,
    workers: int | None = None,
    actors_per_gpu: int = 1,
    pools: Pools | None = None,
    retry_errors: bool = False,
    dry_run: bool = False,
    watch: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """Brings `table` up to date with one source or several. `watch` sees the summary while photos are scored.

    `label`, or naming a detector or a depth model, adds the stages of `photoray label`.
    """
    check_options(precision, device)
    placement = Placement(precision, device, chosen_cluster(cluster), workers, actors_per_gpu, pools or {})
    target = Table(os.fspath(table))
    previous = configured_pipeline(target)
    labelling = bool(label or detector or depth)

    def chosen() -> Pipeline:
        pipeline = previous.choosing(model, vocabulary)
        return placement.checked(pipeline.labelling(detector, depth) if labelling else pipeline)

    if dry_run:
        return _preview(target, source, chosen(), retry_errors)

    with running(target, "label" if labelling else "score") as run:
        planner = _planner(run, source, retry_errors, may_write=True)
        pipeline = chosen()
        target.create(pipeline.schema)
        run.begin()
        adopt(run, pipeline, previous)
        row_index = RowIndex(target, pipeline, held_by=run.summary.run)
        committer = Committer(run, row_index, pipeline)
        twins = TwinIndex(run, row_index)
        with contextlib.closing(Backlog(planner.tasks(row_index, twins))) as backlog:
            with results_of(backlog, pipeline, placement, run.summary) as results, committer:
                for rows in results:
                    committer.add(rows)
                    watch(run.summary)
            backlog.raise_if_incomplete()
        twins.close()
        committer.amend(planner.amendments)
        committer.mark_missing(settle_moves(run, row_index, planner.gone(row_index)))
        catch_up(run, pipeline)
        compact(target)
        refresh_index(target)
        if run.summary.mostly_failed:
            raise MostPhotosFailedError(run.summary)
    return run.summary


def relabel(
    table: Location = defaults.TABLE,
    *,
    model: Locations = None,
    vocabulary: Location | None = None,
    dry_run: bool = False,
) -> Summary:
    """Applies heads and vocabularies to the stored vectors. No photo is read."""
    target = Table(os.fspath(table))
    target.latest()
    previous = configured_pipeline(target)
    pipeline = previous.choosing(model, vocabulary)
    if {stage.fingerprint for stage in pipeline.pixel_stages} - {stage.fingerprint for stage in previous.pixel_stages}:
        raise UsageError("That model needs the photos, not stored vectors. Use `photoray score SOURCE --model ...`.")
    if dry_run:
        return _preview(target, None, pipeline)
    with running(target, "relabel") as run:
        run.begin()
        adopt(run, pipeline, previous)
        compact(target)
    return run.summary


def _planner(run: Run, source: Locations, retry_errors: bool, may_write: bool) -> Planner:
    if not as_list(source):
        raise UsageError("Give at least one source.")
    # Of two sightings of a photo the first counts, and only a manifest's has an id.
    sources = sorted(map(Source, as_list(source)), key=lambda listed: not listed.is_manifest)
    return Planner(sources, ShardIndex(f"{run.table.extras}/shards", may_write), run.summary, retry_errors)


def _preview(table: Table, source: Locations, pipeline: Pipeline, retry_errors: bool = False) -> Summary:
    run, exists = Run(table, "relabel" if source is None else "score"), table.exists()
    summary = run.summary
    summary.outcome, summary.relabeled = "dry run", count_stale_heads(table, pipeline.whole.heads) if exists else 0
    summary.columns_removed = withdrawn_columns(pipeline, configured_pipeline(table))
    if source is not None:
        planner, row_index = (
            _planner(run, source, retry_errors, may_write=False),
            RowIndex(table if exists else None, pipeline),
        )
        for _ in planner.tasks(row_index):
            pass
        summary.amended, summary.missing = len(planner.amendments), len(planner.gone(row_index))
    return summary
