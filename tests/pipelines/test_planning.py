"""What the job decides before and after scoring, which no runner takes part in."""

import json
import shutil
from datetime import timedelta

import pytest
from PIL import Image

import photoray
from photoray.catalog.queries.status import status
from photoray.catalog.table.table import Table
from pictures import fill, jpeg
from programs import results, rows


def statuses(table):
    return {name: row["status"] for name, row in rows(table).items() if row["status"] != "ok"}


def test_a_photo_that_leaves_is_missing_with_its_results_and_can_return(photos, table, tmp_path):
    photoray.score(photos, table)
    before = rows(table)
    shutil.move(photos / "000.jpg", tmp_path)
    assert photoray.score(photos, table).missing == 1
    assert rows(table)["000.jpg"] == before["000.jpg"] | {"status": "missing"}
    shutil.move(tmp_path / "000.jpg", photos)
    assert (photoray.score(photos, table).processed, rows(table)) == (0, before)


def test_deleting_one_of_two_copies_is_no_move(photos, table):
    shutil.copy(photos / "000.jpg", photos / "copy.jpg")
    photoray.score(photos, table)
    (photos / "copy.jpg").unlink()
    photoray.score(photos, table)
    assert statuses(table) == {"copy.jpg": "missing"}


def test_globs_manifests_and_other_sources_mark_nothing(photos, table, tmp_path):
    neighbour = fill(tmp_path / "photos2", 1, start=10)
    hidden = fill(photos / ".private", 1, start=20)
    photoray.score([photos, neighbour, hidden], table)
    (photos / "000.jpg").unlink()
    (tmp_path / "list.txt").write_text("photos/001.jpg")
    for source in (photos / "*.jpg", tmp_path / "list.txt", photos / "002.jpg", neighbour):
        photoray.score(source, table)
    assert statuses(table) == {}
    photoray.score(photos, table)
    assert statuses(table) == {"000.jpg": "missing"}


def test_an_unmounted_disk_marks_nothing(photos, table):
    disk, small = fill(photos / "disk", 12, start=10), fill(photos / "small", 1, start=30)
    photoray.score(photos, table)
    for folder in (disk, small):
        shutil.rmtree(folder)
        folder.mkdir()
    assert photoray.score(photos, table).unlisted_folders == 1
    shutil.rmtree(photos)
    photos.mkdir()
    with pytest.raises(photoray.PhotorayError, match="No photos"):
        photoray.score(photos, table)
    assert statuses(table) == {"030.jpg": "missing"}


def test_a_manifest_gives_ids_to_scored_photos_without_reading_them(photos, table, tmp_path):
    photoray.score(photos, table)
    (tmp_path / "list.csv").write_text("path,id\nphotos/000.jpg,007\nphotos/001.jpg,\n")
    summary = photoray.score(tmp_path / "list.csv", table)
    assert (summary.amended, summary.processed) == (1, 0)
    (photos / "000.jpg").write_bytes(jpeg(50))
    photoray.score(photos, table)
    assert [rows(table)[name]["id"] for name in ("000.jpg", "001.jpg")] == ["007", None]


def test_passing_faults_are_retried_and_broken_files_only_on_request(photos, table, tmp_path):
    (photos / "junk.jpg").write_text("junk")
    with (photos / "huge.jpg").open("wb") as sparse:
        sparse.truncate(2 << 30)
    (tmp_path / "list.txt").write_text("photos/late.jpg")
    sources = [photos, tmp_path / "list.txt"]
    assert photoray.score(sources, table).failed == 3
    assert "limit of 1 GiB" in rows(table)["huge.jpg"]["error"]
    (photos / "late.jpg").write_bytes(jpeg(9))
    assert photoray.score(sources, table).planned == {"retry": 1}
    assert statuses(table) == {"junk.jpg": "error", "huge.jpg": "error"}
    assert photoray.score(sources, table, retry_errors=True).failed == 2


def test_a_dry_run_gives_the_reasons_and_writes_nothing(photos, table, other_head):
    assert photoray.score(photos, table, dry_run=True).planned == {"new": 4}
    assert not table.exists()
    photoray.score(photos, table)
    files = set(table.rglob("*"))
    (photos / "000.jpg").unlink()
    (photos / "001.jpg").write_bytes(jpeg(9))
    plan = photoray.score(photos, table, model=other_head, dry_run=True)
    assert (plan.planned, plan.missing, plan.relabeled) == ({"changed": 1}, 1, 4)
    assert set(table.rglob("*")) == files


