"""Results that workers have written beside the table, on their way into it."""

import shutil

import pyarrow as pa
import pytest

from photoray.archive.sources.listing import Source
from photoray.catalog.annotations.correcting import rate
from photoray.catalog.maintenance import forget
from photoray.catalog.runs.run import running
from photoray.catalog.runs.staging import Staging
from photoray.catalog.table.table import Table
from photoray.catalog.table.workers import UnreachableError, reader_of
from photoray.catalog.updates.commit import Committer, stage
from photoray.catalog.updates.row_index import RowIndex
from photoray.errors import PhotorayError
from photoray.stages import presets
from photoray.stages.config import Config
from photoray.stages.task import Task
from programs import results, rows

PIPELINE = presets.scoring(Config())


@pytest.fixture
def store(table):
    made = Table(str(table))
    made.create(PIPELINE.schema)
    return made


@pytest.fixture
def scored(scorer, photos):
    (photos / "broken.jpg").write_bytes(b"no photo")
    return list(scorer.run(map(Task, Source(str(photos)).photos())))


def commit(store, scored, staged, meanwhile=lambda: None):
    with running(store, "score") as run:
        run.begin()
        committer = Committer(run, RowIndex(store, PIPELINE), PIPELINE)
        with committer:
            for part in scored:
                committer.add(stage(part, run.staging()) if staged else part)
            meanwhile()
    return run.summary


def test_staged_results_give_the_same_rows_and_summary_and_leave_no_file(store, scored, table, tmp_path):
    direct = Table(str(tmp_path / "direct.lance"))
    direct.create(PIPELINE.schema)
    one, other = commit(store, scored, staged=True), commit(direct, scored, staged=False)
    assert results(store.uri) == results(direct.uri)
    assert (one.scored, one.failed, one.errors, one.best) == (4, 1, other.errors, other.best)
    assert not list(table.glob("_photoray/staged/*"))


def test_a_receipt_has_no_vector(store, scored):
    receipts = [stage(part, Staging.create(store, "run")) for part in scored]
    assert not any(pa.types.is_nested(field.type) for receipt in receipts for field in receipt.schema)


def test_a_rating_given_after_staging_is_shown(store, scored, photos):
    commit(store, scored, staged=False)
    commit(store, scored, staged=True, meanwhile=lambda: rate(store, str(photos / "000.jpg"), 9))
    assert rows(store.uri)["000.jpg"]["aesthetic_rating"] == 9


def test_staged_results_are_committed_on_a_signal_and_survive_another_runs_start(store, scored):
    def interrupt():
        with running(Table(store.uri), "relabel") as other:
            other.begin()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        commit(store, scored, staged=True, meanwhile=interrupt)
    assert len(rows(store.uri)) == 5


def test_forgetting_erases_what_a_killed_run_had_staged(store, scored, photos, table):
    for part in scored:
        stage(part, Staging.create(store, "killed"))
    forget(store, [str(photos / "000.jpg")])
    assert not any(b"000.jpg" in path.read_bytes() for path in table.rglob("*") if path.is_file())


def test_another_table_at_the_same_path_is_not_taken_for_ours(store, table, tmp_path):
    shutil.copytree(table, tmp_path / "copy")
    store.upsert(pa.table({"uri": ["ours"]}))
    openers = Staging.create(store, "run").open_table, reader_of(store, store.latest())
    shutil.rmtree(table)
    (tmp_path / "copy").rename(table)
    Table(str(table)).upsert(pa.table({"uri": ["theirs"]}))
    for opener in openers:
        with pytest.raises(UnreachableError):
            opener()


def test_a_draft_whose_file_is_gone_is_not_committed(store, table):
    draft = store.draft_upsert(pa.table({"uri": ["a"]}))
    shutil.rmtree(table / "data")
    with pytest.raises(PhotorayError, match="not there"):
        store.try_commit(draft)
    assert store.latest().to_table().num_rows == 0
