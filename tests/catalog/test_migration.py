"""On a table that the last format 1 release wrote. format_1/make.py says what is in it."""

import contextlib
import csv
import itertools
import json
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lance
import pytest
from kills import Killed, killed_at

import photoray
from photoray.catalog.annotations import Correction, correct, rate
from photoray.catalog.annotations.record import AnnotationLog
from photoray.catalog.export.files import export
from photoray.catalog.maintenance import forget, rollback
from photoray.catalog.queries.status import status
from photoray.catalog.table.table import Table
from photoray.pipelines.relabel.review import review
from photoray.stages.scores.encoder import Encoder
from pictures import with_comment
from programs import photoray as command
from programs import rows

RATINGS = {"chelsea-0.jpg": (9.5, None), "coffee-0.jpg": (None, 2), "rocket-0.jpg": (3, None)}
NOT_MEASURED = dict.fromkeys(("fine_detail", "tonal_range", "flaws", "quality"), 24)


@pytest.fixture
def old(tmp_path):
    """The table, with its rows and its exports pointing at the photos' present folder."""
    with tarfile.open(Path(__file__).with_name("format_1") / "table.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    moved = {name: f"replace({name}, '/tmp/format-1', '{tmp_path}')" for name in ("uri", "source")}
    lance.dataset(tmp_path / "table.lance").update(moved)
    for sheet in tmp_path.glob("*.csv"):
        sheet.write_text(sheet.read_text().replace("/tmp/format-1", str(tmp_path)))
    return tmp_path / "table.lance"


def stored_rows(table):
    return {Path(row["uri"]).name: row for row in lance.dataset(table).to_table().to_pylist()}


def files_in(table):
    return {path: path.stat().st_mtime_ns for path in [table, *table.rglob("*")]}


def assert_whole(table, before):
    after = rows(table)
    assert after.keys() == before.keys()
    for name, row in before.items():
        expected = dict(row)
        if row["error"]:
            del expected["transient"]  # today's decoders get one try at it
        if after[name]["fingerprint_technique"] != row["fingerprint_technique"]:  # a run has applied today's label set
            expected = {column: value for column, value in expected.items() if "technique" not in column}
        by_model = json.loads(expected.pop("model_said") or "{}")
        for column, value in by_model.items():
            label, confidence, _ = column.partition("_confidence")
            expected[column if column in ("aesthetic", "quality") else f"{label}_predicted{confidence}"] = value
        expected["aesthetic_rating"], expected["quality_rating"] = RATINGS.get(name, (None, None))
        assert {column: after[name][column] for column in expected} == expected
        assert (after[name]["subject_corrected_at"] is not None) == ("subject" in by_model)
        assert "model_said" not in after[name]
    assert (after["chelsea-0.jpg"]["season"], after["coffee-0.jpg"]["subject"]) == ("winter", None)


def test_reading_shows_it_whole_and_writes_nothing(old, tmp_path):
    before, files, table = stored_rows(old), files_in(old), Table(str(old))
    assert_whole(old, before)
    state = status(table)
    assert (state.ok, state.error, state.stale, len(state.restore_points)) == (
        24,
        1,
        NOT_MEASURED | {"technique": 24},
        2,
    )
    assert "shipped" not in (state.models["season"], state.models["aesthetics"])
    assert photoray.Finder(table).top(1, by="aesthetic_rating")["aesthetic_rating"].to_pylist() == [9.5]
    assert export(table, str(tmp_path / "out.parquet"), "subject_predicted = 'animal'") == 1
    assert photoray.score(tmp_path / "photos", old, dry_run=True).relabeled == 24  # for `technique`
    assert files_in(old) == files


def test_a_reading_command_leaves_no_copy_of_it_behind(old, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    assert "chelsea" in command("top", "--table", old, "-n", 30, env={"TMPDIR": str(scratch)}).stdout
    assert list(scratch.iterdir()) == []


@pytest.mark.slow
def test_it_is_read_and_migrated_on_s3(old, bucket):
    for path in filter(Path.is_file, old.rglob("*")):
        bucket.upload_file(str(path), f"table.lance/{path.relative_to(old)}")
    table, count = Table(f"{bucket.url}/table.lance"), len(list(bucket.objects.all()))
    assert_whole(table.uri, stored_rows(old))
    assert len(list(bucket.objects.all())) == count
    photoray.relabel(table.uri)
    assert table.is_current()
    assert_whole(table.uri, stored_rows(old))


def test_it_keeps_its_quality_until_its_photos_are_read_and_none_is_encoded_again(old, tmp_path, monkeypatch):
    monkeypatch.setattr(Encoder, "__call__", lambda *_: pytest.fail("a photo was encoded again"))
    before = stored_rows(old)
    Table(str(old)).upgrade()
    assert lance.dataset(old).to_table(["changed_at"])[0].null_count == len(before)
    assert [row["technique"] for row in stored_rows(old).values()] == [row["technique"] for row in before.values()]
    photoray.relabel(old)
    assert_whole(old, before)
    assert rows(old)["chelsea-0.jpg"]["flaws"] is None and status(Table(str(old))).stale == NOT_MEASURED

    summary = photoray.score(tmp_path / "photos", old, cluster="none")
    assert (summary.scored, summary.missing) == (24, 0) and status(Table(str(old))).stale == {}
    for name, row in rows(old).items():
        assert row["embedding"] == before[name]["embedding"]
        assert (row["flaws"] is None) == (row["quality"] is None) == bool(row["error"])
    assert photoray.score(tmp_path / "photos", old).scored == 0
    correct(Table(str(old)), [Correction(before["chelsea-0.jpg"]["uri"], "subject", "model")])
    assert rows(old)["chelsea-0.jpg"]["subject"] == "animal"


def test_a_migration_killed_at_any_step_keeps_older_releases_out_and_finishes_next_time(old, tmp_path):
    before, settings = stored_rows(old), Table(str(old)).settings()
    for step in itertools.count(1):
        table = shutil.copytree(old, tmp_path / f"{step}.lance")
        with killed_at(step) as kill, contextlib.suppress(Killed):
            Table(str(table)).upgrade()
        assert lance.dataset(table).schema.metadata[b"photoray.format"] == b"2"
        assert_whole(table, before)
        photoray.relabel(table)
        assert Table(str(table)).is_current() and Table(str(table)).settings() == settings
        assert_whole(table, before)
        if not kill.happened:
            break
    assert step > 5


def test_jobs_that_start_together_all_migrate_it(old):
    before = stored_rows(old)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(photoray.relabel, [old] * 3))
    assert_whole(old, before)


def test_its_restore_points_still_work(old):
    table, before = Table(str(old)), stored_rows(old)
    rollback(table)
    cat = rows(old)["chelsea-0.jpg"]
    assert table.is_current() and list(table.settings()["models"]) == ["season"]
    assert status(table).stale == NOT_MEASURED | {"aesthetics": 24, "technique": 24}  # by the heads of that time
    assert (cat["aesthetic"], cat["aesthetic_rating"], cat["subject"]) == (pytest.approx(6.3, abs=0.1), 9.5, "floral")
    rollback(table)
    assert_whole(old, before)


def test_its_ratings_survive_a_keyword_added_before_the_upgrade(old, tmp_path):
    cat, rocket = (tmp_path / "photos" / name for name in ("chelsea-0.jpg", "rocket-0.jpg"))
    for photo in (cat, rocket):
        photo.write_bytes(with_comment(photo.read_bytes()))
    rocket.rename(rocket.with_name("launch.jpg"))
    photoray.score(cat.parent, old)
    assert (rows(old)[cat.name]["aesthetic_rating"], rows(old)[cat.name]["season"]) == (9.5, "winter")
    assert rows(old)["launch.jpg"]["aesthetic_rating"] == 3


def test_its_exports_can_still_be_edited_and_undo_nothing(old, tmp_path):
    table, sheet = Table(str(old)), tmp_path / "export.csv"
    assert review(table, str(tmp_path / "before-own-model.csv")).recorded == 0
    lines = list(csv.DictReader(sheet.read_text().splitlines()))
    for line in lines:
        if Path(line["uri"]).name in ("chelsea-0.jpg", "brick-0.jpg"):
            line["subject"] = "portrait"
    with sheet.open("w") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(lines)
    assert review(table, str(sheet)).recorded == 2
    with pytest.raises(photoray.PhotorayError, match="has been changed since"):
        review(table, str(tmp_path / "before-own-model.csv"))


@pytest.mark.parametrize("lost", [slice(-1, None), slice(None)], ids=["the newest file", "every file"])
def test_a_log_that_has_lost_files_is_repaired(old, lost):
    before, side = stored_rows(old), old / "_photoray" / "people.lance"
    for fragment in lance.dataset(side).get_fragments()[lost]:
        (side / "data" / fragment.metadata.files[0].path).unlink()
    assert_whole(old, before)
    photoray.relabel(old)
    assert_whole(old, before)
    table = Table(str(old))
    rate(table, before["brick-0.jpg"]["uri"], 4)
    forget(table, [before["rocket-0.jpg"]["uri"]])
    assert lance.dataset(side).to_table().num_rows >= 6
    annotations = AnnotationLog(table).latest()
    assert {annotation.value for about in annotations.values() for annotation in about.values()} == {
        *("floral", "winter", 9.5, None, 2, 4)
    }


def test_files_that_format_1_may_have_misread_are_encoded_again_and_no_others(old, tmp_path, monkeypatch):
    before, renamed = stored_rows(old), {"chelsea-0.jpg": "chelsea-0.JXL", "rocket-0.jpg": "rocket-0.nef"}
    for name, new in renamed.items():
        Path(before[name]["uri"]).rename(Path(before[name]["uri"]).with_name(new))
        lance.dataset(old).update({"uri": f"replace(uri, '{name}', '{new}')"})
    assert status(Table(str(old))).stale["encoder"] == 2
    encoded, encode = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, batch: encoded.extend(batch["width"]) or encode(self, batch))
    summary = photoray.score(tmp_path / "photos", old, cluster="none")
    assert (len(encoded), summary.planned["retry"]) == (2, 1)
    assert rows(old)["chelsea-0.JXL"]["aesthetic_rating"] == 9.5 and status(Table(str(old))).stale == {}


