"""Explaining one photo, from the command line or a script."""

import os
from collections.abc import Sequence

from ... import defaults
from ...archive.storage import canonical
from ...errors import PhotorayError
from ...models.runtime.runtime import Device, Precision
from ...stages import presets
from ...stages.config import Config
from ...stages.pipeline import Pipeline
from ...stages.stored_models import Location
from ...stages.task import PhotoInput
from ..config import load_config
from ..search.finder import Finder
from .explanation import Explanation, Row, explanation_of, parse_aspects
from .stored import completed, lacking, stored_values


def explain(
    photo: PhotoInput,
    table: Location | None = None,
    *,
    aspects: str | Sequence[str] | None = None,
    label: bool = False,
    precision: Precision = "auto",
    device: Device = "auto",
) -> Explanation:
    """A photo's scores with their ranks, its flaws with advice, and its best crop for each of the `aspects`.

    `table` is by default ./photoray.lance, if that is there. Only what the table lacks is computed, and nothing is
    written. `label` runs the detector for the crops' sake, as a table that has been labelled does anyway.
    """
    ratios = parse_aspects(aspects)
    if table is None and os.path.isdir(defaults.TABLE):
        table = defaults.TABLE
    finder = None if table is None else Finder(table)
    config = load_config(finder.table) if finder else Config()

    stored = stored_values(finder.table, photo) if finder else None
    row, with_objects = stored or {}, label or config.has_detector
    if columns := lacking(row, with_objects):
        pipeline = presets.labelling(config) if with_objects else presets.scoring(config)
        row = completed(stored, _scored(photo, _giving(pipeline, columns), precision, device))
    row = {**row, "uri": canonical(os.fspath(photo)) if isinstance(photo, str | os.PathLike) else None}
    return explanation_of(row, ratios, finder, stored is not None)


def _giving(pipeline: Pipeline, columns: Sequence[str]) -> Pipeline:
    return pipeline.only([name for name, step in pipeline.steps.items() if set(step.column_names) & set(columns)])


def _scored(photo: PhotoInput, pipeline: Pipeline, precision: Precision, device: Device) -> Row:
    from ...stages.scorer import Scorer  # a stored row needs no model

    with Scorer(pipeline, precision=precision, device=device) as scorer:
        [result] = scorer.score([photo])
    if error := result.error or result.get("objects_error"):
        raise PhotorayError(f"Cannot use {result.uri or 'the photo'}: {error}.")
    return result
