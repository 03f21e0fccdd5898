"""Parity and speed of the GPU path: `python benchmarks/gpu.py`.

It runs the real loader, engine and training loop on random weights, so it downloads nothing and photoray need not be
installed. It needs torch, timm, transformers, pyarrow and xxhash. `--device cpu --quick` checks the script itself.
"""

import argparse
import copy
import importlib.util
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import timm
import torch
import transformers
from corpora import corpus
from peers import Photos, quick_pixels
from PIL import Image

# The checkout is the package, and the decoders' processes must find it too.
SCRATCH = Path(tempfile.mkdtemp())
(SCRATCH / "photoray").symlink_to(Path(__file__).resolve().parents[1])
sys.path.insert(0, str(SCRATCH))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SCRATCH), os.environ.get("PYTHONPATH")]))
if not importlib.util.find_spec("simplejpeg"):
    print("simplejpeg is not installed, so Pillow stands in for it. It gives the same pixels, a tenth more slowly.")
    (SCRATCH / "simplejpeg.py").write_text(
        "import io, numpy, PIL.Image\n"
        "def decode_jpeg(data, mode, min_width, min_height, strict):\n"
        "    (image := PIL.Image.open(io.BytesIO(data))).draft(None, (min_width, min_height))\n"
        "    return numpy.asarray(image.convert(mode))\n"
    )

from photoray.models.cards import EncoderCard, HeadCard, LabelClass, LabelSetCard, Network
from photoray.models.encoder.checkpoint import WIDTH
from photoray.models.encoder.tower import tower_from_timm
from photoray.models.encoder.two_stream import SaliencyDecoder, TwoStreamEncoder
from photoray.models.model import Model
from photoray.models.networks import build_network
from photoray.models.pretrained import describe
from photoray.models.runtime.choice import choose_runtime
from photoray.models.runtime.gpu import encoder_graph, network_graph
from photoray.models.runtime.modules import build_module
from photoray.models.runtime.runtime import Hardware
from photoray.stages.columns import matrix
from photoray.stages.engine import Engine, views_of
from photoray.stages.loader import Loader
from photoray.stages.pipeline import Pipeline
from photoray.stages.scores.encoder import VECTORS, Encoder
from photoray.stages.scores.heads import Aesthetics, LabelSet
from photoray.stages.task import task_for
from photoray.training.loop.examples import Arrays
from photoray.training.loop.fit import Job, Schedule, Task, Tensors, fit

CORES = len(os.sched_getaffinity(0))
RANDOM = np.random.default_rng(0)
failures = []


def check(what: str, value: float, least: float) -> None:
    print(f"  {what}: {value:.5f}{'' if value >= least else f', which is below {least}: FAILED'}")
    if not value >= least:
        failures.append(what)


def rate(counts: Iterable[int]) -> float:
    """Photos a second, after the first tenth of the batches."""
    moments = [(time.perf_counter(), count) for count in counts]
    start = len(moments) // 10
    return sum(count for _, count in moments[start + 1 :]) / (moments[-1][0] - moments[start][0])


class RandomEncoder(Encoder):
    def __init__(self, plain: torch.nn.Module) -> None:
        super().__init__(Model(EncoderCard(), {}))
        self.module = TwoStreamEncoder(tower_from_timm(copy.deepcopy(plain.state_dict())), SaliencyDecoder()).eval()

    def setup(self, device: Hardware) -> None:
        self.graph, self.runtime = encoder_graph(self.module, device.runtime, self.outputs), device.runtime.name


def random_heads() -> list[Aesthetics | LabelSet]:
    """As much work as the shipped ones."""
    inputs = tuple(field.name for field in VECTORS)
    linear = {"weight": RANDOM.normal(0, 0.01, (len(inputs), WIDTH)).astype(np.float32), "bias": np.float32([5])}
    weights = {f"{output}.{part}": values for output in ("mean", "spread") for part, values in linear.items()}
    heads: list[Aesthetics | LabelSet] = [Aesthetics(Model(HeadCard(kind="aesthetics", inputs=inputs), weights))]
    classes = tuple(LabelClass(f"class {index}", 0.5, prompts=4) for index in range(10))
    prompts = {"prompts": RANDOM.normal(0, WIDTH**-0.5, (44, WIDTH)), "sharpness": np.float32([100])}
    for name in ("subject", "genre", "technique", "mood"):
        heads.append(LabelSet(name, Model(LabelSetCard(inputs=("embedding",), column=name, classes=classes), prompts)))
    return heads


