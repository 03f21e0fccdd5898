"""A table's memory of its custom models and vocabularies. It keeps copies, so the originals may move."""

from ..stages.pipeline import Pipeline, load_model, save_model
from .table.table import Table


def _folder(table: Table, fingerprint: str) -> str:
    return f"{table.extras}/models/{fingerprint}"


def configured_pipeline(table: Table) -> Pipeline:
    stored = table.settings().get("models", {}) if table.exists() else {}
    return Pipeline({stage: load_model(_folder(table, fingerprint)) for stage, fingerprint in stored.items()})


def remember(table: Table, pipeline: Pipeline, previous: Pipeline) -> None:
    for model in pipeline.custom.values():
        save_model(model, _folder(table, model.fingerprint))
    table.save_settings({"models": pipeline.fingerprints})
    table.drop_columns(withdrawn_columns(pipeline, previous))


def withdrawn_columns(pipeline: Pipeline, previous: Pipeline) -> list[str]:
    return [name for name in previous.whole.schema.names if name not in pipeline.whole.schema.names]
