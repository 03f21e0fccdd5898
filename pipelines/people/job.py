"""`photoray correct`: record a file of corrections, calibrate thresholds on all so far, and report."""

from dataclasses import dataclass

from ...archive.table.table import Table
from ..remembered import remembered_lineup
from ..runs import running
from ..score.relabel import adopt
from .agreement import Agreement, agreement, calibrated
from .correcting import correct
from .sheet import read_corrections


@dataclass(frozen=True)
class Reviewed:
    recorded: int
    thresholds: dict[str, dict[str, tuple[float, float]]]  # by label and class: before and after
    agreement: dict[str, Agreement]  # of the models as they were before this calibration


def review(table: Table, file: str | None = None, calibrate: bool = True) -> Reviewed:
    """Without a file it only reports, and calibrates on what the gallery has recorded."""
    table.latest()
    previous = remembered_lineup(table).whole
    corrections = read_corrections(table, file) if file else []
    with running(table, "correct") as run:
        run.begin()
        correct(table, corrections)
        report, lineup = agreement(table, previous), calibrated(table, previous) if calibrate else previous
        adopt(run, lineup, previous)
    moved = {
        name: {
            new.name: (old.threshold, new.threshold)
            for old, new in zip(previous.model(name).card.classes, model.card.classes, strict=True)
            if old != new
        }
        for name, model in lineup.custom.items()
    }
    return Reviewed(len(corrections), {name: classes for name, classes in moved.items() if classes}, report)
