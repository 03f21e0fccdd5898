"""`photoray correct`."""

from dataclasses import asdict
from typing import Annotated

import typer

from .. import defaults
from .options import AsJson, TableOption, option
from .output import plural, print_json, print_table, say

commands = typer.Typer()


@commands.command()
def correct(
    file: Annotated[str | None, typer.Argument(help="A sheet of photos and their right labels.")] = None,
    table: TableOption = defaults.TABLE,
    keep_thresholds: Annotated[bool, option("keep-thresholds", "Do not calibrate the classes' thresholds.")] = False,
    as_json: AsJson = False,
) -> None:
    """Record people's corrections, calibrate thresholds on them, and report how often the models were right."""
    from ..catalog.table.table import Table
    from ..pipelines.relabel.review import review

    reviewed = review(Table(table), file, calibrate=not keep_thresholds)
    if as_json:
        print_json(asdict(reviewed))
        return
    if file:
        say(f"Recorded {plural(reviewed.recorded, 'correction')}.")
    elif not reviewed.agreement:
        say("No label has been corrected yet.")
    for label, found in reviewed.agreement.items():
        say(f"\n{label}: people agreed with the model on {found.agreed:,} of {plural(found.reviewed, 'photo')}")
        rows = [[name, *(f"{count:,}" for count in asdict(counts).values())] for name, counts in found.classes.items()]
        print_table(["Class", "People", "Model", "Both"], rows)
        for name, (before, after) in reviewed.thresholds.get(label, {}).items():
            say(f"The threshold for {name} moved from {before:g} to {after:g}.")
