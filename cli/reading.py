"""The commands that describe the table or hand its results on."""

import math
import shlex
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from .. import defaults
from .options import AsJson, Cluster, DryRun, TableOption, Where, option
from .output import note, plural, print_json, print_table, progress, say, short

if TYPE_CHECKING:
    from ..catalog.table.table import Table

commands = typer.Typer()
_SHOWN, _BAR = 8, 30


def open_and_warn(location: str) -> "Table":
    from ..catalog.queries.status import stale_rows
    from ..catalog.table.table import Table

    table = Table(location)
    if stale := stale_rows(table):
        rows = plural(max(stale.values()), "row")
        note(
            f"Warning: a stage's results are missing, or came from an earlier model, in {rows}. See `photoray status`."
        )
    return table


@commands.command()
def status(table: TableOption = defaults.TABLE, as_json: AsJson = False) -> None:
    """Show counts, errors, the spread of scores and what is stale."""
    from ..catalog.queries.status import status as status_of
    from ..catalog.table.table import Table

    state = status_of(Table(table))
    if as_json:
        print_json(asdict(state))
        return
    by_status = f"{state.ok:,} ok, {state.error:,} error, {state.missing:,} missing"
    say(f"{short(state.table)}: {plural(state.rows, 'photo')}; {by_status}")
    for title, counts in (("Sources", state.sources), ("Errors", state.errors), ("Runtimes", state.runtimes)):
        if counts:
            say(f"\n{title}:\n" + "\n".join(f"{n:>11,}  {short(name)}" for name, n in list(counts.items())[:_SHOWN]))
        if len(counts) > _SHOWN:
            say(f"{'':13}and {len(counts) - _SHOWN:,} more")
    if state.percentiles:
        _print_histograms(state.histograms)
        rows = [[name, *(f"{value:.2f}" for value in values.values())] for name, values in state.percentiles.items()]
        print_table(["Percentile", *map(str, state.percentiles["aesthetic"])], rows)
    custom = [f"{stage} {model}" for stage, model in state.models.items() if model != "shipped"]
    say(f"\nModels: {', '.join(custom) + '; the rest ' if custom else ''}shipped")
    stale = ", ".join(f"{stage} {count:,}" for stage, count in state.stale.items() if stage not in state.stages)
    for stage, given in state.stages.items():
        if missing := state.stale.get(stage):
            how = f"--stage {shlex.quote(given)}" if given else "that stage"
            say(f"Your stage {stage} is missing or stale for {plural(missing, 'photo')}. Run again with {how}.")
        else:
            say(f"Your stage {stage} is up to date.")
    if stale or not state.stale:
        say(f"Stale: {stale}. `score` or `label` on their sources redoes them." if stale else "Stale: nothing")
    for stage, reasons in state.stage_errors.items():
        say(f"The stage {stage} failed on {plural(sum(reasons.values()), 'photo')}, most often: {next(iter(reasons))}")
    for stage, count in state.unmaintained.items():
        say(
            f"No model of the table fills the columns of {stage}, which are empty for {plural(count, 'photo')}. "
            "Give its vocabulary or model again."
        )
    if run := state.last_run:
        say(
            f"Last run: {run['run']}, {run['command']}, {run['outcome']}"
            + (f": {run['message']}" if run["message"] else "")
        )
    say(f"Can roll back to before: {', '.join(state.restore_points) or 'no run'}")


def _print_histograms(histograms: dict[str, dict[float, int]]) -> None:
    for name, counts in histograms.items():
        total = left = sum(counts.values())
        edges = [edge for edge, count in counts.items() if count]
        say(f"\n{name.capitalize():{_BAR + 14}}Photos  This or better")
        for edge, count in counts.items():
            if edges[0] <= edge <= edges[-1]:
                bar = "█" * math.ceil(_BAR * count / max(counts.values()))
                say(f"{edge:7.1f}  {bar:{_BAR}}{count:11,}{left / total:16.1%}")
                left -= count
    say()


@commands.command()
def export(
    out: Annotated[str, typer.Argument(help="A .parquet, .csv or .jsonl file, local or remote.")],
    table: TableOption = defaults.TABLE,
    where: Where = None,
    cluster: Cluster = None,
) -> None:
    """Write the rows to a file. Error rows are included and missing ones are not; Parquet has the vectors too."""
    from ..pipelines.distributed.export import export as export_rows

    say(f"Wrote {plural(export_rows(open_and_warn(table), out, where, cluster), 'row')} to {out}.")


@commands.command()
def report(
    out: Annotated[str, typer.Argument(help="An .html file, local or remote.")], table: TableOption = defaults.TABLE
) -> None:
    """Write one self-contained page: distributions, notable photos, label counts and errors."""
    from ..catalog.export.report import write_report
    from ..catalog.table.table import Table

    write_report(Table(table), out)
    say(f"Wrote {out}.")


@commands.command()
def xmp(
    table: TableOption = defaults.TABLE,
    stars: Annotated[bool, option("stars", "Add star ratings: your own, or else by rank in the archive.")] = False,
    where: Where = None,
    dry_run: DryRun = False,
) -> None:
    """Write labels as keywords to XMP sidecars beside the photos. Your own sidecars are left alone."""
    from ..catalog.export.xmp import CURRENT, WRITTEN, write_sidecars

    outcomes: Counter[str] = Counter()
    with progress("photos") as update:
        for outcome in write_sidecars(open_and_warn(table), stars, where, dry_run):
            outcomes[outcome] += 1
            update(outcomes.total(), None, "")
    written, current = outcomes.pop(WRITTEN, 0), outcomes.pop(CURRENT, 0)
    say(f"{'Would write' if dry_run else 'Wrote'} sidecars for {plural(written, 'photo')}; {current:,} up to date.")
    for reason, count in outcomes.items():
        say(f"Skipped {plural(count, 'photo')} {reason}.")
