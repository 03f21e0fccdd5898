"""photoray inside someone else's Ray Data job."""

import os

import numpy as np
import pyarrow as pa
import pytest
import ray.data
from PIL import Image

import photoray
from photoray.cluster.sizing import Layout, Pool
from photoray.errors import UsageError
from photoray.pipelines.score import workers
from photoray.pipelines.score.dataset import score_dataset

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("local_ray")]


@pytest.fixture
def files(photos):
    return sorted(map(str, photos.iterdir()))


def read(file):
    with open(file, "rb") as opened:
        return opened.read()


def test_hugging_face_structs_are_scored_between_the_callers_own_steps(files, scorer):
    images = [{"bytes": read(files[0]), "path": "0.jpg"}, {"bytes": None, "path": files[1]}]
    images += [{"bytes": b"not a photo", "path": None}, {"bytes": None, "path": "/no/such.jpg"}, None]
    source = ray.data.from_arrow(pa.table({"id": range(5), "uri": list("abcde"), "image": images}))
    scored = score_dataset(source.map_batches(lambda block: block, batch_format="pyarrow"))
    rows = sorted(scored.map_batches(lambda block: block, batch_format="pyarrow").take_all(), key=lambda row: row["id"])
    assert [row["status"] for row in rows] == ["ok", "ok", "error", "error", "error"]
    assert [row["uri"] for row in rows] == list("abcde") and [row["image"] for row in rows] == images
    assert [row["aesthetic"] for row in rows] == [*(one.aesthetic for one in scorer.score(files[:2])), None, None, None]
    assert "no such file" in rows[3]["error"] and len(rows[0]["embedding"]) == 768


def test_arrays_pass_through_several_pools_and_one_that_kills_its_actor_gets_an_error_row(files, scorer, monkeypatch):
    class Brightness(photoray.Stage):
        columns = {"mean_grey": pa.float32()}
        view = photoray.View(16)

        def __call__(self, batch):
            means = batch["pixels"].mean((1, 2, 3))
            if (means == 0).any():
                os._exit(1)
            return {"mean_grey": means}

    arrays = [np.asarray(Image.open(files[0])), np.zeros((40, 50, 3), np.uint8), np.full((70, 30, 3), 200, np.uint8)]
    source = ray.data.from_items([{"width": index, "pixels": array} for index, array in enumerate(arrays)])
    monkeypatch.setattr(workers, "lay_out", lambda *_: Layout(Pool(1, cores=1), Pool(1, cores=1)))
    scored = score_dataset(source.repartition(1), "pixels", prefix="photo_", stages=[Brightness])
    first, black, grey = sorted(scored.take_all(), key=lambda row: row["width"])
    assert first["photo_aesthetic"] == scorer.score(arrays[0])[0].aesthetic
    assert black["photo_status"] == "error" and "killed the Ray actor" in black["photo_error"]
    assert (grey["photo_mean_grey"], grey["photo_width"], grey["pixels"].shape) == (200, 30, (70, 30, 3))


def test_a_missing_column_or_a_clash_of_names_is_a_plain_error():
    source = ray.data.from_items([{"image": b"", "quality": 1}])
    with pytest.raises(UsageError, match=r"no column 'photo'.*image, quality"):
        score_dataset(source, "photo")
    with pytest.raises(UsageError, match=r"would add: quality\. .*prefix"):
        score_dataset(source)
