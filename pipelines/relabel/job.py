"""`photoray relabel`: new heads over the stored columns."""

import os

from ... import defaults
from ...catalog.config import load_config, withdrawn_columns
from ...catalog.runs.run import Run, running
from ...catalog.runs.summary import Summary
from ...catalog.table.history import compact
from ...catalog.table.table import Table
from ...cluster.session import chosen_cluster
from ...errors import UsageError
from ...stages import presets
from ...stages.config import Config
from ...stages.custom import StageChoices
from ...stages.stored_models import Location, Locations
from ..distributed.workers import ClusterWorkers
from .adopt import adopt, count_stale_heads


def relabel(
    table: Location = defaults.TABLE,
    *,
    model: Locations = None,
    vocabulary: Location | None = None,
    stages: StageChoices = (),
    cluster: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Applies heads, vocabularies and stages that read only columns. No photo is read."""
    target = Table(os.fspath(table))
    target.require()
    previous = load_config(target)
    config = previous.choosing(model, vocabulary, stages)
    known = {(step.name, step.fingerprint) for step in presets.stored(previous).steps.values()}
    for step in presets.stored(config).pixel_steps:
        if (step.name, step.fingerprint) not in known:
            raise UsageError(
                f"The stage {step.name} needs the photos, not stored vectors. Use `photoray score` with it."
            )
    if dry_run:
        return preview_relabel(target, "relabel", config).summary
    with running(target, "relabel") as run, ClusterWorkers(target, chosen_cluster(cluster), run.opener) as workers:
        run.workers = workers
        run.begin()
        adopt(run, config, previous)
        compact(target)
    return run.summary


def preview_relabel(table: Table, command: str, config: Config) -> Run:
    """A dry run whose summary says what adopting `config` would do."""
    run = Run(table, command)
    run.summary.outcome = "dry run"
    run.summary.columns_removed = withdrawn_columns(config, load_config(table))
    if table.exists():
        run.summary.relabeled = count_stale_heads(table, presets.stored(config).heads)
    return run
