import shutil
from datetime import timedelta

import lance
import numpy as np
import pytest

import photoray
from photoray.catalog.maintenance import forget, rollback
from photoray.catalog.runs.run import running
from photoray.catalog.table.history import compact
from photoray.catalog.table.table import Table
from pictures import fill, jpeg
from programs import rows


def traces_of(row):
    """A vector is stored either as it is or with its high and low bytes apart."""
    vector = np.array(row["embedding"][:64], np.float16).tobytes()
    return [row["uri"].rpartition("/")[2].encode(), row["content_hash"].encode(), vector, vector[::2]]


def everything_in(table):
    return b"".join(path.read_bytes() for path in table.rglob("*") if path.is_file())


def test_a_rollback_undoes_a_run_with_its_model_and_can_itself_be_undone(photos, table, other_head):
    photoray.score(photos, table)
    good = rows(table)
    photoray.score(fill(photos, 1, start=4), table, model=other_head)
    bad = rows(table)
    photoray.score(photos, table)
    rollback(Table(str(table)))
    assert (rows(table), Table(str(table)).settings()) == (good, {})
    rollback(Table(str(table)))
    assert rows(table) == bad


@pytest.mark.parametrize("indexed", [False, True])
def test_forgetting_leaves_no_byte_in_any_version(table, tmp_path, other_head, indexed):
    secret = tmp_path / "photos" / "private-matter.jpg"
    fill(secret.parent, 3)
    if indexed:  # the photo then has a fragment to itself
        photoray.score(secret.parent, table)
    secret.write_bytes(jpeg(200))
    photoray.score(secret.parent, table)
    photoray.relabel(table, model=other_head)
    if indexed:
        lance.dataset(table).create_scalar_index("uri", "BTREE")
        lance.dataset(table).create_index("embedding", "IVF_FLAT", num_partitions=1)
    before = rows(table)
    traces = traces_of(before.pop(secret.name))
    assert sum(trace in everything_in(table) for trace in traces) >= 3

    assert forget(Table(str(table)), [str(secret)]).erased == [str(secret)]
    assert rows(table) == before
    assert not any(trace in everything_in(table) for trace in traces)
    with pytest.raises(photoray.PhotorayError, match="no restore point"):
        rollback(Table(str(table)))


def test_a_photo_that_is_only_in_old_versions_is_forgotten_too_and_copies_are_named(photos, table):
    photoray.score(photos, table)
    shutil.move(photos / "000.jpg", photos / "renamed.jpg")
    photoray.score(photos, table)
    compact(Table(str(table)), grace=timedelta(0))
    forgotten = forget(Table(str(table)), [f"{photos}/000.jpg", f"{photos}/never.jpg"])
    assert (forgotten.copies, forgotten.not_found) == ([f"{photos}/renamed.jpg"], [f"{photos}/never.jpg"])
    assert b"000.jpg" not in everything_in(table)


def test_forgetting_waits_for_other_runs(photos, table):
    photoray.score(photos, table)
    with running(Table(str(table)), "score") as other:
        other.begin()
        with pytest.raises(photoray.PhotorayError, match="`photoray score` is using"):
            forget(Table(str(table)), [f"{photos}/000.jpg"])
    assert len(rows(table)) == 4
