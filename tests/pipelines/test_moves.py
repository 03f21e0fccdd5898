"""Photos that move, whether a run notices or the user says so, and disks that only seem to be empty."""

import json
import os
import shutil
import tarfile

import pytest

import photoray
import programs
from photoray.catalog.maintenance import rollback
from photoray.catalog.table.table import Table
from pictures import fill, jpeg


def state(table, root):
    """Each row's status and id, by its path below `root`."""
    stored = Table(str(table)).latest().to_table(["uri", "status", "id"]).to_pylist()
    found = {row["uri"].removeprefix(f"{root}/"): (row["status"], row["id"]) for row in stored}
    assert len(found) == len(stored)
    return found


def score_with_ids(folder, table):
    """Each photo's id is its path below `folder`."""
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.jpg"))
    manifest = table.with_name("ids.csv")
    manifest.write_text("path,id\n" + "".join(f"{folder / name},{name}\n" for name in names))
    photoray.score([folder, manifest], table)
    return {name: ("ok", name) for name in names}


@pytest.mark.parametrize("leave_a_link", [False, True])
def test_a_moved_source_is_recognised_and_equal_photos_keep_their_own_ids(photos, table, tmp_path, leave_a_link):
    for name in "abc":
        fill(photos / name, 1)
    before = score_with_ids(photos, table)
    new = photos.rename(tmp_path / "new")
    if leave_a_link:
        photos.symlink_to(new)
    summary = photoray.score(new, table)
    assert (summary.scored, summary.moved, summary.missing, state(table, new)) == (0, 7, 0, before)


def test_what_did_not_come_along_with_a_moved_source_is_missing(photos, table, tmp_path):
    photoray.score(photos, table)
    new = photos.rename(tmp_path / "new")
    (new / "000.jpg").write_bytes(jpeg(9))
    summary = photoray.score(new, table)
    assert (summary.scored, summary.moved, summary.missing) == (1, 3, 1)
    assert state(table, tmp_path)["photos/000.jpg"] == ("missing", None)


def test_a_run_that_was_stopped_leaves_its_moves_to_the_next(photos, table, tmp_path):
    def stop(summary):
        if summary.processed == 4:
            raise KeyboardInterrupt

    before = score_with_ids(photos, table)
    new = photos.rename(tmp_path / "new")
    with pytest.raises(KeyboardInterrupt):
        photoray.score(new, table, watch=stop)
    assert (photoray.score(new, table).moved, state(table, new)) == (4, before)


def test_a_photo_that_moves_between_sources_keeps_its_id_whichever_is_scored_first(photos, table, tmp_path):
    other = fill(tmp_path / "other", 1, start=10)
    score_with_ids(photos, table)
    for name, sources in (("000.jpg", [photos, other]), ("001.jpg", [other, photos])):
        (photos / name).rename(other / f"was {name}")
        assert sum(photoray.score(source, table).moved for source in sources) == 1
        assert state(table, other)[f"was {name}"] == ("ok", name)


@pytest.mark.parametrize("old_is", ["there", "an empty mount point", "gone, with other names"])
def test_a_copy_of_a_source_is_no_move(photos, table, tmp_path, old_is):
    before = score_with_ids(photos, table)
    copy = shutil.copytree(photos, tmp_path / "copy")
    if old_is != "there":
        shutil.rmtree(photos)
    if old_is == "an empty mount point":
        photos.mkdir()
        (photos / ".DS_Store").touch()
    if old_is == "gone, with other names":
        for path in list(copy.iterdir()):
            path.rename(copy / f"x{path.name}")
    assert photoray.score(copy, table).moved == 0
    assert before.items() <= state(table, photos).items()


@pytest.mark.parametrize("leaves", [None, [], [".DS_Store", "Thumbs.db"]])
@pytest.mark.parametrize("count", [2, 11])
def test_an_older_copy_takes_no_id_when_a_mount_vanishes(photos, table, tmp_path, leaves, count):
    disk = fill(photos / "disk", count, start=10)
    before = score_with_ids(photos, table)
    shutil.copytree(disk, photos / "backup")
    photoray.score(photos, table)
    disk.rename(tmp_path / "unmounted")
    if leaves is not None:
        disk.mkdir()
        for name in leaves:
            (disk / name).touch()
    summary = photoray.score(photos, table)
    assert (summary.moved, summary.missing) == (0, 0 if leaves is not None and count > 10 else count)
    shutil.copytree(tmp_path / "unmounted", disk, dirs_exist_ok=True)
    photoray.score(photos, table)
    after = state(table, photos)
    assert before.items() <= after.items() and after["backup/010.jpg"] == ("ok", None)


