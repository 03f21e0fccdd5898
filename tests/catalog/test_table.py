import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

from photoray.catalog.table import history
from photoray.catalog.table.table import Table
from photoray.errors import PhotorayError

SCHEMA = pa.schema({"uri": pa.string(), "value": pa.int64(), "double": pa.int64()})


@pytest.fixture
def store(table):
    made = Table(str(table))
    made.create(SCHEMA)
    return made


def values(store, column="value"):
    return {row["uri"]: row[column] for row in store.latest().to_table().to_pylist()}


def test_racing_creators_and_writers_duplicate_and_lose_nothing(table):
    def work(writer):
        own = Table(str(table))
        own.create(SCHEMA)
        for step in range(4):
            own.upsert(pa.table({"uri": [f"shared{step}", f"shared{step}", f"{writer}-{step}"], "value": [1, 2, 3]}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert lance.dataset(table).count_rows() == len(values(Table(str(table)))) == 4 + 16


def test_recomputing_never_overwrites_a_fresher_row(store):
    store.upsert(pa.table({"uri": ["a", "b", "c"], "value": [1, 2, None], "double": [0, 0, 0]}))

    def double(batch):
        if values(store)["a"] == 1:
            Table(store.uri).upsert(pa.table({"uri": ["a"], "value": [50], "double": [100]}))
        return pa.table({"double": pa.compute.multiply(batch["value"], 2)})

    store.recompute("`double` = 0", ["value"], double)
    assert values(store, "double") == {"a": 100, "b": 4, "c": None}


def test_recomputing_outlasts_a_conflict_on_every_fragment(store, monkeypatch):
    monkeypatch.setenv("PHOTORAY_OUTAGE_SECONDS", "0")
    monkeypatch.setattr("random.uniform", lambda *_: 0)
    for number in range(40):
        store.upsert(pa.table({"uri": [str(number)], "value": [number], "double": [-1]}))
    calls = []

    def double(batch):
        calls.append(uri := batch["uri"][0].as_py())
        if calls.count(uri) == 1 and int(uri) % 4 == 0:
            Table(store.uri).update(pa.table({"uri": [uri], "double": [-2]}))
        return pa.table({"double": pa.compute.multiply(batch["value"], 2)})

    assert store.recompute("`double` < 0", ["uri", "value"], double) == 40
    assert len(calls) == 50 and values(store, "double") == {str(number): 2 * number for number in range(40)}


def test_settings_change_entry_by_entry_beside_other_writers(store):
    def choose(number):
        Table(store.uri).update_settings("stages", {f"stage.{number}": {"columns": [number]}}, expected={})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(choose, range(4)))
    store.update_settings("stages", {"stage.0": None})
    assert store.settings() == {"stages": {f"stage.{number}": {"columns": [number]} for number in (1, 2, 3)}}
    with pytest.raises(PhotorayError, match="different choice for 'stage"):
        store.update_settings("stages", {"stage.1": "mine"}, expected={})


def test_an_old_version_that_was_the_latest_a_moment_ago_is_not_pruned(store):
    store.upsert(pa.table({"uri": ["a"], "value": [1]}))
    in_use = store.latest().version
    time.sleep(1.5)
    store.upsert(pa.table({"uri": ["a"], "value": [2]}))
    history.compact(store, grace=timedelta(seconds=1.4))
    assert store.latest().versions()[0]["version"] == in_use


@pytest.mark.slow
def test_a_year_of_runs_leaves_few_fragments_versions_and_files(store, table):
    for night in range(365):
        history.add_restore_point(store, f"{night:03}", store.latest().version)
        store.upsert(pa.table({"uri": [f"{night}", "always"], "value": [night] * 2}))
        history.compact(store, grace=timedelta(0))
    dataset = store.latest()
    assert dataset.count_rows() == 366
    assert len(dataset.get_fragments()) <= 25
    assert len(dataset.versions()) <= history.RESTORE_POINTS + 1
    assert sum(path.is_file() for path in table.rglob("*")) < 100
    history.restore(store, history.restore_points(store)["360"])
    assert values(store)["always"] == 359


def test_other_peoples_folders_and_tables_are_left_alone(tmp_path, photos):
    with pytest.raises(PhotorayError, match="holds other files"):
        Table(str(photos)).create(SCHEMA)
    lance.write_dataset(pa.table({"a": [1]}), tmp_path / "theirs")
    with pytest.raises(PhotorayError, match="did not make"):
        Table(str(tmp_path / "theirs")).create(SCHEMA)


def test_a_newer_format_is_refused(store):
    store.latest().update_schema_metadata({"photoray.format": "3"})
    with pytest.raises(PhotorayError, match="newer photoray"):
        store.latest()
