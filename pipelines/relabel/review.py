"""`photoray correct`: record a file of corrections, calibrate thresholds on all so far, and report."""

from dataclasses import dataclass

from ...catalog.annotations.agreement import Agreement, agreement, calibrated
from ...catalog.annotations.correcting import correct
from ...catalog.annotations.sheet import read_corrections
from ...catalog.config import load_config
from ...catalog.runs.run import running
from ...catalog.table.table import Table
from ...models.cards import LabelSetCard
from .adopt import adopt


@dataclass(frozen=True)
class Reviewed:
    recorded: int
    thresholds: dict[str, dict[str, tuple[float, float]]]  # by label and class: before and after
    agreement: dict[str, Agreement]  # of the models as they were before this calibration


def review(table: Table, file: str | None = None, calibrate: bool = True) -> Reviewed:
    """Without a file it only reports, and calibrates on what the gallery has recorded."""
    table.require()
    previous = load_config(table)
    corrections = read_corrections(table, file) if file else []
    with running(table, "correct") as run:
        run.begin()
        correct(table, corrections)
        report, config = agreement(table, previous), calibrated(table, previous) if calibrate else previous
        adopt(run, config, previous)
    moved = {
        name: {
            new.name: (old.threshold, new.threshold)
            for old, new in zip(previous.model(name).card.classes, model.card.classes, strict=True)
            if old != new
        }
        for name, model in config.models.items()
        if isinstance(model.card, LabelSetCard)
    }
    return Reviewed(len(corrections), {name: classes for name, classes in moved.items() if classes}, report)
