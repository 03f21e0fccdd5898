import json
import shutil

import numpy as np
import pytest

import photoray
from photoray import PhotorayError, Scorer
from photoray.catalog.runs.run import recent_summaries
from photoray.catalog.table.table import Table
from photoray.models.labels.text import TextFinder
from photoray.stages.builtin import Label
from photoray.stages.engine import Engine
from programs import photoray as command
from programs import results, rows
from tiny_models import tiny_model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return {task: tiny_model(tmp_path_factory.mktemp(task), task) for task in ("detector", "depth")}


def test_objects_and_flags_on_real_photos(labelled):
    found = rows(labelled[1])
    assert [found[f"{name}.png"]["main_object"] for name in ("astronaut", "chelsea", "coffee")] == [
        "person",
        "cat",
        "cup",
    ]
    assert found["chelsea.png"]["tone"] == "warm" and found["camera.png"]["tone"] == "monochrome"
    assert found["hubble_deep_field.png"]["light"] == "low key"
    np.testing.assert_allclose(found["sideways.jpg"]["main_box"], found["chelsea.png"]["main_box"], atol=15)
    with_cup = photoray.Finder(labelled[1]).top(30, where="any_match(objects, o -> o.name = 'cup')")["uri"].to_pylist()
    assert found["coffee.png"]["uri"] in with_cup and found["rocket.png"]["uri"] not in with_cup
    flagged = {"has_text": "watermarked.jpg", "has_border": "bordered.jpg", "extreme_aspect": "panorama.jpg"}
    for flag, photo in flagged.items():
        assert found[photo][flag] and found[photo]["status"] == "ok"
        assert not any(found[f"{name}.png"][flag] for name in ("chelsea", "coffee", "rocket"))


def test_labelling_a_scored_table_equals_labelling_afresh_and_then_nothing_is_left(labelled, table):
    summary = recent_summaries(Table(str(labelled[1])), 1)[0]
    assert summary.command == "label" and summary.planned == {"model changed": 22}
    with Scorer(label=True) as scorer:
        fresh = scorer.score(labelled[0] / "coffee.png")[0]
    stored = rows(labelled[1])["coffee.png"]
    assert all(np.array_equal(np.ravel(stored[name]), np.ravel(fresh[name])) for name in fresh if name != "source")
    shutil.copytree(labelled[1], table)
    for options in ({"label": True}, {}):
        again = photoray.score(labelled[0], table, **options)
        assert (again.processed, again.relabeled) == (0, 0)
    assert results(table) == results(labelled[1])


def test_only_stale_stages_run_and_new_rules_need_no_photos(photos, table, tiny, monkeypatch):
    photoray.score(photos, table)
    started, run = [], Engine._run_stage

    def note_if_due(self, step, block, due):
        if due:
            started.append(step.name)
        return run(self, step, block, due)

    monkeypatch.setattr(Engine, "_run_stage", note_if_due)
    photoray.score(photos, table, detector=tiny["detector"])
    assert set(started) == {"objects", "text", "measurements"}
    started.clear()
    photoray.score(photos, table, depth=tiny["depth"])
    before = rows(table)
    assert set(started) == {"depth"}
    assert all(0 < row["depth_gap"] <= 1 and row["objects"][0]["name"] == "kite" for row in before.values())

    shutil.rmtree(photos)
    monkeypatch.setattr(Label, "signature", lambda self: "new rules")
    assert photoray.relabel(table).relabeled == 4
    assert [row["light"] for row in rows(table).values()] == [row["light"] for row in before.values()]


def test_a_stage_that_fails_on_one_photo_costs_only_its_own_columns_and_is_retried(photos, table, tiny, monkeypatch):
    def fail_once(self, pixels):
        if not failures:
            failures.append(pixels.tobytes())
        if pixels.tobytes() == failures[0]:
            raise ValueError("no such contour")
        return 0.0

    failures = []
    monkeypatch.setattr(TextFinder, "__call__", fail_once)
    assert photoray.score(photos, table, detector=tiny["detector"], workers=1).stage_errors == {"text": 1}
    (failed,) = (row for row in rows(table).values() if row["text_error"])
    assert (failed["text_error"], failed["has_text"], failed["status"]) == ("no such contour", None, "ok") and failed[
        "light"
    ]
    failures[0] = b""
    assert photoray.score(photos, table, label=True).scored == 1
    assert {(row["text_error"], row["has_text"]) for row in rows(table).values()} == {(None, False)}


@pytest.mark.exhaustive
def test_own_pools_on_ray_give_the_same_rows(photos, table, tiny, tmp_path):
    from ray.cluster_utils import Cluster

    nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 2, "num_gpus": 1, "include_dashboard": False})
    try:
        pools = ["--pool", "objects=1:0.5", "--pool", "text=1", "--detector", tiny["detector"], "--json"]
        run = command("label", photos, "--table", table, "--cluster", nodes.address, *pools)
    finally:
        nodes.shutdown()
    photoray.score(photos, tmp_path / "here", detector=tiny["detector"])
    assert json.loads(run.stdout)["runner"] == "ray" and results(table) == results(tmp_path / "here")


def test_unusable_models_and_pools_are_plain_errors(photos, table, tiny, tmp_path):
    cases = {
        "not a detector model": {"detector": tiny["depth"]},
        "has no config.json": {"detector": tmp_path},
        "No stage 'depth'": {"detector": tiny["detector"], "pools": {"depth": (1, 0)}},
    }
    for message, options in cases.items():
        with pytest.raises(PhotorayError, match=message):
            photoray.score(photos, table, **options)
    assert not Table(str(table)).exists()
