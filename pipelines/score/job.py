"""The scoring job: list, plan against the table, score what is missing, commit."""

import contextlib
import logging
import os
from collections.abc import Callable

from ... import defaults
from ...archive.sources.listing import Source
from ...archive.sources.shards import ShardIndex
from ...catalog.config import load_config
from ...catalog.queries.status import stage_failures
from ...catalog.runs.run import Run, running
from ...catalog.runs.summary import MostPhotosFailedError, Summary
from ...catalog.table.table import Table
from ...catalog.updates.commit import Committer
from ...catalog.updates.moves import settle_moves
from ...catalog.updates.row_index import RowIndex
from ...catalog.updates.twin_index import TwinIndex
from ...cluster.session import chosen_cluster
from ...cluster.sizing import Pools
from ...errors import PhotorayError, UsageError
from ...models.encoder.checkpoint import check_chosen_encoder
from ...models.runtime.choice import check_options
from ...models.runtime.runtime import Device, Precision
from ...stages import presets
from ...stages.config import Config
from ...stages.custom import StageChoices
from ...stages.pipeline import Pipeline
from ...stages.stored_models import Location, Locations, as_list
from ..distributed.workers import ClusterWorkers
from ..relabel.adopt import adopt, catch_up
from ..relabel.job import preview_relabel
from .backlog import Backlog
from .placement import Placement
from .plan import Planner
from .runners import results_of

log = logging.getLogger(__name__)


def score(
    source: Locations,
    table: Location = defaults.TABLE,
    *,
    model: Locations = None,
    vocabulary: Location | None = None,
    stages: StageChoices = (),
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
    check_chosen_encoder()
    placement = Placement(precision, device, chosen_cluster(cluster), workers, actors_per_gpu, pools or {})
    target = Table(os.fspath(table))
    previous = load_config(target)

    def chosen() -> tuple[Config, Pipeline]:
        config, pipeline = presets.chosen(previous, model, vocabulary, stages, label, detector, depth)
        return config, placement.checked(pipeline)

    if dry_run:
        return _preview(target, source, *chosen(), retry_errors)

    with (
        running(target, "label" if label or detector or depth else "score") as run,
        ClusterWorkers(target, placement.cluster, run.opener) as cluster_workers,
    ):
        run.workers = cluster_workers
        planner = _planner(run, source, retry_errors, may_write=True)
        config, pipeline = chosen()
        target.create(pipeline.schema)
        run.begin()
        adopt(run, config, previous)
        row_index = RowIndex(target, pipeline, held_by=run.summary.run)
        committer = Committer(run, row_index, pipeline)
        twins = TwinIndex(run, row_index)
        with contextlib.closing(Backlog(planner.tasks(row_index, twins))) as backlog:
            with results_of(backlog, pipeline, placement, run, cluster_workers) as results, committer:
                for rows in results:
                    committer.add(rows)
                    watch(run.summary)
            backlog.raise_if_incomplete()
        twins.close()
        committer.amend(planner.amendments)
        committer.mark_missing(settle_moves(run, row_index, planner.gone(row_index)))
        catch_up(run, config)
        committer.compact_and_index()
        if run.summary.mostly_failed:
            raise MostPhotosFailedError(run.summary)
        _report_own_stages(run, config, pipeline)
    return run.summary


def _report_own_stages(run: Run, config: Config, pipeline: Pipeline) -> None:
    summary = run.summary
    for stage in config.stages:
        if stage.name not in pipeline.steps and summary.scored:
            log.warning("The table's stage %s was not given, so new and changed photos lack its columns.", stage.name)
        elif 1 < summary.listed - summary.failed <= summary.stage_errors[stage.name]:
            reason = next(iter(stage_failures(run.table)[stage.name]))
            raise PhotorayError(f"The stage {stage.name} failed on every photo: {reason}. The other results are saved.")


def _planner(run: Run, source: Locations, retry_errors: bool, may_write: bool) -> Planner:
    if not as_list(source):
        raise UsageError("Give at least one source.")
    # Of two sightings of a photo the first counts, and only a manifest's has an id.
    sources = sorted(map(Source, as_list(source)), key=lambda listed: not listed.is_manifest)
    return Planner(sources, ShardIndex(f"{run.table.extras}/shards", may_write), run.summary, retry_errors)


def _preview(table: Table, source: Locations, config: Config, pipeline: Pipeline, retry_errors: bool) -> Summary:
    run = preview_relabel(table, "score", config)
    planner = _planner(run, source, retry_errors, may_write=False)
    row_index = RowIndex(table if table.exists() else None, pipeline)
    for _ in planner.tasks(row_index):
        pass
    run.summary.amended, run.summary.missing = len(planner.amendments), len(planner.gone(row_index))
    return run.summary
