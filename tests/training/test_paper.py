"""The paper's pipeline, end to end, on miniature data sets in AVA's and CAT2000's layouts."""

import asyncio
import dataclasses
import json

import numpy as np
import pytest
import torch
import yaml
from PIL import Image, ImageDraw
from scipy.io import savemat

from photoray import Scorer, score
from photoray.models.runtime.modules import build_module
from photoray.models.runtime.runtime import Runtime
from photoray.serve.served import ServedScorer
from photoray.stages.stored_models import load_model
from photoray.training.networks.networks import initial_task
from photoray.training.networks.recipes import Changes, load_recipe
from pictures import jpeg, picture
from programs import finish, photoray, rows, start, wait_for
from servers import loaded

pytestmark = pytest.mark.slow


def make_ava(folder, count):
    (folder / "images").mkdir(parents=True)
    random, lines = np.random.default_rng(0), []
    for number in range(count + 3):
        (folder / f"images/{number}.jpg").write_bytes(jpeg(number))
        lines.append(" ".join(map(str, [number + 1, number, *random.integers(0, 30, 10), 1, 22, 1396])))
    (folder / f"images/{count}.jpg").write_bytes(jpeg(0)[:2000])
    (folder / f"images/{count + 1}.jpg").unlink()
    drawing = Image.new("RGB", (400, 400), "white")
    pen = ImageDraw.Draw(drawing)
    pen.ellipse((50, 50, 350, 350), "yellow", "black", 8)
    pen.arc((120, 150, 280, 300), 20, 160, "black", 8)
    for left in (130, 240):
        pen.ellipse((left, 140, left + 30, 180), "black")
    drawing.save(folder / f"images/{count + 2}.jpg")
    (folder / "AVA.txt").write_text("\n".join(lines))
    parts = ["test"] * 4 + ["validation"] * 2 + ["train"] * (count - 6)
    (folder / "splits.csv").write_text("".join(f"{number}.jpg,{part}\n" for number, part in enumerate(parts)))
    return ["--ratings", folder / "AVA.txt", "--photos", folder / "images", "--splits", folder / "splits.csv"]


def make_cat2000(folder, count, first=0):
    for name in ("Stimuli/Art/Output", "FIXATIONMAPS/Art", "FIXATIONLOCS/Art"):
        (folder / name).mkdir(parents=True)
    fixated = np.zeros((108, 192), np.uint8)
    fixated[20:30:3, 140:160:5] = 1
    for number in range(first, first + count):
        picture(number).resize((192, 108)).save(folder / f"Stimuli/Art/{number:03}.jpg")
        Image.fromarray(fixated * 255).reduce(12).point(lambda v: v * 20).resize((192, 108)).save(
            folder / f"FIXATIONMAPS/Art/{number:03}.jpg"
        )
        savemat(folder / f"FIXATIONLOCS/Art/{number:03}.mat", {"fixLocs": fixated})
    (folder / "Stimuli/Art/Output/000_SaliencyMap.jpg").write_bytes(jpeg(0))
    return folder


def tiny_recipe(folder, design, **schedule):
    recipe = load_recipe(f"small-{design}").model_dump() | {"side": 64}
    recipe["schedule"] |= {"batch_size": 4, "patience": None} | schedule
    (folder / f"{design}.yaml").write_text(yaml.safe_dump(recipe))
    return folder / f"{design}.yaml"


@pytest.mark.exhaustive
def test_one_command_runs_the_exact_paper_recipes(tmp_path):
    data = [*make_ava(tmp_path / "ava", 9), "--fixations", make_cat2000(tmp_path / "cat", 8), "--out", tmp_path / "out"]
    run = photoray("train", "paper", *data, "--epochs", 1, "--from-scratch", "--cluster", "none")
    assert all(
        name in run.stdout for name in ("Natural, 4 photos", "Uniformised, 8 photos", "nima", "omori", "two-stream")
    )
    left_out = (tmp_path / "out/omori/left-out.csv").read_text()
    assert all(
        reason in left_out
        for reason in ("10.jpg,no such photo", "9.jpg,the file is truncated", "11.jpg,an illustration")
    )
    assert load_model(tmp_path / "out/two-stream").card.network.backbone == "legacy_xception.tf_in1k"
    assert (tmp_path / "out/report.html").exists() and (tmp_path / "out/nima/uniformisation.png").exists()


