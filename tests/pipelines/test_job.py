"""The scoring job's behaviour, on both runners."""

import functools
import os
import shutil
import tarfile

import pytest

import photoray
from photoray.models.model import Model, shipped
from photoray.stages.stored_models import save_model
from pictures import fill, jpeg
from programs import results, rows


@pytest.fixture(params=["none", pytest.param("local", marks=[pytest.mark.slow, pytest.mark.exhaustive])])
def score(request, table):
    if request.param == "local":
        request.getfixturevalue("local_ray")
    return functools.partial(photoray.score, table=table, cluster=request.param)


def test_every_runner_gives_the_same_table_and_the_scorers_results(score, archive, table, scorer):
    photos, expected = archive
    summary = score(photos / "0[0-3]*.jpg")
    assert (summary.listed, summary.scored, summary.outcome) == (40, 40, "done")
    assert results(table) == {name: row for name, row in results(expected).items() if name < "04"}
    (alone,) = scorer.score(photos / "007.jpg")
    assert all(rows(table)["007.jpg"][name] == alone[name] for name in ("aesthetic", "quality", "mood", "content_hash"))


def test_only_new_and_changed_photos_are_redone(score, photos, table):
    (photos / "broken.jpg").write_bytes(jpeg(9)[:3000])
    assert score(photos).errors == {"the file is truncated; copy it again": 1}
    before = rows(table)
    assert (before["broken.jpg"]["status"], before["broken.jpg"]["aesthetic"]) == ("error", None)
    idle = score([photos, f"{photos}/../photos/", photos / "000.jpg"])
    assert (idle.listed, idle.processed, idle.runner) == (5, 0, None)

    (photos / "000.jpg").write_bytes(jpeg(20))
    (photos / "001.jpg").write_bytes(b"no longer a photo")
    os.utime(photos / "002.jpg", (0, 0))
    (photos / "broken.jpg").write_bytes(jpeg(9))
    summary, after = score(fill(photos, 1, start=4)), rows(table)
    assert (summary.planned, summary.scored, summary.reused) == ({"new": 1, "changed": 4}, 3, 1)
    assert after["000.jpg"]["embedding"] != before["000.jpg"]["embedding"]
    assert (after["001.jpg"]["status"], after["001.jpg"]["aesthetic"]) == ("error", None)
    assert after["002.jpg"] == before["002.jpg"] | {"source_version": after["002.jpg"]["source_version"]}
    assert after["003.jpg"] == before["003.jpg"]
    assert (after["broken.jpg"]["status"], after["broken.jpg"]["error"]) == ("ok", None)


def test_moved_and_swapped_photos_keep_their_results_and_ids(score, photos, table, tmp_path):
    (tmp_path / "list.csv").write_text("path,id\n" + "".join(f"photos/00{n}.jpg,id{n}\n" for n in range(4)))
    score(tmp_path / "list.csv")
    before = results(table)
    os.renames(photos / "000.jpg", photos / "sub" / "renamed.jpg")
    for old, new in (("001", "spare"), ("002", "001"), ("spare", "002")):
        (photos / f"{old}.jpg").rename(photos / f"{new}.jpg")
    summary, after = score(photos), results(table)
    assert (summary.scored, summary.reused, summary.moved, summary.missing) == (0, 3, 1, 0)
    assert after["renamed.jpg"] == before["000.jpg"] and "000.jpg" not in after
    assert after["001.jpg"] == before["002.jpg"] | {"id": "id1"}


def test_tar_shards_are_scored_like_loose_files(score, archive, table, tmp_path):
    photos, expected = archive
    (tmp_path / "shards").mkdir()
    with tarfile.open(tmp_path / "shards/a.tar", "w") as tar:
        for name in ("000.jpg", "001.jpg"):
            tar.add(photos / name, name)
    score(tmp_path / "shards")
    assert results(table) == {name: results(expected)[name] for name in ("000.jpg", "001.jpg")}


@pytest.mark.slow
def test_a_new_encoder_redoes_the_photos_and_a_failed_refresh_keeps_the_old_result(score, photos, table, tmp_path):
    score(photos)
    before, encoder = rows(table), shipped("encoder")
    prior = encoder.weights["decoder.prior"].copy()
    prior[:8] += 9
    save_model(Model(encoder.card, encoder.weights | {"decoder.prior": prior}), str(tmp_path / "looks-up"))
    with pytest.raises(photoray.PhotorayError, match="needs the photos"):
        photoray.relabel(table, model=tmp_path / "looks-up")
    (tmp_path / "list.txt").write_text("\n".join(map(str, photos.iterdir())))
    shutil.move(photos / "000.jpg", tmp_path)
    summary, after = score(tmp_path / "list.txt", model=tmp_path / "looks-up"), rows(table)
    assert (summary.planned["model changed"], summary.scored, summary.failed) == (3, 3, 1)
    assert after["000.jpg"] == before["000.jpg"] | {"transient": True}
    assert after["001.jpg"]["saliency"] != before["001.jpg"]["saliency"]
    assert after["001.jpg"]["embedding"] == before["001.jpg"]["embedding"]
