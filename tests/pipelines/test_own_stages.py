import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

import photoray
from photoray import PhotorayError
from photoray.catalog.annotations import Correction, correct
from photoray.catalog.maintenance import rollback
from photoray.catalog.queries.status import status
from photoray.catalog.table.table import Table
from photoray.models.metrics import srcc
from photoray.stages.scores.encoder import Encoder
from pictures import fill, jpeg
from programs import photoray as command
from programs import results, rows


class Brightness(photoray.Stage):
    columns = {"mean_grey": pa.float32()}
    view = photoray.View(64)

    def __call__(self, batch):
        return {"mean_grey": batch["pixels"].mean((1, 2, 3))}


class Verdict(photoray.Stage):
    columns = {"verdict": pa.string()}
    inputs = ("mean_grey", "subject")

    def __call__(self, batch):
        return {
            "verdict": [
                f"{subject} {grey:.0f}" for subject, grey in zip(batch["subject"], batch["mean_grey"], strict=True)
            ]
        }


def changed(stage, **attributes):
    return type(stage.__name__, (stage,), attributes)


def column(table, name):
    return [row[name] for _, row in sorted(rows(table).items())]


def test_a_stage_does_only_missing_work_and_a_new_version_runs_alone(photos, table, monkeypatch):
    photoray.score(photos, table)
    before = column(table, "embedding")
    monkeypatch.setattr(Encoder, "__call__", None)
    assert photoray.score(photos, table, stages=[Brightness, Verdict]).planned == {"model changed": 4}
    assert photoray.score(photos, table, stages=[Brightness, Verdict]).processed == 0
    assert len(photoray.Finder(table).top(9, by="mean_grey", where="mean_grey > 0 AND verdict IS NOT NULL")) == 4

    black = changed(Brightness, version=2, __call__=lambda self, batch: {"mean_grey": np.zeros(len(batch["pixels"]))})
    photoray.score(photos, table, stages=[black, Verdict])
    assert column(table, "mean_grey") == [0] * 4 and all(text.endswith(" 0") for text in column(table, "verdict"))
    assert column(table, "embedding") == before


@pytest.mark.slow
def test_a_run_without_the_stage_keeps_its_columns_and_status_says_what_is_missing(photos, table, tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "import photoray, pathlib, pyarrow as pa\n"
        "pathlib.Path(__file__).with_name('imported').touch()\n"
        "class Tall(photoray.Stage):\n"
        "    columns, view = {'rows': pa.int32()}, photoray.View(8)\n"
        "    def __call__(self, batch): return {'rows': batch['height']}\n"
    )
    command("score", photos, "--table", table, "--stage", f"{file}:Tall")
    heights = column(table, "height")
    (tmp_path / "imported").unlink()
    (photos / "000.jpg").write_bytes(jpeg(50))
    (photos / "001.jpg").rename(photos / "001-renamed.jpg")
    assert "stage tall was not given" in command("score", fill(photos, 1, start=4), "--table", table).stderr
    assert column(table, "rows") == [None, *heights[1:], None]
    assert (
        f"tall is missing or stale for 2 photos. Run again with --stage {file}:Tall"
        in command("status", "--table", table).stdout
    )
    assert not (tmp_path / "imported").exists()


def test_relabel_runs_a_head_on_the_models_own_labels_with_no_photo(photos, table):
    photoray.score(photos, table, stages=[Brightness])
    subjects = column(table, "subject")
    correct(Table(str(table)), [Correction(str(photos / "001.jpg"), "subject", "landscape")])
    shutil.rmtree(photos)
    assert photoray.relabel(table, stages=[Verdict], dry_run=True).relabeled == 4
    assert photoray.relabel(table, stages=[Verdict]).relabeled == 4
    assert [text.rpartition(" ")[0] for text in column(table, "verdict")] == list(map(str, subjects))
    with pytest.raises(PhotorayError, match="brightness needs the photos"):
        photoray.relabel(table, stages=[changed(Brightness, version=2)])


def test_a_head_is_stale_once_what_it_reads_has_changed_without_it(photos, table):
    photoray.score(photos, table, stages=[Brightness, Verdict])
    photoray.score(photos, table, stages=[changed(Brightness, version=2)])
    assert status(Table(str(table))).stale == {"verdict": 4}


