import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import spearmanr

from photoray import PhotorayError, Scorer
from photoray.models.encoder.checkpoint import OUTPUTS, WEIGHTS_BYTES, WEIGHTS_FILE, checkpoint_folder
from photoray.models.model import shipped
from photoray.models.runtime.choice import choose_runtime
from photoray.models.runtime.loading import load_graph
from photoray.models.runtime.machine import cpu_flags
from photoray.models.runtime.runtime import Runtime
from pictures import SCENES, jpeg, sample
from programs import photoray, results


def batch(count):
    return np.stack([np.asarray(sample(name).resize((256, 256))) for name in SCENES[:count]])


@pytest.mark.slow
def test_full_precision_matches_open_clip():
    import open_clip
    import torch

    model, _, preprocess = open_clip.create_model_and_transforms(f"local-dir:{checkpoint_folder(with_text=True)}")
    images = [sample(name) for name in SCENES[:3]]
    with torch.no_grad():
        expected = model.eval().encode_image(torch.stack(list(map(preprocess, images))), normalize=True).numpy()
    with Scorer(precision="full") as full:
        assert np.abs(np.stack([result.embedding for result in full.score(images)]) - expected).max() < 5e-4


@pytest.mark.slow
def test_the_default_runtime_agrees_with_full_precision(scorer):
    photos = [jpeg(number) for number in range(32)]
    with Scorer(precision="full") as full:
        pairs = list(zip(scorer.score(photos), full.score(photos), strict=True))
    cosines = [np.dot(quick.embedding, exact.embedding) for quick, exact in pairs]
    assert np.mean(cosines) > 0.985 and min(cosines) > 0.95
    for name in ("aesthetic", "quality"):
        quick, exact = np.array([[getattr(result, name) for result in pair] for pair in pairs]).T
        assert np.abs(quick - exact).mean() < 0.15 and spearmanr(quick, exact).statistic > 0.97


def test_the_encoder_gives_the_outputs_of_its_description():
    outputs = load_graph(shipped("encoder"), choose_runtime(), 1)(batch(1))
    assert {name: values.shape[1] for name, values in outputs.items()} == OUTPUTS


@pytest.mark.slow
def test_the_torch_runtime_agrees_with_openvino_and_shrinks_its_batches_when_memory_is_short():
    import torch

    from photoray.models.runtime.gpu import TorchGraph
    from photoray.models.runtime.modules import build_module

    def run_out_above_two(module, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    full = Runtime("cpu", "fp32")
    graph = TorchGraph(build_module(shipped("encoder"), full), full, 4)
    graph.module.register_forward_pre_hook(run_out_above_two)
    outputs, expected = graph(batch(3)), load_graph(shipped("encoder"), full, 2)(batch(3))
    assert graph.batch_sizes == [2]
    for name, values in expected.items():
        np.testing.assert_allclose(outputs[name], values, atol=2e-3)


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ({"avx512_vnni", "avx512_bf16"}, "cpu-int8-bf16-merged"),
        ({"avx512_vnni"}, "cpu-int8-fp32-merged"),
        ({"avx_vnni"}, "cpu-int8-fp32-merged"),
        ({"avx2"}, "cpu-fp32-merged"),
    ],
)
def test_the_runtime_follows_the_cpu(monkeypatch, flags, name):
    monkeypatch.setattr("photoray.models.runtime.choice.cpu_flags", lambda: flags)
    assert choose_runtime(device="cpu").name == name
    assert choose_runtime("full", "cpu").name == "cpu-fp32"


@pytest.mark.slow
@pytest.mark.skipif("avx2" not in cpu_flags(), reason="needs an x86 CPU")
def test_a_cpu_with_only_avx2_gives_much_the_same_results(photos, tmp_path):
    photoray("score", photos, "--table", tmp_path / "a", "--device", "cpu", env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    photoray("score", photos, "--table", tmp_path / "b")
    pairs = list(zip(*(sorted(results(tmp_path / name).items()) for name in "ab"), strict=True))
    assert {capped["runtime"] for (_, capped), _ in pairs} == {"cpu-fp32-merged"}
    assert np.mean([np.dot(a["embedding"], b["embedding"]) for (_, a), (_, b) in pairs]) > 0.985


@pytest.mark.slow
@pytest.mark.exhaustive
def test_concurrent_first_runs_compile_once_and_a_damaged_cache_is_rebuilt(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTORAY_CACHE", str(tmp_path / "cache"))
    with ThreadPoolExecutor(2) as pool:
        runs = list(
            pool.map(lambda name: photoray("score", photos, "--table", tmp_path / name, "--device", "cpu"), "ab")
        )
    assert sum("Compiling" in run.stderr for run in runs) == 1
    assert results(tmp_path / "a") == results(tmp_path / "b")
    for blob in (tmp_path / "cache").glob("*.blob"):
        blob.write_bytes(blob.read_bytes()[:100_000])
    photoray("score", photos, "--table", tmp_path / "c", "--device", "cpu")
    assert results(tmp_path / "c") == results(tmp_path / "a")
    shutil.rmtree(tmp_path / "cache")


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize(("size", "message"), [(None, "holds no"), (11, "damaged"), (WEIGHTS_BYTES, "is not the")])
@pytest.mark.slow
def test_an_encoder_that_cannot_be_loaded_is_a_plain_error(scorer, tmp_path, monkeypatch, cache, size, message):
    scorer.score(jpeg(0))
    if cache == "cold":
        monkeypatch.setenv("PHOTORAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PHOTORAY_ENCODER", str(tmp_path))
    if size:
        with (tmp_path / WEIGHTS_FILE).open("wb") as sparse:
            sparse.truncate(size)
    with pytest.raises(PhotorayError, match=message):
        Scorer().score(jpeg(0))


def test_the_right_weights_pass_until_they_change(tmp_path, monkeypatch):
    (tmp_path / WEIGHTS_FILE).symlink_to(checkpoint_folder() / WEIGHTS_FILE)
    monkeypatch.setenv("PHOTORAY_ENCODER", str(tmp_path))
    assert checkpoint_folder() == tmp_path
    (tmp_path / WEIGHTS_FILE).unlink()
    (tmp_path / WEIGHTS_FILE).write_bytes(b"other weights")
    with pytest.raises(PhotorayError, match="is not the"):
        checkpoint_folder()
