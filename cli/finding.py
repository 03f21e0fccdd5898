"""The commands that list photos."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from .. import defaults
from .options import AsJson, TableOption, Where, option
from .output import note, plural, print_json, print_table, progress, say, short
from .reading import open_and_warn

if TYPE_CHECKING:
    import pyarrow as pa

commands = typer.Typer()
Limit = Annotated[int, typer.Option("--limit", "-n", envvar="PHOTORAY_LIMIT", min=1, help="How many photos.")]


@commands.command()
def top(
    table: TableOption = defaults.TABLE,
    limit: Limit = 10,
    by: Annotated[str, option("by", "The column to rank by.")] = "aesthetic",
    worst: Annotated[bool, option("worst", "Lowest first.")] = False,
    diverse: Annotated[bool, option("diverse", "Leave out photos that look like a better one.")] = False,
    per: Annotated[str | None, option("per", "List the best of each 'folder', or of each label of a column.")] = None,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """List the best photos."""
    from ..catalog.search.finder import Finder

    photos = Finder(open_and_warn(table)).top(limit, by, worst, where, diverse, per)
    _list(photos, [by] if per in (None, "folder") else [per, by], as_json)


@commands.command()
def search(
    text: Annotated[list[str], typer.Argument(help="What the photos should show, in any language.")],
    table: TableOption = defaults.TABLE,
    limit: Limit = 10,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """List the photos that best fit a description."""
    from ..catalog.search import api

    _list(api.search(" ".join(text), table, count=limit, where=where), ["similarity"], as_json)


@commands.command()
def similar(
    photo: Annotated[str, typer.Argument(help="A path or URL. The photo need not be in the table.")],
    table: TableOption = defaults.TABLE,
    limit: Limit = 10,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """List the photos that look most like one photo."""
    from ..catalog.search import api

    _list(api.similar(photo, table, count=limit, where=where), ["similarity"], as_json)


@commands.command()
def duplicates(table: TableOption = defaults.TABLE, where: Where = None, as_json: AsJson = False) -> None:
    """Group copies and bursts, and pick the photo to keep of each. Nothing is deleted or moved."""
    from ..catalog.duplicates import groups as grouping

    with progress("candidates") as update:
        groups = grouping.duplicates(table, where=where, watch=lambda done, total: update(done, total, ""))
    if as_json:
        print_json([asdict(group) for group in groups])
        return
    for group in groups:
        say(f"{group.kind.capitalize()}: keep {short(group.keep)} ({group.reason})")
        say("".join(f"  {short(uri)}\n" for uri in group.others))
    spare = sum(len(group.others) for group in groups)
    note(f"{plural(len(groups), 'group')}, with {plural(spare, 'photo')} besides the keepers.")


def _list(photos: "pa.Table", first_columns: list[str], as_json: bool) -> None:
    rows, columns = photos.to_pylist(), list(dict.fromkeys([*first_columns, "aesthetic", "quality", "subject"]))
    if as_json:
        print_json(rows)
    elif not rows:
        note("No photo matches.")
    else:
        cells = [[*(_cell(name, row[name]) for name in columns), short(row["uri"])] for row in rows]
        print_table([*columns, "photo"], cells)


def _cell(column: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.{3 if column == 'similarity' else 2}f}"
    return "-" if value is None else str(value)
