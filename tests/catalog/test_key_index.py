"""A table whose keys are indexed behaves as a small one does, without scanning them."""

import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import photoray
from photoray.catalog.maintenance import forget, rollback
from photoray.catalog.search.snapshot import Snapshot
from photoray.catalog.table import dataset, history, key_index
from photoray.catalog.table.table import Table
from photoray.errors import NotInTableError

SCHEMA = pa.schema({"uri": pa.string(), "value": pa.int64(), "other": pa.int64()})


@pytest.fixture(autouse=True)
def index_early(monkeypatch):
    monkeypatch.setattr(key_index, "UNINDEXED_KEYS", 2)
    monkeypatch.setattr(dataset, "_KEYS_SCANNED_PER_LOOKUP", 0)


@pytest.fixture
def store(table):
    made = Table(str(table))
    made.create(SCHEMA)
    made.upsert(rows(range(100), 0))
    history.compact(made)
    return made


def rows(numbers, value):
    return pa.table({"uri": [f"/it's/{number}" for number in numbers], "value": [value] * len(numbers)})


def segments(table):
    return key_index.covered_fragments(table.latest(), "uri_index")


def assert_found(table, uris):
    snapshot = Snapshot(table.latest())
    assert key_index.has_key_index(snapshot.dataset)
    assert snapshot.take([snapshot.row_of(uri) for uri in uris], ["uri"])["uri"].to_pylist() == list(uris)


@pytest.mark.slow
def test_any_mix_of_writes_keeps_one_findable_row_for_each_key(store):
    chance, expected = random.Random(0), dict.fromkeys(rows(range(100), 0)["uri"].to_pylist(), 0)
    for step in range(1, 80):
        given = rows(chance.sample(range(300), 12), step)
        uris, kind = given["uri"].to_pylist(), chance.choice(["upsert", "upsert", "update", "delete"])
        if kind == "delete":
            store.delete(given["uri"])
            expected = {uri: value for uri, value in expected.items() if uri not in uris}
        else:
            getattr(store, kind)(given)
            expected |= {uri: step for uri in uris if kind == "upsert" or uri in expected}
        if step % 7 == 0:
            history.compact(store)
    stored = store.latest().to_table()
    assert sorted(zip(stored["uri"].to_pylist(), stored["value"].to_pylist(), strict=True)) == sorted(expected.items())
    assert_found(store, expected)
    with pytest.raises(NotInTableError):
        Snapshot(store.latest()).row_of("/nowhere")


def test_racing_writers_of_new_keys_duplicate_none(store):
    def work(writer):
        own = Table(store.uri)
        for step in range(4):
            own.upsert(rows([step, 100 + step], writer))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert store.latest().count_rows() == 104


def test_a_condition_still_guards_the_rows(store):
    store.upsert(pa.concat_tables([rows([1], -1), rows([2], 1), rows([100], -1)]), "source.value > target.value")
    changed = store.latest().to_table(["uri", "value"], filter="value != 0").sort_by("uri")
    assert changed.to_pydict() == {"uri": ["/it's/100", "/it's/2"], "value": [-1, 1]}


def test_writing_other_columns_leaves_the_keys_indexed(store):
    before = segments(store)
    store.update(rows([5], 1))
    store.recompute("value = 1", ["value"], lambda batch: pa.table({"other": batch["value"]}))
    assert segments(store) == before
    plan = store.latest().scanner(["value"], pc.field("uri").isin(["a", "b"])).explain_plan()
    assert "ScalarIndexQuery" in plan


def test_a_growing_table_keeps_few_segments(store):
    for first in range(100, 400, 10):
        store.upsert(rows(range(first, first + 10), 0))
        history.compact(store)
        assert len(segments(store)) <= 5
    assert set().union(*segments(store)) >= set(store.latest().fragment_ids())


def test_the_index_follows_a_move_a_rollback_and_forgetting(photos, table):
    photoray.score(photos, table)
    stored, names = Table(str(table)), sorted(path.name for path in photos.iterdir())
    moved = photos.rename(photos.with_name("moved"))
    photoray.move(photos, moved, table)
    assert_found(stored, [f"{moved}/{name}" for name in names])
    assert photoray.score(moved, table).processed == 0
    rollback(stored)
    assert_found(stored, [f"{photos}/{name}" for name in names])
    forget(stored, [f"{photos}/{names[0]}"])
    assert_found(stored, [f"{photos}/{name}" for name in names[1:]])
    assert not any(names[0].encode() in path.read_bytes() for path in table.rglob("*") if path.is_file())