@pytest.mark.exhaustive
def test_a_saliency_network_streams_from_s3_survives_its_drivers_death_and_seeds_the_second_stream(tmp_path, bucket):
    for file in make_cat2000(tmp_path / "cat", 24).rglob("*.*"):
        bucket.upload_file(file, str(file.relative_to(tmp_path)))
    out, recipe = tmp_path / "gaze", tiny_recipe(tmp_path, "saliency", epochs=8)
    command = [
        "train",
        "saliency",
        "--fixations",
        f"{bucket.url}/cat",
        "--recipe",
        recipe,
        "--out",
        out,
        "--workers",
        2,
    ]
    first, history = start(*command), out / "training/history.json"
    wait_for(lambda: history.exists() or first.poll() is not None, 200)
    first.kill()
    finish(first, -9)
    before = json.loads(history.read_text())
    assert "unfinished run" in photoray(*command, status=1).stderr
    photoray(*command, "--resume")
    assert json.loads(history.read_text())[: len(before)] == before and len(json.loads(history.read_text())) == 8

    unseen = make_cat2000(tmp_path / "unseen", 6, first=100)
    measured = photoray("evaluate", out, "--fixations", unseen, "--report", tmp_path / "r.html", "--json")
    assert {figure["measure"]: figure["value"] for figure in json.loads(measured.stdout)}["AUC"] > 0.9
    saliency = load_model(out)
    spec = dataclasses.replace(saliency.card.network, design="two-stream")
    weights = initial_task(spec, Changes().recipe(load_recipe("small-two-stream")), saliency).start.weights
    assert (weights["body.saliency_stream.conv1.weight"] == saliency.weights["stream.conv1.weight"]).all()
    assert (weights["body.photo_stream.conv1.weight"] != saliency.weights["stream.conv1.weight"]).any()


def test_a_trained_network_scores_an_archive_with_its_own_preprocessing(tmp_path, photos, table):
    out, recipe = tmp_path / "omori", tiny_recipe(tmp_path, "omori", epochs=2)
    photoray(
        "train", "aesthetics", *make_ava(tmp_path / "ava", 12), "--recipe", recipe, "--out", out, "--cluster", "none"
    )
    score(photos, table)
    before = rows(table)["000.jpg"]
    assert "photoray score" in photoray("relabel", "--table", table, "--model", out, status=2).stderr
    assert score(photos, table, model=out).planned == {"model changed": 4}
    after = rows(table)["000.jpg"]
    assert {name for name in before if before[name] != after[name]} == {
        "aesthetic",
        "aesthetic_sd",
        "fingerprint_aesthetics",
    }

    pixels = torch.tensor(np.array(Image.open(photos / "000.jpg").resize((64, 64)))[None])
    expected = build_module(load_model(out), Runtime("cpu", "fp32"))(pixels)
    assert [after[name] for name in expected] == pytest.approx([value.item() for value in expected.values()], abs=0.08)
    with Scorer(out) as scorer:
        assert scorer.score(photos / "000.jpg")[0].aesthetic == after["aesthetic"]
    for choice in ({"model": [str(out)]}, {"table": str(table)}):
        assert asyncio.run(loaded(ServedScorer, **choice)(jpeg(0))).aesthetic == after["aesthetic"]
    assert (score(photos, table, model="shipped").processed, rows(table)["000.jpg"]) == (0, before)


def test_a_saliency_decoder_can_be_trained_on_other_fixations(tmp_path):
    data = make_cat2000(tmp_path / "cat", 12)
    photoray("train", "saliency", "--fixations", data, "--out", tmp_path / "gaze", "--epochs", 40, "--cluster", "none")
    with Scorer(tmp_path / "gaze") as scorer:
        rows_looked_at = [result.saliency.argmax() // 32 for result in scorer.score([jpeg(98), jpeg(99)])]
    assert all(4 <= row <= 10 for row in rows_looked_at)
