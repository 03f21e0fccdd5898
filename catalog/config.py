"""The table's own models and vocabularies. It keeps copies, so the originals may move."""

from ..errors import UsageError
from ..stages.pipeline import Pipeline, load_model, save_model
from ..stages.schema import CorrectionColumns
from .table.table import Table

_MODELS = "models"


def _folder(table: Table, fingerprint: str) -> str:
    return f"{table.extras}/models/{fingerprint}"


def configured_models(table: Table) -> dict[str, str]:
    """Fingerprints by stage, of those that are not the shipped ones."""
    return table.settings().get(_MODELS, {}) if table.exists() else {}


def configured_pipeline(table: Table) -> Pipeline:
    models = configured_models(table)
    return Pipeline({stage: load_model(_folder(table, fingerprint)) for stage, fingerprint in models.items()})


def remember(table: Table, pipeline: Pipeline, previous: Pipeline) -> None:
    """Saves only what differs from `previous`, so that what another job has chosen for other stages stays."""
    before, after = previous.fingerprints, pipeline.fingerprints
    changes = {stage: after.get(stage) for stage in before | after if before.get(stage) != after.get(stage)}
    _check_names(pipeline, after.keys() - before.keys())
    for model in pipeline.custom.values():
        save_model(model, _folder(table, model.fingerprint))
    table.update_settings(_MODELS, changes, expected=before)
    drop_withdrawn_columns(table, pipeline, previous)


def _check_names(pipeline: Pipeline, new_stages: set[str]) -> None:
    taken = {name for label in pipeline.whole.schema.names for name in CorrectionColumns.of(label).names}
    if clashes := sorted(new_stages & taken):
        raise UsageError(f"photoray uses the column '{clashes[0]}' for corrections. Give the label set another name.")


def withdrawn_columns(pipeline: Pipeline, previous: Pipeline) -> list[str]:
    return [name for name in previous.whole.schema.names if name not in pipeline.whole.schema.names]


def drop_withdrawn_columns(table: Table, pipeline: Pipeline, previous: Pipeline) -> None:
    """Corrections stay in their log, and show again if their label set comes back."""
    if withdrawn := withdrawn_columns(pipeline, previous):
        table.drop_columns([*withdrawn, *(name for label in withdrawn for name in CorrectionColumns.of(label).names)])
