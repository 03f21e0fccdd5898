import json
import shutil

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from photoray import PhotorayError, Scorer, relabel
from photoray.catalog.table.table import Table
from photoray.models.damage import FAULTS, damage
from photoray.models.metrics import srcc
from photoray.training.heads.taste import predict, taste_recipe, train_taste
from photoray.training.loop.destination import Destination
from photoray.training.ratings.encoded import encode_ratings, pipeline_for
from photoray.training.ratings.ratings import RatingsFile, read_ratings
from pictures import SCENES, picture
from programs import photoray, rows

# A taste unlike the shipped one: coins and machines first, the cat last.
LIKING = dict(zip(SCENES, (3, 1, 2, 4, 5, 2, 5, 1), strict=True))


def write_ratings(folder, ratings, extra=""):
    (folder / "my.csv").write_text(
        "file,rating\n" + "".join(f"{n:03}.jpg,{r}\n" for n, r in enumerate(ratings)) + extra
    )
    return folder / "my.csv"


def liking(count):
    return [LIKING[SCENES[number % len(SCENES)]] for number in range(count)]


@pytest.mark.slow
def test_own_taste_is_learnt_from_stored_vectors_and_rescores_the_archive(archive, table, tmp_path):
    shutil.copytree(archive[1], table)
    ratings, out = write_ratings(tmp_path, liking(96), "lost.jpg,3\n"), tmp_path / "mine"
    run = photoray("train", "aesthetics", "--ratings", ratings, "--photos", archive[0], "--table", table, "--out", out)
    assert all(part in run.stdout for part in ("Your model is better", "96 ratings are too few", "photoray relabel"))
    assert "lost.jpg: no such photo" in run.stderr and "Encoding" not in run.stderr
    relabel(table, model=out)
    unrated = [rows(table)[f"{number:03}.jpg"]["aesthetic"] for number in range(96, 120)]
    assert srcc(np.array(unrated), np.array(liking(120)[96:])) > 0.85

    random, originals = np.random.default_rng(0), [picture(number) for number in range(200, 203)]
    with Scorer(out) as mine:
        scores = [
            [r.aesthetic for r in mine.score([o, *(damage(o, f, 0.7, random) for f in FAULTS)])] for o in originals
        ]
    assert np.mean([[own > copy for copy in copies] for own, *copies in scores]) > 0.85

    report = tmp_path / "report.html"
    everything = [
        "--ratings",
        write_ratings(tmp_path, liking(120)),
        "--photos",
        archive[0],
        "--report",
        report,
        "--json",
    ]
    figures = json.loads(photoray("evaluate", out, "shipped", *everything).stdout)
    found = {f["model"]: f for f in figures if (f["test_set"], f["measure"]) == ("Natural", "Mean SRCC")}
    assert found["mine"]["photos"] == 24
    assert found["mine"]["value"] == pytest.approx(srcc(np.array(unrated), np.array(liking(120)[96:])), abs=1e-3)
    assert found["mine"]["low"] > found["shipped"]["high"]
    assert (
        "Paired t-test" in report.read_text()
        and "http" not in report.read_text().replace("http-equiv", "").split("base64")[0]
    )


def train(archive, tmp_path, ratings, kind="aesthetics"):
    file = RatingsFile(str(write_ratings(tmp_path, ratings)), str(archive[0]))
    return train_taste(kind, read_ratings(file), Table(str(archive[1])), Destination(str(tmp_path / "out")))


@pytest.mark.slow
def test_ratings_with_nothing_in_them_are_called_no_better(archive, tmp_path):
    assert not train(archive, tmp_path, np.random.default_rng(0).integers(1, 6, 120), "quality").is_better
    with pytest.raises(PhotorayError, match="finished model"):
        Destination(str(tmp_path / "out")).check()


def test_too_few_ratings_are_refused(archive, tmp_path):
    with pytest.raises(PhotorayError, match="12 rated photos are too few"):
        train(archive, tmp_path, liking(12))


def test_the_fit_is_no_worse_than_ridge(archive, tmp_path):
    noisy = np.array(liking(120)) + np.random.default_rng(0).normal(0, 1, 120)
    ratings = read_ratings(RatingsFile(str(write_ratings(tmp_path, noisy)), str(archive[0])))
    ratings, vectors = encode_ratings(ratings, pipeline_for(None), Table(str(archive[1])))
    seen, unseen, truth = np.arange(60), np.arange(60, 120), np.array(liking(120)[60:])
    own = predict(taste_recipe("aesthetics").fit(vectors, seen, ratings, {}), vectors, unseen)[0]
    ridge = (
        RidgeCV(np.logspace(-2, 5, 15))
        .fit(vectors[seen].astype(float), ratings.mean[seen])
        .predict(vectors[unseen].astype(float))
    )
    assert srcc(own, truth) > srcc(ridge, truth) - 0.02
