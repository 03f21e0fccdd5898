"""What can be checked of the GPU path without a GPU. Fake tensors hold no data, but refuse to mix devices or types."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

from photoray import PhotorayError
from photoray.models.cards import Network
from photoray.models.encoder.checkpoint import OUTPUTS
from photoray.models.encoder.tower import Tower
from photoray.models.encoder.two_stream import SaliencyDecoder, TwoStreamEncoder
from photoray.models.networks import build_network
from photoray.models.pretrained import describe
from photoray.models.runtime import gpu, machine
from photoray.models.runtime.choice import choose_runtime
from photoray.models.runtime.modules import build_module
from photoray.models.runtime.runtime import Runtime
from photoray.training.networks.networks import NetworkTask
from tiny_models import tiny_model

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def cards(monkeypatch):
    """Pretends that NVIDIA's driver is there, with cards of the given capabilities."""

    def install(*capabilities, build="13.0"):
        monkeypatch.setattr(machine, "_has_nvidia_driver", lambda: True)
        monkeypatch.setattr(torch.version, "cuda", build)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: CUDA_13)
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", str)
        machine.cuda_cards.cache_clear()

    yield install
    machine.cuda_cards.cache_clear()


@pytest.mark.parametrize(
    ("capabilities", "device", "floats"),
    [
        ([(9, 0)], "cuda", "bf16"),
        ([(8, 9)], "cuda", "bf16"),
        ([(13, 0)], "cuda", "bf16"),
        ([(7, 5)], "cuda", "fp16"),
        ([(6, 1), (8, 6)], "cuda:1", "bf16"),
    ],
)
def test_auto_takes_the_first_card_that_torch_has_code_for(cards, capabilities, device, floats):
    cards(*capabilities)
    assert (choose_runtime().torch_device, choose_runtime().floats, machine.usable_gpus()) == (device, floats, 1)


@pytest.mark.parametrize(("capability", "build"), [((7, 0), "13.0"), ((6, 1), "13.0"), ((9, 4), None)])
def test_an_old_card_or_another_makers_leaves_the_work_to_the_cpu(cards, capability, build):
    cards(capability, build=build)
    assert choose_runtime().device == "cpu" and machine.usable_gpus() == 0
    with pytest.raises(PhotorayError, match="finds none here that it can use"):
        choose_runtime(device="cuda")


def test_only_one_thread_at_a_time_drives_apples_gpu_whichever_model_it_runs(monkeypatch):
    class Watching(torch.nn.Module):
        def forward(self, pixels):
            overlaps.append(not busy.acquire(blocking=False))
            time.sleep(0.02)
            if not overlaps[-1]:
                busy.release()
            return {"sum": pixels.flatten(1).sum(1)}

    busy, overlaps = threading.Lock(), []
    monkeypatch.setattr(Runtime, "torch_device", "cpu")
    graphs = [gpu.TorchGraph(Watching(), Runtime("mps", "fp16"), 2) for _ in range(4)]
    threads = [threading.Thread(target=graph, args=[np.ones((1, 2, 2, 3), np.uint8)]) for graph in graphs]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert overlaps == [False] * 4


def on_fake_cuda(module, dtype):
    """The module's own `to` cannot swap a real tensor for a fake one."""
    for layer in module.modules():
        for group in (layer._parameters, layer._buffers):
            for name, values in group.items():
                if values is not None:
                    kind = dtype if values.is_floating_point() else values.dtype
                    group[name] = torch.empty(values.shape, dtype=kind, device="cuda")
    return module


def fake_pixels(count, side):
    return torch.empty((count, side, side, 3), dtype=torch.uint8, device="cuda")


@pytest.mark.parametrize("floats", gpu.DTYPES)
def test_the_encoder_stays_on_the_card_and_gives_only_the_vectors_that_are_wanted(floats):
    with torch.device("meta"):
        encoder = gpu.Selecting(TwoStreamEncoder(Tower(), SaliencyDecoder()), ["embedding", "saliency"], torch.float16)
    with FakeTensorMode():
        outputs = gpu._Padded(on_fake_cuda(encoder.eval(), gpu.DTYPES[floats]), 4)(fake_pixels(3, 256))
    assert {name: (v.device.type, v.dtype, v.shape) for name, v in outputs.items()} == {
        name: ("cuda", torch.float16, (4, OUTPUTS[name])) for name in ("embedding", "saliency")
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["detector", "depth", "default detector"])
def test_published_models_stay_on_the_card(kind, tmp_path):
    name = "facebook/detr-resnet-50" if kind == "default detector" else str(tiny_model(tmp_path, kind))
    module = build_module(describe(kind.split()[-1], name), Runtime("cuda", "fp32"))
    with FakeTensorMode():
        outputs = on_fake_cuda(module, torch.float32)(fake_pixels(2, 64))
    assert {(values.device.type, values.dtype) for values in outputs.values()} == {("cuda", torch.float32)}


@pytest.mark.parametrize("design", ["saliency", "two-stream", "omori", "nima"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_each_networks_training_step_stays_on_the_card(design, dtype):
    spec = Network(design, "resnet18", 64, (0.5,) * 3, (0.5,) * 3, levels=10)
    with torch.device("meta"):
        network = build_network(spec)
    shapes = {"mean": (2,), "spread": (2,), "votes": (2, 10), "density": (2, 1024), "fixations": (2, 1024)}
    with FakeTensorMode():
        batch = {name: torch.empty(shape, device="cuda") for name, shape in shapes.items()}
        loss = NetworkTask(spec, None).step(on_fake_cuda(network, dtype), batch | {"pixels": fake_pixels(2, 64)})[
            "loss"
        ]
    assert (loss.device.type, loss.dtype, loss.shape) == ("cuda", torch.float32, (2,))


def test_a_batch_is_uploaded_and_computed_on_streams_that_outlive_it():
    class Sums(torch.nn.Module):
        def forward(self, pixels):
            return {"sum": pixels.flatten(1).sum(1)}

    def unpinned(*arguments, pin_memory, **options):
        pinned.append(pin_memory)
        return empty(*arguments, **options)

    pinned, empty = [], torch.empty
    with (
        mock.patch.object(gpu.torch, "cuda") as cuda,
        mock.patch.object(gpu.torch, "empty", unpinned),
        mock.patch.object(Runtime, "torch_device", "cpu"),
    ):
        graph = gpu.TorchGraph(Sums(), Runtime("cuda", "bf16"), 2)
        photos = np.arange(5, dtype=np.uint8).reshape(5, 1, 1, 1)
        assert [graph(photos)["sum"].tolist() for _ in range(2)] == [[0, 1, 2, 3, 4]] * 2
    assert cuda.Stream.call_count == 2 and pinned == [True] * 6


@pytest.mark.slow
def test_the_command_for_a_gpu_machine_needs_none_of_the_other_dependencies(tmp_path):
    absent = "boto3 fastapi imagecodecs lance openvino pillow_heif platformdirs pydantic rawpy ray sqlglot"
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({absent.split()}))\n"
        "if 'photoray.archive.decoding.child' not in sys.orig_argv: sys.modules['simplejpeg'] = None"
    )
    script = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run(
        [sys.executable, script, "--device", "cpu", "--quick"], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0 and "the loss after one step" in run.stdout, run.stdout + run.stderr