def test_a_failure_on_one_photo_is_reported_and_tried_again(photos, table):
    def dislike_one(self, batch):
        if refused.intersection(batch["width"]):
            raise ValueError("not this one")
        return Brightness.__call__(self, batch)

    photoray.score(photos, table)
    refused, picky = {column(table, "width")[2]}, changed(Brightness, __call__=dislike_one)
    assert photoray.score(photos, table, stages=[picky]).stage_errors == {"brightness": 1}
    (reason,) = status(Table(str(table))).stage_errors["brightness"]
    assert reason.startswith("ValueError: not this one (test_own_stages.py, line ")
    assert column(table, "brightness_error") == [None, None, reason, None] and all(column(table, "aesthetic"))
    refused.clear()
    assert photoray.score(photos, table, stages=[picky]).scored == 1 and all(column(table, "mean_grey"))


def test_a_stage_that_fails_on_every_photo_fails_the_run_and_loses_nothing_else(photos, table):
    with pytest.raises(PhotorayError, match="brightness failed on every photo: ZeroDivisionError"):
        photoray.score(photos, table, stages=[changed(Brightness, __call__=lambda self, batch: 1 / 0)])
    assert all(column(table, "aesthetic"))


def test_columns_can_change_their_type_and_be_withdrawn(photos, table):
    photoray.score(photos, table, stages=[Brightness])
    worded = changed(
        Brightness, columns={"mean_grey": pa.string()}, __call__=lambda _, b: {"mean_grey": ["grey"] * len(b["pixels"])}
    )
    photoray.score(photos, table, stages=[worded])
    assert column(table, "mean_grey") == ["grey"] * 4
    assert "mean_grey" in photoray.relabel(table, stages="brightness=none").columns_removed
    assert "mean_grey" not in rows(table)["000.jpg"] and status(Table(str(table))).stages == {}
    rollback(Table(str(table)))
    assert column(table, "mean_grey") == ["grey"] * 4


@pytest.mark.parametrize(
    "name", ["aesthetic", "uri", "objects", "subject_predicted", "fingerprint_x", "brightness_error"]
)
def test_a_stage_cannot_take_one_of_our_columns(photos, table, name):
    with pytest.raises(PhotorayError, match=f"uses the name '{name}' itself.*brightness"):
        photoray.score(photos, table, stages=[changed(Brightness, columns={name: pa.float32()})])
    assert not table.exists()


@pytest.mark.slow
def test_a_stage_in_a_pool_of_its_own_gives_the_same_rows_on_ray(photos, table, tmp_path):
    from ray.cluster_utils import Cluster

    (file := tmp_path / "mine.py").write_text(
        "import photoray, pyarrow as pa\n"
        "class Red(photoray.Stage):\n"
        "    columns, view = {'red': pa.float32()}, photoray.View(32)\n"
        "    def __call__(self, batch): return {'red': batch['pixels'][..., 0].mean((1, 2))}\n"
    )
    nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 3, "include_dashboard": False})
    try:
        options = ["--stage", f"{file}:Red", "--pool", "red=1", "--cluster", nodes.address, "--json"]
        assert json.loads(command("score", photos, "--table", table, *options).stdout)["runner"] == "ray"
    finally:
        nodes.shutdown()
    photoray.score(photos, tmp_path / "here", stages=[f"{file}:Red"])
    assert results(table) == results(tmp_path / "here")


@pytest.mark.slow
def test_a_head_trained_on_an_embedding_column_brings_its_encoder_along(archive, table, tmp_path):
    shutil.copytree(archive[1], table)
    photoray.score(archive[0], table, stages=["resnet=embedding:timm/resnet18.a1_in1k"])
    liking = np.array([(3, 1, 2, 4, 5, 2, 5, 1)[number % 8] for number in range(120)])
    (tmp_path / "my.csv").write_text("file,rating\n" + "".join(f"{n:03}.jpg,{liking[n]}\n" for n in range(96)))
    options = ["train", "aesthetics", "--table", table, "--ratings", tmp_path / "my.csv", "--out", tmp_path / "mine"]
    assert "no embedding 'resent'" in command(*options, "--embedding", "resent", status=2).stderr
    assert "Your model is better" in command(*options, "--embedding", "resnet").stdout

    photoray.relabel(table, model=tmp_path / "mine")
    scores = column(table, "aesthetic")
    assert srcc(np.array(scores[96:]), liking[96:]) > 0.8
    with photoray.Scorer(tmp_path / "mine") as scorer:
        assert scorer.score(archive[0] / "100.jpg")[0].aesthetic == scores[100]
    photoray.score(fill(tmp_path / "more", 1, start=120), table)
    assert rows(table)["120.jpg"]["aesthetic"] and status(Table(str(table))).stale == {}
    with pytest.raises(PhotorayError, match="aesthetics reads 'resnet'"):
        photoray.relabel(table, stages="resnet=none")
