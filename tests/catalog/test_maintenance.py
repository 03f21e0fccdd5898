import contextlib
import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import lance
import numpy as np
import pytest
from kills import Killed, killed_at

import photoray
from photoray.catalog.annotations import Correction, correct, own_ratings, rate
from photoray.catalog.annotations.record import AnnotationLog
from photoray.catalog.maintenance import forget, rollback
from photoray.catalog.photos.thumbnails import Thumbnails
from photoray.catalog.runs.run import running
from photoray.catalog.table.history import compact
from photoray.catalog.table.table import Table
from pictures import fill, jpeg, with_comment
from programs import rows, wait_for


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


def test_ratings_given_while_photos_are_forgotten_all_hold(archive, table):
    shutil.copytree(archive[1], table)
    done, given = threading.Event(), {}

    def keep_rating(numbers):
        for turn, number in enumerate(itertools.cycle(numbers)):
            if done.is_set():
                return
            rate(Table(str(table)), f"{archive[0]}/{number:03}.jpg", 1 + turn % 10)
            given[f"{number:03}.jpg"] = 1 + turn % 10

    with ThreadPoolExecutor(2) as pool:
        raters = [pool.submit(keep_rating, range(start, start + 3)) for start in (50, 60)]
        try:
            for number in range(5):
                wait_for(lambda: given or any(rater.done() for rater in raters))
                assert forget(Table(str(table)), [f"{archive[0]}/{number:03}.jpg"]).erased
        finally:
            done.set()
    assert [rater.result() for rater in raters] == [None, None]
    assert {name: row["aesthetic_rating"] for name, row in rows(table).items() if row["aesthetic_rating"]} == given
    assert len(AnnotationLog(Table(str(table))).latest()) == len(given)


def test_while_a_run_has_the_table_to_itself_a_rating_waits_and_no_thumbnail_is_kept(photos, table):
    photoray.score(photos, table)
    scored, cat = Table(str(table)), rows(table)["001.jpg"]
    thumbnails = Thumbnails(scored)
    with ThreadPoolExecutor(1) as pool:
        with running(scored, "forget") as run:
            run.begin(alone=True)
            rating = pool.submit(rate, scored, cat["uri"], 4)
            assert thumbnails.thumbnail(cat) and not list(table.rglob("*.jpg"))
            with pytest.raises(TimeoutError):
                rating.result(0.5)
            assert not own_ratings(scored)
        rating.result()
    assert list(own_ratings(scored).values()) == [4]
    forget(scored, [cat["uri"]])
    assert thumbnails.thumbnail(cat) and not list(table.rglob("*.jpg"))
    assert thumbnails.thumbnail(rows(table)["000.jpg"]) and len(list(table.rglob("*.jpg"))) == 1
    thumbnails.originals.close()


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """A photo that was rated, renamed with a keyword, replaced, and renamed, with no old version left to tell of it."""
    root = tmp_path_factory.mktemp("eventful")
    photos, table = fill(root / "photos", 2), Table(str(root / "table.lance"))
    names, traces = [photos / f"private-{number}.jpg" for number in range(3)], {b"private-"}

    def score(name):
        photoray.score(photos, table.uri)
        traces.update(traces_of(rows(table.uri)[name.name]))

    names[0].write_bytes(jpeg(200))
    score(names[0])
    correct(table, [Correction(str(names[0]), "aesthetic", 7.654), Correction(f"{photos}/000.jpg", "aesthetic", 2)])
    names[0].unlink()
    names[1].write_bytes(with_comment(jpeg(200)))
    score(names[1])
    names[1].write_bytes(jpeg(201))
    score(names[1])
    names[1].rename(names[2])
    score(names[2])
    for tag in table.latest().tags.list():
        table.latest().tags.delete(tag)
    compact(table, grace=timedelta(0))
    return root / "table.lance", str(names[2]), traces | {b"7.654"}


@pytest.mark.slow
def test_forgetting_leaves_nothing_of_an_edited_and_renamed_photo_wherever_it_is_killed(eventful, tmp_path):
    original, uri, traces = eventful
    for step in itertools.count():
        table = shutil.copytree(original, tmp_path / f"{step}.lance")
        with killed_at(step) as kill, contextlib.suppress(Killed):
            forget(Table(str(table)), [uri])
        if kill.happened:
            forget(Table(str(table)), [uri])
        everything = everything_in(table)
        assert [trace for trace in traces if trace in everything] == []
        assert {name: row["aesthetic_rating"] for name, row in rows(table).items()} == {"000.jpg": 2, "001.jpg": None}
        if not kill.happened:
            break
    assert step > 5


def test_a_row_says_when_it_last_changed(photos, table, other_head):
    def changed_by(action):
        start = datetime.now(UTC)
        action()
        stored = Table(str(table)).latest().to_table(["uri", "changed_at"]).to_pylist()
        return sorted(row["uri"][-7:-4] for row in stored if row["changed_at"] > start)

    assert len(changed_by(lambda: photoray.score(photos, table))) == 4
    assert changed_by(lambda: photoray.score(photos, table)) == []
    assert changed_by(lambda: rate(Table(str(table)), f"{photos}/001.jpg", 5)) == ["001"]
    (photos / "002.jpg").unlink()
    assert changed_by(lambda: photoray.score(photos, table)) == ["002"]
    assert changed_by(lambda: rollback(Table(str(table)))) == ["002"]
    assert len(changed_by(lambda: photoray.relabel(table, model=other_head))) == 4
