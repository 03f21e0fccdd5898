import asyncio
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from photoray import PhotorayError, Scorer, relabel
from photoray.catalog.queries.status import status
from photoray.catalog.table.table import Table
from photoray.models import heads
from photoray.models.damage import FAULTS, blank_frame, damage
from photoray.models.metrics import srcc
from photoray.models.model import shipped
from photoray.serve.served import ServedScorer
from photoray.stages.config import Config
from photoray.training.evaluation.predictions import candidates
from photoray.training.heads.appeal import AppealRecipe
from photoray.training.heads.priors import read_teacher
from photoray.training.heads.taste import taste_recipe
from photoray.training.ratings.encoded import VECTOR_NAMES, encode_ratings, pipeline_for
from photoray.training.ratings.ratings import RatingsFile, read_ratings
from pictures import DATA, contrary_head, jpeg, needs_data, picture
from programs import rows
from servers import loaded

HEADS = ("aesthetics", "open")


def vectors_of(results):
    return {name: np.array([result[name] for result in results], np.float32) for name in VECTOR_NAMES}


def scores(head, results):
    return heads.mean_and_spread(shipped(head), vectors_of(results))[0]


def test_the_open_head_relabels_scores_and_serves_until_shipped_undoes_it(archive, table):
    shutil.copytree(archive[1], table)
    before = rows(table)["000.jpg"]
    relabel(table, model="open")
    after = rows(table)["000.jpg"]
    assert after["aesthetic"] != before["aesthetic"] and after["quality"] == before["quality"]
    assert after["aesthetic_sd"] is None
    assert status(Table(str(table))).models["aesthetics"] == "open"
    with Scorer("open") as scorer:
        assert scorer.score(jpeg(0))[0].aesthetic == after["aesthetic"]
    assert asyncio.run(loaded(ServedScorer, model=["open"])(jpeg(0))).aesthetic == after["aesthetic"]
    relabel(table, model="shipped")
    assert rows(table)["000.jpg"]["aesthetic"] == before["aesthetic"]


def test_a_folder_called_open_is_named_as_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contrary_head(tmp_path / "open")
    named, dotted, path = (Config().choosing(at).model("aesthetics") for at in ("open", "./open", Path("open")))
    assert named is shipped("open") and dotted.fingerprint == path.fingerprint != named.fingerprint
    assert [model.name for model in candidates(["open", "./open"])] == ["open", "./open"]


@pytest.mark.slow
def test_both_heads_put_photos_above_their_damaged_copies_and_blank_frames(scorer):
    random, originals = np.random.default_rng(0), [picture(number) for number in range(5)]
    real = scorer.score(originals)
    copies = scorer.score(damage(photo, fault, 0.5, random) for photo in originals for fault in FAULTS)
    blanks = scorer.score(blank_frame(random) for _ in range(8))
    for head in HEADS:
        assert (scores(head, real).repeat(len(FAULTS)) > scores(head, copies)).mean() >= 0.95
        assert scores(head, real).min() > scores(head, blanks).max()


@pytest.mark.slow
@needs_data
def test_both_heads_follow_the_teacher_and_keep_the_scale_on_an_unseen_collection(scorer):
    results = scorer.score(sorted(DATA.glob("coco/images/*")))
    teacher = np.hstack(list(vectors_of(results).values())) @ read_teacher(str(DATA / "eva_teacher.json"))
    assert min(srcc(scores(head, results), teacher) for head in HEADS) >= 0.85
    # Users' thresholds rest on the scale. The first released head gave these photos a mean of 5.4 and an SD of 1.0.
    for head in HEADS:
        assert (scores(head, results).mean(), scores(head, results).std()) == pytest.approx((5.4, 1.0), rel=0.12)


@pytest.mark.slow
def test_ratings_correct_the_prior_and_keep_its_scale(archive, tmp_path):
    (tmp_path / "my.csv").write_text("file,rating,sd\n" + "".join(f"{n:03}.jpg,{n % 8 + 1},1\n" for n in range(120)))
    ratings = read_ratings(RatingsFile(str(tmp_path / "my.csv"), str(archive[0])))
    ratings, vectors = encode_ratings(ratings, pipeline_for(None), Table(str(archive[1])))
    prior, rated, unseen = shipped("open").weights["mean.weight"].ravel(), np.arange(60), np.arange(60, 120)
    recipe = AppealRecipe(
        dict.fromkeys(("teacher", "craft", "beauty", "quality"), prior),
        unrated=vectors.astype(np.float32),
        jitter=np.zeros((1, len(prior)), np.float32),
        faults=taste_recipe("aesthetics").faults,
    )
    models = recipe.fit_without_ratings({}), recipe.fit(vectors, rated, ratings, {})
    plain, corrected = (vectors @ m.weights["mean.weight"].ravel() + m.weights["mean.bias"] for m in models)
    assert srcc(plain, vectors @ prior) > 0.999
    assert srcc(corrected[unseen], ratings.mean[unseen]) > srcc(plain[unseen], ratings.mean[unseen]) + 0.1
    assert (corrected.mean(), corrected.std()) == pytest.approx((plain.mean(), plain.std()), abs=0.01)


@pytest.mark.parametrize("text", ["{", "[]", json.dumps({"weights": [1, 2]}), json.dumps({"std": 1})])
def test_a_wrong_teacher_file_says_what_it_should_hold(text, tmp_path):
    (tmp_path / "teacher.json").write_text(text)
    with pytest.raises(PhotorayError, match="768 numbers"):
        read_teacher(str(tmp_path / "teacher.json"))