def encoder(device: str, paths: Sequence[str], quick: bool) -> None:
    precision, plain = "full" if device == "cpu" else "auto", timm.create_model("vit_base_patch16_siglip_256")
    pipeline = Pipeline([*random_heads(), RandomEncoder(plain.eval().requires_grad_(False))])
    engine, loader = Engine(pipeline, precision, device, CORES), Loader(views_of(pipeline, precision), CORES)
    print(f"Encoder, {engine.runtime.name}")
    pixels = np.stack([quick_pixels(path) for path in paths[: 2 if quick else 8]])
    expected = torch.nn.functional.normalize(plain(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1)).numpy()
    block = loader.load_block(map(task_for, pixels))
    (together,), (alone,) = engine.finish(block), engine.finish(block[-1:])
    check("least cosine to timm in fp32", (matrix(together["embedding"]) * expected).sum(1).min(), 0.999)
    check("a photo's row is the same alone as in a batch", together[-1:].equals(alone), 1)
    check("a JPEG is decoded", Loader(views_of(pipeline, "auto"), 1).load_one(task_for(paths[0])).error is None, 1)
    if quick:
        return
    block = pa.concat_tables([block] * 32).combine_chunks()
    with ThreadPoolExecutor(2) as calls:  # as a GPU actor takes its blocks
        decoded = rate(len(rows) for (rows,) in calls.map(engine.finish, [block] * 100))
    print(f"  decoded photos to finished rows: {decoded:,.0f}/s (target on an H100: 6,000)")
    print(f"  one photo alone: {1000 / rate(len(engine.finish(block[:1])) for _ in range(100)):.1f} ms")
    ours = rate(map(len, engine.run(loader.load(map(task_for, paths)))))
    theirs = rate(data_loader(plain.to(device, torch.bfloat16), device, paths))
    print(f"  from JPEGs: {ours:,.0f}/s against a tuned DataLoader's {theirs:,.0f}/s, {ours / theirs:.2f}x (target 2x)")


def data_loader(model: torch.nn.Module, device: str, paths: Sequence[str]) -> Iterable[int]:
    """Reduced decoding on every core, pinned memory and bf16. It computes only the embedding."""
    for pixels in torch.utils.data.DataLoader(Photos(paths, quick_pixels), 16, num_workers=CORES, pin_memory=True):
        yield len(model(pixels.to(device, non_blocking=True).permute(0, 3, 1, 2).bfloat16() / 127.5 - 1).cpu())


def detector(device: str, paths: Sequence[str], quick: bool) -> None:
    print("Detector, DETR with ResNet-50")
    folder, side = SCRATCH / "detector", 64 if quick else 800
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig(backbone_config=backbone, num_labels=91)
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
    inputs = {"size": {"shortest_edge": side}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(inputs))
    model, runtime = describe("detector", str(folder)), choose_runtime(device=device)
    pixels = np.stack([Image.open(path).convert("RGB").resize(model.card.sizes[1]) for path in paths[:4]])
    expected = build_module(model, runtime)(torch.tensor(pixels[:1]))
    graph = network_graph(build_module(model, runtime), runtime, 4)
    found = graph(pixels)
    for name, values in expected.items():
        check(
            f"1 less the largest difference from the CPU in {name}",
            1 - abs(found[name][0] - values[0].numpy()).max(),
            0.99,
        )
    check("a photo's boxes are the same alone", np.array_equal(graph(pixels[-1:])["boxes"][0], found["boxes"][-1]), 1)
    with ThreadPoolExecutor(runtime.streams(1)) as calls:
        batches = calls.map(graph, [pixels] * (2 if quick else 60))
        print(f"  {rate(len(batch['boxes']) for batch in batches):,.0f} photos/s")


class Rating(Task):
    def __init__(self, side: int) -> None:
        self.network = Network("two-stream", "resnet18", side, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5))

    def model(self) -> torch.nn.Module:
        model = build_network(self.network)
        for layer in model.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0  # each device draws other random numbers
        return model

    def step(self, model: torch.nn.Module, batch: Tensors) -> Tensors:
        return {"loss": (model(batch["pixels"])["aesthetic"] - batch["mean"]).square()}


def training(device: str, quick: bool) -> None:
    print("Training, the two-stream network on ResNet-18")
    task = Rating(side := 64 if quick else 224)

    def history(device: str, photos: int, batch_size: int, mixed: bool) -> list[dict[str, float]]:
        random = np.random.default_rng(0)
        pixels, means = random.integers(0, 256, (photos, side, side, 3), np.uint8), random.uniform(1, 10, photos)
        schedule = Schedule(epochs=2, batch_size=batch_size, learning_rate=1e-4, mixed_precision=mixed)
        return fit(
            Job(task, schedule, Arrays({"pixels": pixels, "mean": np.float32(means)})), torch.device(device)
        ).history

    here, there = (history(place, 8, 8, mixed=False)[1]["train_loss"] for place in ("cpu", device))
    check("the loss after one step, as a share of the CPU's or the reverse", min(here / there, there / here), 0.98)
    if not quick:
        print(f"  {history(device, 2048, 128, mixed=True)[1]['examples_per_second']:,.0f} photos/s in mixed precision")


def made_up_photos(count: int, size: tuple[int, int]) -> Path:
    """Smooth shapes under grain, which make files of a camera's size."""
    (folder := SCRATCH / "photos").mkdir()
    for number in range(count):
        shapes = Image.fromarray(RANDOM.integers(0, 256, (12, 16, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
        grainy = np.asarray(shapes) + RANDOM.integers(-9, 10, (*size[::-1], 1), np.int16)
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg", quality=92)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--photos", help="a folder of camera JPEGs; without it, 12-megapixel ones are made up")
    parser.add_argument("--count", type=int, default=4000)
    parser.add_argument("--quick", action="store_true", help="parity only, at small sizes")
    options = parser.parse_args()
    source = options.photos or made_up_photos(
        4 if options.quick else 8, (2000, 1500) if options.quick else (4000, 3000)
    )
    photos = sorted(map(str, (Path(source) if options.quick else corpus(str(source), options.count)).iterdir()))
    torch.manual_seed(0)
    encoder(options.device, photos, options.quick)
    detector(options.device, photos, options.quick)
    training(options.device, options.quick)
    sys.exit(f"Failed: {'; '.join(failures)}" if failures else 0)