def test_relabeling_equals_a_fresh_run_and_the_table_remembers_its_model(photos, table, other_head, tmp_path):
    photoray.score(photos, table)
    shipped = results(table)
    photoray.score(photos, tmp_path / "fresh", model=other_head)
    shutil.move(photos, tmp_path / "away")
    assert photoray.relabel(table, model=other_head).relabeled == 4
    assert results(table) == results(tmp_path / "fresh") != shipped
    assert {row["aesthetic_sd"] for row in rows(table).values()} == {None}

    shutil.move(tmp_path / "away", photos)
    shutil.rmtree(other_head)
    photoray.score(fill(photos, 1, start=4), table)
    assert len({row["fingerprint_aesthetics"] for row in rows(table).values()}) == 1
    photoray.relabel(table, model="shipped")
    assert shipped.items() <= results(table).items()


def test_status_shows_rows_from_another_model_and_the_next_run_mends_them(photos, table):
    photoray.score(photos, table)
    before = results(table)
    Table(str(table)).latest().update({"fingerprint_quality": "'old'", "quality": "0.0"}, "uri LIKE '%000.jpg'")
    assert status(Table(str(table))).stale == {"quality": 1}
    assert (photoray.score(photos, table).relabeled, results(table)) == (1, before)


@pytest.mark.slow
def test_a_vocabulary_adds_columns_that_later_runs_keep_filling(table, tmp_path):
    photos = fill(tmp_path / "photos", 2, start=1)
    photoray.score(photos, table)
    (tmp_path / "mine.yaml").write_text("thing: [a cat, a cup of coffee, a rocket]")
    photoray.relabel(table, vocabulary=tmp_path / "mine.yaml")
    (photos / "later.jpg").write_bytes(jpeg(9))
    photoray.score(photos, table)
    assert [rows(table)[name]["thing"] for name in ("001.jpg", "002.jpg", "later.jpg")] == [
        "a cat",
        "a cup of coffee",
        "a cat",
    ]
    assert "thing" in photoray.relabel(table, vocabulary="shipped").columns_removed
    assert "thing" not in rows(table)["001.jpg"]


def test_every_run_leaves_a_summary_and_mostly_failing_is_an_error(photos, table):
    photoray.score(photos, table)
    for number in range(5):
        (photos / f"junk{number}.jpg").write_text("junk")
    for source in (photos, photos / "nowhere"):
        with pytest.raises(photoray.PhotorayError):
            photoray.score(source, table)
    summaries = [json.loads(path.read_text()) for path in sorted(table.glob("_photoray/runs/*.json"))]
    assert [(s["outcome"], s["scored"], s["failed"]) for s in summaries] == [
        ("done", 4, 0),
        ("failed", 0, 5),
        ("failed", 0, 0),
    ]


def test_moved_copies_keep_one_id_each_whichever_source_is_named_first(photos, table, tmp_path):
    shutil.copy(photos / "000.jpg", photos / "copy.jpg")
    (tmp_path / "list.csv").write_text("path,id\nphotos/000.jpg,x\nphotos/copy.jpg,y\n")
    photoray.score([photos, tmp_path / "list.csv"], table)
    for old, new in (("000", "a"), ("copy", "b")):
        (photos / f"{old}.jpg").rename(photos / f"{new}.jpg")
    assert photoray.score(photos, table).moved == 2
    assert {rows(table)[name]["id"] for name in ("a.jpg", "b.jpg")} == {"x", "y"}


def test_a_run_that_outlasts_the_grace_period_keeps_the_version_it_reads(photos, table, other_head, monkeypatch):
    photoray.score(photos, table)
    monkeypatch.setattr("photoray.catalog.table.history.compact.__defaults__", (timedelta(0),))
    monkeypatch.setattr("photoray.catalog.updates.commit._COMMITS_BETWEEN_COMPACTIONS", 1)
    (photos / "000.jpg").unlink()
    assert photoray.score(fill(photos, 1, start=4), table, model=other_head).missing == 1
    assert all(tag.startswith("before-") for tag in Table(str(table)).latest().tags.list())


@pytest.mark.slow
def test_any_number_of_photos_of_one_size_are_recognised_by_content(table, tmp_path):
    folder = tmp_path / "bitmaps"
    folder.mkdir()
    for number in range(40):
        Image.new("RGB", (32, 32), (number, 0, 0)).save(folder / f"{number}.bmp")
    photoray.score(folder, table)
    before = results(table)
    for number in range(40):
        shutil.copy(folder / f"{number}.bmp", folder / f"copy of {number}.bmp")
    Image.new("RGB", (32, 32), "white").save(folder / "new.bmp")
    summary = photoray.score(folder, table)
    assert (summary.reused, summary.scored) == (40, 1)
    after = results(table)
    assert all(after[f"copy of {name}"] == row for name, row in before.items())
    assert not list(table.rglob("*.twins"))


def test_a_photo_named_twice_far_apart_in_a_manifest_is_planned_once(table, tmp_path, monkeypatch):
    monkeypatch.setattr("photoray.pipelines.score.plan._CHUNK", 7)
    (tmp_path / "list.txt").write_text("\n".join(f"{number * 7 % 101}.jpg" for number in range(300)))
    assert photoray.score(tmp_path / "list.txt", table, dry_run=True).planned == {"new": 101}
