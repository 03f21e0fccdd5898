import pickle
import re
import subprocess
import sys
import threading
import time

import numpy as np
import pyarrow as pa
import pytest

import photoray
from photoray import PhotorayError, Scorer
from photoray.stages import presets
from photoray.stages.blocks import pixel_column
from photoray.stages.config import Config
from photoray.stages.custom import load_stages
from photoray.stages.engine import Engine, views_of
from photoray.stages.loader import Loader
from photoray.stages.pipeline import Pipeline
from photoray.stages.task import task_for
from pictures import jpeg, picture
from running import run

# Stored rows carry these. Changing one has every table redo that stage.
RELEASED = {
    "encoder": "4886e8e84905",
    "aesthetics": "d6f28569f3f6",
    "quality": "387cf5782544",
    "fine_detail": "f1cae92f6bd5",
    "tonal_range": "bd875c7f9c1a",
    "flaws": "346a13542b41",
    "subject": "8a79ccb89c3c",
    "genre": "eb0099778c19",
    "technique": "0c9a24390886",
    "mood": "0ea1cb5a00fc",
    "objects": "21c76c0c33aa",
    "text": "f764de4de6f5",
    "measurements": "b6c1580cd87a",
    "composition": "9d30f1a605cf",
    "tone": "e5e5a53b0e44",
    "light": "344a20e59879",
    "curation": "0475d9d7c07b",
}


class Brightness(photoray.Stage):
    columns = {"mean_grey": pa.float32()}
    view = photoray.View(64)

    def __call__(self, batch):
        return {"mean_grey": batch["pixels"].mean((1, 2, 3))}


def stage(name="odd", **attributes):
    return type(name, (photoray.Stage,), {"columns": {"x": pa.float32()}, "view": photoray.View(8)} | attributes)()


def flat(grey, height=20):
    return np.full((height, 30, 3), grey, np.uint8)


def test_built_in_stages_keep_their_released_fingerprints():
    assert {name: step.fingerprint for name, step in presets.labelling(Config()).steps.items()} == RELEASED


def test_own_stages_join_the_scorers_results_and_heads_can_read_other_heads(scorer):
    class Overall(photoray.Stage):
        columns = {"overall": pa.float64()}
        inputs = ("aesthetic", "mean_grey", "width")

        def __call__(self, batch):
            return {"overall": batch["aesthetic"] + batch["mean_grey"] + batch["width"]}

    with Scorer(stages=[Overall, Brightness()]) as extended:
        own, broken = extended.score([flat(100), b"no photo"])
    assert own.mean_grey == 100 and own.aesthetic == scorer.score(flat(100))[0].aesthetic
    assert own.overall == pytest.approx(own.aesthetic + 130) and own.overall_error is None
    assert (broken.status, broken.mean_grey, broken.overall) == ("error", None, None)


def test_a_failure_is_kept_to_its_photo_and_reaches_no_head():
    def dislike_black(self, batch):
        if (batch["pixels"] == 0).all((1, 2, 3)).any():
            raise ValueError("too dark\nto see")
        return {"x": batch["pixels"][:, 0, 0, 0]}

    head = stage("twice", columns={"y": pa.float32()}, view=None, inputs=["x"], __call__=lambda _, b: {"y": 2 * b["x"]})
    rows = run([stage(__call__=dislike_black), head], [flat(1), flat(0), flat(3)])
    assert [(row["x"], row["y"]) for row in rows] == [(1, 2), (None, None), (3, 6)]
    assert rows[0]["odd_error"] is rows[2]["odd_error"] is None
    assert re.fullmatch(r"ValueError: too dark \(test_stages.py, line \d+\)", rows[1]["odd_error"])
    assert [row["fingerprint_odd"] is None for row in rows] == [False, True, False]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"y": [1, 2]}, "returned y, but declares x"),
        ({"x": [1, 2], "y": [1, 2]}, "returned x, y, but declares x"),
        ({"x": [1]}, "1 values for 2 photos"),
        ({"x": np.float32(1)}, "a value for each photo"),
        ({"x": ["dark", "light"]}, "wrong x, declared float"),
        ({"x": np.ones((2, 3))}, "wrong x, declared float"),
        (np.ones(2), "must return a dict with x"),
    ],
)
def test_wrong_output_names_the_stage(output, message):
    with pytest.raises(PhotorayError, match=f"The stage odd .*{message}"):
        run([stage(__call__=lambda self, batch: output)], [flat(1), flat(2)])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"columns": {}}, "needs `columns`"),
        ({"columns": {"x": float}}, "needs `columns`"),
        ({"columns": {"Mean Grey": pa.float32()}}, "cannot use the name 'Mean Grey'"),
        ({"columns": {"x": pa.binary()}}, "declares x as binary"),
        ({"view": None}, "either a `view`"),
        ({"inputs": ["width"]}, "and not both"),
        ({"view": 224}, "such as photoray.View"),
        ({"view": None, "inputs": "embedding"}, "as a list"),
        ({"view": None, "inputs": ["widht"]}, "reads 'widht', which no stage of this run gives. Did you mean 'width'"),
        ({"setup": lambda self, device: 1 / 0}, "cannot be set up: ZeroDivisionError"),
        ({"__call__": lambda self, batch: batch["embedding"]}, "reads 'embedding', but its batch has only pixels"),
        ({}, "no __call__"),
    ],
)
def test_a_wrong_declaration_names_the_stage(attributes, message):
    with pytest.raises(PhotorayError, match=f"The stage odd .*{message}"):
        run([stage(**attributes)], [flat(1)])


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        (pa.int32(), 5.7, "not a whole number"),
        (pa.list_(pa.int32()), [1, 2.5], "not a whole number"),
        (pa.list_(pa.string()), "cat", "is not a list"),
        (pa.struct({"dim": pa.int32()}), {"dimm": 1}, "no field 'dimm'"),
        (pa.string(), 3, "Expected bytes"),
        (pa.bool_(), 0.7, "tried to convert to boolean"),
    ],
)
def test_a_value_is_never_altered_to_fit_its_column(kind, value, message):
    with pytest.raises(PhotorayError, match=f"The stage odd returned a wrong x.*{message}"):
        run([stage(columns={"x": kind}, __call__=lambda self, batch: {"x": [value]})], [flat(1)])


