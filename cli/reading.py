"""The commands that read the table."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from .. import defaults
from .options import AsJson, TableOption, Where, option
from .output import note, plural, print_json, print_table, say, short

if TYPE_CHECKING:
    from ..archive.table.table import Table

commands = typer.Typer()
_SHOWN = 8


def _open_and_warn(location: str) -> "Table":
    from ..archive.table.table import Table
    from ..pipelines.queries import stale_rows

    table = Table(location)
    if stale := stale_rows(table):
        note(f"Warning: {plural(max(stale.values()), 'row')} came from an earlier model. See `photoray status`.")
    return table


@commands.command()
def status(table: TableOption = defaults.TABLE, as_json: AsJson = False) -> None:
    """Show counts, errors, the spread of scores and what is stale."""
    from ..archive.table.table import Table
    from ..pipelines import queries

    state = queries.status(Table(table))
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
        say()
        rows = [[name, *(f"{value:.2f}" for value in values.values())] for name, values in state.percentiles.items()]
        print_table(["Percentile", *map(str, state.percentiles["aesthetic"])], rows)
    custom = [f"{stage} {model}" for stage, model in state.models.items() if model != "shipped"]
    say(f"\nModels: {', '.join(custom) + '; the rest ' if custom else ''}shipped")
    stale = ", ".join(f"{stage} {count:,}" for stage, count in state.stale.items())
    say(f"Stale: {stale}. `photoray score` on their sources redoes them." if stale else "Stale: nothing")
    if run := state.last_run:
        say(
            f"Last run: {run['run']}, {run['command']}, {run['outcome']}"
            + (f": {run['message']}" if run["message"] else "")
        )
    say(f"Can roll back to before: {', '.join(state.restore_points) or 'no run'}")


@commands.command()
def top(
    table: TableOption = defaults.TABLE,
    limit: Annotated[int, typer.Option("--limit", "-n", envvar="PHOTORAY_LIMIT", min=1, help="How many photos.")] = 10,
    by: Annotated[str, option("by", "The column to rank by.")] = "aesthetic",
    worst: Annotated[bool, option("worst", "Lowest first.")] = False,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """List the best photos."""
    from ..pipelines import queries

    rows = queries.top(_open_and_warn(table), limit, by, worst, where).to_pylist()
    if as_json:
        print_json(rows)
    elif not rows:
        note("No photo matches.")
    else:
        columns = list(dict.fromkeys([by, "aesthetic", "quality", "subject"]))
        print_table([*columns, "photo"], [[*(_cell(row[name]) for name in columns), short(row["uri"])] for row in rows])


def _cell(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else "-" if value is None else str(value)


@commands.command()
def export(
    out: Annotated[str, typer.Argument(help="A .parquet, .csv or .jsonl file, local or remote.")],
    table: TableOption = defaults.TABLE,
    where: Where = None,
) -> None:
    """Write the rows to a file. Error rows are included and missing ones are not; Parquet has the vectors too."""
    from ..pipelines import export as exporting

    say(f"Wrote {plural(exporting.export(_open_and_warn(table), out, where), 'row')} to {out}.")