@pytest.mark.parametrize("name", ["sharpness", "flaws", "quality_rating"])
def test_a_label_set_whose_name_is_now_ours_is_kept_whole_under_a_prefix(old, tmp_path, name):
    before, dataset = stored_rows(old), lance.dataset(old)
    dataset.alter_columns(
        *({"path": p.format("season"), "name": p.format(name)} for p in ("{}", "{}_confidence", "fingerprint_{}"))
    )
    dataset.update({"model_said": f"replace(model_said, 'season', '{name}')"})
    dataset.update_metadata({"photoray.settings": dataset.metadata["photoray.settings"].replace("season", name)})
    lance.dataset(old / "_photoray/people.lance").update({"column": f"replace(`column`, 'season', '{name}')"})

    assert f"own_{name}" in status(Table(str(old))).models
    photoray.score(tmp_path / "photos", old)
    after = rows(old)
    assert {file: row[f"own_{name}"] for file, row in after.items()} == {f: row["season"] for f, row in before.items()}
    correct(Table(str(old)), [Correction(before["chelsea-0.jpg"]["uri"], f"own_{name}", "model")])
    by_model = json.loads(before["chelsea-0.jpg"]["model_said"])["season"]
    assert (after["chelsea-0.jpg"][f"own_{name}"], rows(old)["chelsea-0.jpg"][f"own_{name}"]) == ("winter", by_model)
    assert after["chelsea-0.jpg"]["sharpness"] > 0 and after["coffee-0.jpg"]["quality_rating"] == 2