def test_tensors_lists_and_values_that_are_no_numbers_are_stored_as_declared():
    import torch

    columns = {"v": pa.list_(pa.float16(), 2), "tags": pa.list_(pa.string()), "n": pa.int32(), "p": pa.float64()}
    output = {
        "v": torch.ones(2, 2, dtype=torch.bfloat16, requires_grad=True),
        "tags": [["a"], []],
        "n": np.array([1, 2]),
        "p": np.array([1e-9, np.nan]),
    }
    rows = run([stage(columns=columns, __call__=lambda self, batch: output)], [flat(1), flat(2)])
    assert [[row[name] for name in columns] for row in rows] == [[[1, 1], ["a"], 1, 1e-9], [[1, 1], [], 2, None]]


def test_a_stage_runs_one_batch_at_a_time_and_cannot_spoil_anothers_pixels():
    busy = threading.Lock()

    def blacken(self, batch):
        assert busy.acquire(blocking=False)
        time.sleep(0.01)
        batch["pixels"][:] = 0
        busy.release()
        return {"x": np.zeros(len(batch["pixels"]))}

    rows = run([stage(view=Brightness.view, __call__=blacken), Brightness], [flat(9)] * 24)
    assert {(row["mean_grey"], row["odd_error"]) for row in rows} == {(9, None)}


def test_a_view_is_dropped_from_a_block_once_its_stage_has_run():
    small = stage(
        view=photoray.View(8, oblongs=((16, 8),)), __call__=lambda _, b: {"x": [p.shape[1] for p in b["pixels"]]}
    )
    pipeline = Pipeline([small, Brightness()])
    engine = Engine(pipeline, "auto", "cpu", 1)
    block = Loader(views_of(pipeline, "auto"), 1).load_block(
        map(task_for, [flat(1, 30), b"", flat(2, 15), flat(3, 30)])
    )
    block = engine.advance(block, ["odd"])
    assert pixel_column(small.view) not in block.column_names and pixel_column(Brightness.view) in block.column_names
    scored, failed = engine.finish(block)
    assert scored.select(["x", "mean_grey"]).to_pydict() == {"x": [8, 16, 8], "mean_grey": [1, 2, 3]}
    assert failed["status"].to_pylist() == ["error"] and "x" not in failed.column_names


def test_a_stage_from_a_file_travels_without_that_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "greying.py").write_text("def grey(pixels): return pixels.mean((1, 2, 3))")
    (tmp_path / "signal.py").write_text(
        "import dataclasses, photoray, pyarrow as pa\n"
        "from greying import grey\n"
        "@dataclasses.dataclass\n"
        "class MeanGrey(photoray.Stage):\n"
        "    gain: int = 2\n"
        "    columns, view = {'grey': pa.float32()}, photoray.View(8)\n"
        "    def __call__(self, batch): return {'grey': self.gain * grey(batch['pixels'])}\n"
    )
    packed = pickle.dumps(Pipeline(load_stages([f"{tmp_path}/signal.py:MeanGrey"])))
    (tmp_path / "signal.py").unlink()
    code = "import sys, pickle, numpy; s = pickle.load(sys.stdin.buffer).steps['mean_grey'].stage"
    code += "; print(s({'pixels': numpy.ones((1, 8, 8, 3))}))"
    assert b"[2.]" in subprocess.run([sys.executable, "-P", "-c", code], input=packed, capture_output=True).stdout


def test_arrays_score_as_their_pictures_do(scorer):
    pixels = np.asarray(picture(1))
    image, array, floats, channels_first = scorer.score([picture(1), pixels, pixels / 255, pixels.transpose(2, 0, 1)])
    assert image.aesthetic == array.aesthetic == floats.aesthetic == scorer.score(pixels)[0].aesthetic
    assert "with the channels last" in channels_first.error
    assert len(scorer.score(np.stack([pixels] * 2))) == 2 and scorer.score(jpeg(1))[0].status == "ok"