def test_a_declared_move_reads_nothing_and_can_be_previewed_and_undone(table, tmp_path):
    old, new = fill(tmp_path / "it's 100%_é", 2), tmp_path / "new"
    neighbour = fill(tmp_path / "it's 100%_é2", 1, start=10)
    before = score_with_ids(old, table)
    (old / os.fsdecode(b"caf\xe9.jpg")).write_bytes(jpeg(5))
    with tarfile.open(old / "a.tar", "w") as tar:
        tar.add(neighbour / "010.jpg", "010.jpg")
    photoray.score([old, neighbour], table)
    unmoved = state(table, tmp_path)
    shutil.copytree(old, new)
    assert photoray.move(old, new, table, dry_run=True).moved == 4
    assert state(table, tmp_path) == unmoved
    assert json.loads(programs.photoray("move", old, new, "--table", table, "--json").stdout)["moved"] == 4
    assert before.items() <= state(table, new).items()
    summary = photoray.score([new, neighbour], table)
    assert (summary.listed, summary.processed, summary.missing, len(state(table, new))) == (5, 0, 0, 5)
    rollback(Table(str(table)))
    assert state(table, tmp_path) == unmoved


def test_a_declared_move_merges_with_rows_that_are_there_already(photos, table, tmp_path):
    before = score_with_ids(photos, table)
    new = shutil.copytree(photos, tmp_path / "new")
    (tmp_path / "list.txt").write_text("new/000.jpg\nnew/001.jpg\nnew/002.jpg\n")
    (new / "002.jpg").unlink()
    photoray.score(tmp_path / "list.txt", table)
    assert (photoray.move(photos, new, table).moved, state(table, new)) == (4, before)


def test_photos_can_be_declared_moved_down_and_up_within_their_own_folder(photos, table):
    before = score_with_ids(photos, table)
    (photos / "2026").mkdir()
    assert [photoray.move(photos, photos / "2026", table).moved for _ in range(2)] == [4, 0]
    assert state(table, photos / "2026") == before
    photoray.move(photos / "2026", photos, table)
    assert state(table, photos) == before


def test_nothing_is_encoded_again_after_a_declared_move_to_s3(photos, table, bucket):
    trip = fill(photos / "trip", 2, start=10)
    photoray.score(photos, table)
    for path in trip.iterdir():
        bucket.upload_file(path, f"trip/{path.name}")
    shutil.rmtree(trip)
    photoray.move(trip, f"{bucket.url}/trip/", table)
    assert photoray.score(photos, table).missing == 0
    first, second = (photoray.score(f"{bucket.url}/trip", table) for _ in range(2))
    assert (first.scored, first.reused, second.processed, len(state(table, photos))) == (0, 2, 0, 6)


def test_a_retired_source_is_missing_until_it_is_scored_again(photos, table, tmp_path):
    before = score_with_ids(photos, table)
    photoray.score(fill(tmp_path / "photos2", 1, start=10), table)
    assert "Would mark 4 photos missing." in programs.photoray("retire", photos, "--table", table, "--dry-run").stdout
    assert photoray.retire(photos, table).missing == 4
    assert [name for name, row in state(table, tmp_path).items() if row[0] == "ok"] == ["photos2/010.jpg"]
    assert photoray.score(photos, table).processed == 0
    assert before.items() <= state(table, photos).items()


def test_a_mistyped_location_changes_nothing(photos, table, tmp_path):
    before = score_with_ids(photos, table)
    for old, new, message in [
        (tmp_path / "phot", tmp_path, "no photo in"),
        (photos, tmp_path / "nowhere", "does not exist"),
        (photos, photos, "both"),
        ("", tmp_path, "empty text"),
    ]:
        with pytest.raises(photoray.PhotorayError, match=message):
            photoray.move(old, new, table)
    with pytest.raises(photoray.PhotorayError, match="no photo in"):
        photoray.retire(tmp_path / "phot", table)
    assert state(table, photos) == before
