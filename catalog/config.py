"""The table's own models, vocabularies and stages. It keeps copies of the models, so the originals may move."""

from typing import Any

from ..stages import presets
from ..stages.config import Config
from ..stages.portable import Portable
from ..stages.recorded import Recorded, record_of
from ..stages.schema import CorrectionColumns
from ..stages.stored_models import load_model, save_model
from .table.table import Table

_MODELS, _STAGES = "models", "stages"
Entries = dict[str, dict[str, Any]]  # by section, then by stage


def _folder(table: Table, fingerprint: str) -> str:
    return f"{table.extras}/models/{fingerprint}"


def entries_of(config: Config) -> Entries:
    """As a table stores it: each model's fingerprint, and each stage's record."""
    return {
        _MODELS: {stage: model.fingerprint for stage, model in config.models.items()},
        _STAGES: {stage.name: record_of(stage) for stage in config.stages},
    }


def stored_entries(table: Table) -> Entries:
    settings = table.settings() if table.exists() else {}
    return {section: settings.get(section, {}) for section in (_MODELS, _STAGES)}


def load_config(table: Table) -> Config:
    """No code is imported: the stages come back only as `Recorded`."""
    entries = stored_entries(table)
    models = {stage: load_model(_folder(table, fingerprint)) for stage, fingerprint in entries[_MODELS].items()}
    return Config(models, Portable(Recorded(name, record) for name, record in entries[_STAGES].items()))


def save_config(table: Table, config: Config, previous: Config) -> None:
    """Saves only what differs from `previous`, so that what another job has chosen for other stages stays."""
    for model in config.models.values():
        save_model(model, _folder(table, model.fingerprint))
    earlier, later = entries_of(previous), entries_of(config)
    for section in (_STAGES, _MODELS):  # a head may need a stage
        before, after = earlier[section], later[section]
        changes = {stage: after.get(stage) for stage in before | after if before.get(stage) != after.get(stage)}
        if changes:
            table.update_settings(section, changes, expected=before)
    drop_withdrawn_columns(table, config, previous)


def withdrawn_columns(config: Config, previous: Config) -> list[str]:
    """Those that no stage gives any more, or that now have another type."""
    kept = {field.name: field.type for field in presets.stored(config).schema}
    return [field.name for field in presets.stored(previous).schema if kept.get(field.name) != field.type]


def drop_withdrawn_columns(table: Table, config: Config, previous: Config) -> None:
    """Corrections stay in their log, and show again if their label set comes back."""
    if withdrawn := withdrawn_columns(config, previous):
        table.drop_columns([*withdrawn, *(name for label in withdrawn for name in CorrectionColumns.of(label).names)])
