"""The commands that write to the table."""

import os
import re
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from .. import defaults
from ..errors import UsageError
from .options import AsJson, Cluster, Device, DryRun, Models, Precision, Stages, TableOption, Vocabulary, option
from .output import plural, print_json, progress, say, short

if TYPE_CHECKING:
    from ..catalog.runs.summary import Summary

commands = typer.Typer()
_REASONS_SHOWN = 5
_MISSING_OR_MOVED = "mark {} missing, or moved where the same bytes turn up"


@commands.command("label", help="Score, and label objects, composition, colour, light and text in the picture.")
@commands.command("score", help="Score and label the photos that are new or have changed.")
def score(
    context: typer.Context,
    sources: Annotated[list[str], typer.Argument(help="Folders, globs, photos, tar shards, manifests or URLs.")],
    table: TableOption = defaults.TABLE,
    model: Models = None,
    vocabulary: Vocabulary = None,
    stage: Stages = None,
    detector: Annotated[str | None, option("detector", "For label: a transformers model's name or folder.")] = None,
    depth: Annotated[
        str | None, option("depth", "For label: a depth model, which finds foregrounds; or 'none'.")
    ] = None,
    pool: Annotated[
        list[str] | None, option("pool", "A stage's own actors: STAGE=ACTORS[:GPU SHARE], such as objects=2:0.5.")
    ] = None,
    precision: Precision = "auto",
    device: Device = "auto",
    cluster: Cluster = None,
    workers: Annotated[
        int | None, option("workers", "The most model actors on Ray, or cores without it.", min=1)
    ] = None,
    actors_per_gpu: Annotated[int, option("actors-per-gpu", "Model actors that share each GPU.", min=1)] = 1,
    retry_errors: Annotated[bool, option("retry-errors", "Read broken files again, though unchanged.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    from ..cluster.session import NONE, chosen_cluster
    from ..models.runtime.loading import preload_encoder

    labelling = context.info_name == "label"
    if not labelling and (detector or depth):
        raise UsageError("--detector and --depth are for `photoray label`.")
    pools = dict(map(_pool, pool or []))
    # Only a new table is sure to have work for the model.
    is_new, is_here = "://" not in table and not os.path.exists(table), chosen_cluster(cluster) in (None, NONE)
    _preloading = preload_encoder(precision, device) if is_new and is_here and not dry_run else None
    from ..catalog.runs.summary import MostPhotosFailedError
    from ..pipelines.score import job

    try:
        with progress("photos") as update:

            def watch(now: "Summary") -> None:
                total = now.planned.total() if now.listing_complete else None
                update(now.processed, total, f"{now.failed:,} failed" if now.failed else "")

            summary = job.score(
                sources,
                table,
                model=model,
                vocabulary=vocabulary,
                stages=stage,
                label=labelling,
                detector=detector,
                depth=depth,
                precision=precision,
                device=device,
                cluster=cluster,
                workers=workers,
                actors_per_gpu=actors_per_gpu,
                pools=pools,
                retry_errors=retry_errors,
                dry_run=dry_run,
                watch=watch,
            )
    except MostPhotosFailedError as error:
        _report(error.summary, table, as_json)
        raise
    _report(summary, table, as_json)


def _pool(text: str) -> tuple[str, tuple[int, float]]:
    found = re.fullmatch(r"(\w+)=(\d+)(?::(\d*\.?\d+))?", text.replace(" ", "").lower())
    if not found:
        raise UsageError(f"--pool must look like objects=2 or objects=2:0.5, not {text!r}.")
    return found[1], (int(found[2]), float(found[3] or 0))


@commands.command()
def demo(context: typer.Context, table: TableOption = defaults.TABLE) -> None:
    """Copy a dozen sample photos to ./photoray-samples and score them."""
    from ..archive.samples import copy_samples

    score(context, [copy_samples("photoray-samples")], table)


@commands.command()
def relabel(
    table: TableOption = defaults.TABLE,
    model: Models = None,
    vocabulary: Vocabulary = None,
    stage: Stages = None,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Apply a new head, vocabulary or stage to the stored columns, reading no photo."""
    from ..pipelines.relabel import job

    summary = job.relabel(table, model=model, vocabulary=vocabulary, stages=stage, cluster=cluster, dry_run=dry_run)
    _report(summary, table, as_json)


@commands.command()
def move(
    old: Annotated[str, typer.Argument(help="The folder, prefix, shard or photo as it was scored.")],
    new: Annotated[str, typer.Argument(help="Where the same files are now.")],
    table: TableOption = defaults.TABLE,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Tell the table that photos have moved, as from disk to S3. No photo is read or touched."""
    from ..catalog.updates import relocation

    _report(relocation.move(old, new, table, dry_run=dry_run), table, as_json)


@commands.command()
def retire(
    source: Annotated[str, typer.Argument(help="A folder, prefix, shard, glob or manifest as it was scored.")],
    table: TableOption = defaults.TABLE,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Mark all of a source's photos missing, keeping their results. No photo is read or touched."""
    from ..catalog.updates import relocation

    _report(relocation.retire(source, table, dry_run=dry_run), table, as_json)


def _report(summary: "Summary", table: str, as_json: bool) -> None:
    if as_json:
        print_json(summary.model_dump(mode="json"))
    elif summary.outcome == "dry run":
        _report_plan(summary)
    else:
        _report_run(summary)
        say(f"\nNext: photoray top{'' if table == defaults.TABLE else f' --table {shlex.quote(table)}'}")


def _counts(pairs: list[tuple[int, str]]) -> str:
    return ", ".join(f"{count:,} {what}" for count, what in pairs if count)


def _report_listing(summary: "Summary") -> None:
    if summary.listed:
        skipped = _counts([(count, kind) for kind, count in summary.skipped.items()])
        say(f"Found {plural(summary.listed, 'photo')}{f'; skipped {skipped}' if skipped else ''}.")


def _removal(verb: str, summary: "Summary") -> list[str]:
    names = [name for name in summary.columns_removed if not name.startswith("fingerprint_")]
    return [f"{verb} the columns {', '.join(names)}."] if names else []


def _report_plan(summary: "Summary") -> None:
    _report_listing(summary)
    reasons = _counts([(count, reason) for reason, count in summary.planned.items()])
    steps = [
        (summary.planned.total(), f"read {{}}: {reasons}"),
        (summary.relabeled, "relabel {} from stored vectors, since a head or vocabulary changed"),
        (summary.amended, "update {} back from missing or given a new id"),
        (summary.moved, "give {} the new location"),
        (summary.missing, "mark {} missing" if summary.command == "retire" else _MISSING_OR_MOVED),
    ]
    lines = [f"Would {step.format(plural(count, 'photo'))}." for count, step in steps if count]
    say("\n".join(lines + _removal("Would remove", summary)) or "Nothing to do.")


def _report_run(summary: "Summary") -> None:
    _report_listing(summary)
    done = _counts(
        [
            (summary.scored, "labelled" if summary.command == "label" else "scored"),
            (summary.reused, "recognised by content"),
            (summary.relabeled, "relabelled"),
            (summary.amended, "updated"),
            (summary.moved, "moved"),
            (summary.missing, "missing"),
            (summary.failed, "failed"),
        ]
    )
    lines = [f"{done}, in {summary.seconds:.1f} s."] if done else []
    say("\n".join(lines + _removal("Removed", summary)) or "Nothing to do: the table is up to date.")
    for reason, count in summary.errors.most_common(_REASONS_SHOWN):
        say(f"  {count:,} × {reason} ({short(summary.error_examples[reason])}{' and others' if count > 1 else ''})")
    for stage, count in summary.stage_errors.items():
        say(f"  The {stage} stage failed on {plural(count, 'photo')}; see `{stage}_error`. The next run tries again.")
    worst = [photo for photo in summary.worst if photo not in summary.best]
    for title, photos in (("Best", summary.best), ("Worst", worst)):
        if photos:
            say(f"\n{title}:\n" + "\n".join(f"  {value:4.1f}  {short(uri)}" for value, uri in photos))
