"""The commands that undo a run or erase photos."""

from typing import Annotated

import typer

from .. import defaults
from ..errors import PhotorayError
from .options import TableOption
from .output import note, plural, say

commands = typer.Typer()


@commands.command()
def rollback(
    run: Annotated[str | None, typer.Argument(help="A run that `status` lists; by default the last.")] = None,
    table: TableOption = defaults.TABLE,
) -> None:
    """Restore the table as it was before a run."""
    from ..catalog import maintenance
    from ..catalog.table.table import Table

    undone = maintenance.rollback(Table(table), run)
    say(f"Restored the table as it was before run {undone}. Roll back again to undo this.")


@commands.command()
def forget(
    uris: Annotated[list[str], typer.Argument(help="The photos' paths or URLs.")], table: TableOption = defaults.TABLE
) -> None:
    """Erase photos' rows and vectors from every version of the table. Restore points and thumbnails go too."""
    from ..catalog import maintenance
    from ..catalog.table.table import Table

    forgotten = maintenance.forget(Table(table), uris)
    if forgotten.erased:
        say(f"Erased {plural(len(forgotten.erased), 'photo')}. A file still in its source would be scored again.")
    for uri in forgotten.copies:
        note(f"The same picture remains under {uri}")
    if forgotten.not_found:
        raise PhotorayError(f"Not in the table: {', '.join(forgotten.not_found)}")
