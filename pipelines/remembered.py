"""A table's memory of its custom models and vocabularies. It keeps copies, so the originals may move."""

from ..archive.table.table import Table
from ..scoring.lineup import Lineup, load_model, save_model


def _folder(table: Table, fingerprint: str) -> str:
    return f"{table.extras}/models/{fingerprint}"


def remembered_lineup(table: Table) -> Lineup:
    stored = table.settings().get("models", {}) if table.exists() else {}
    return Lineup({stage: load_model(_folder(table, fingerprint)) for stage, fingerprint in stored.items()})


def remember(table: Table, lineup: Lineup, previous: Lineup) -> None:
    for model in lineup.custom.values():
        save_model(model, _folder(table, model.fingerprint))
    table.save_settings({"models": lineup.fingerprints})
    table.drop_columns(withdrawn_columns(lineup, previous))


def withdrawn_columns(lineup: Lineup, previous: Lineup) -> list[str]:
    return [name for name in previous.whole.schema.names if name not in lineup.whole.schema.names]
