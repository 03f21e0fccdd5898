"""Other ways to embed a folder with the same encoder: `peers.py NAME FOLDER OUT.npy`.

Stock peers follow their library's guide: open_clip's model and transform, fp32, a full decode. Tuned peers load
only the image tower, decode JPEGs at reduced size, use bf16 where the CPU has it, and take the best batch size and
worker count that we found. None of them predicts scores or writes a table.
"""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
BATCH = int(os.environ.get("PEER_BATCH", 4))
Embeddings = Sequence[np.ndarray]


def _allow_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(decode_threads=1)


def open_upright(path: str, reduced: bool) -> Image.Image:
    if path.endswith(".heic"):
        _allow_heic()
    image = Image.open(path)
    if reduced and image.format in ("JPEG", "MPO"):
        image.draft("RGB", (256, 256))
    ImageOps.exif_transpose(image, in_place=True)
    return image if image.mode == "RGB" else image.convert("RGB")


def quick_pixels(path: str) -> np.ndarray:
    return np.array(open_upright(path, reduced=True).resize((256, 256), Image.Resampling.BICUBIC, reducing_gap=3))


def image_tower() -> Any:
    import timm
    import torch
    from safetensors import safe_open

    with torch.device("meta"):
        tower = timm.create_model("vit_base_patch16_siglip_256", num_classes=0)
    with safe_open(f"{os.environ['PHOTORAY_ENCODER']}/open_clip_model.safetensors", "pt") as file:
        names = [name for name in file.keys() if name.startswith("visual.trunk.")]  # noqa: SIM118
        tower.load_state_dict(
            {name.removeprefix("visual.trunk."): file.get_tensor(name) for name in names}, assign=True
        )
    return tower.eval().requires_grad_(False)


class Tuned:
    def __init__(self, threads: int = 1) -> None:
        import torch

        torch.set_num_threads(threads)
        self.dtype = torch.bfloat16 if os.environ["PEER_FLOATS"] == "bf16" else torch.float32
        self.tower = image_tower().to(self.dtype)

    def embed(self, pixels: Any) -> np.ndarray:
        import torch

        with torch.inference_mode():
            images = torch.as_tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1
            return self.tower(images.to(self.dtype)).float().numpy()

    def embed_paths(self, paths: Sequence[str]) -> np.ndarray:
        return self.embed(np.stack([quick_pixels(path) for path in paths]))

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {
            "path": batch["path"],
            "embedding": np.vstack(list(map(self.embed_paths, _batches(list(batch["path"]))))),
        }


class Stock:
    def __init__(self) -> None:
        import open_clip

        model, _, self.transform = open_clip.create_model_and_transforms(f"local-dir:{os.environ['PHOTORAY_ENCODER']}")
        self.model = model.eval()

    def load(self, path: str) -> Any:
        return self.transform(open_upright(path, reduced=False))

    def embed(self, images: Any) -> np.ndarray:
        import torch

        with torch.inference_mode():
            return self.model.encode_image(torch.stack(list(images))).numpy()

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {
            "path": batch["path"],
            "embedding": self.embed(self.transform(Image.fromarray(a)) for a in batch["image"]),
        }


class Photos:
    def __init__(self, paths: list[str], load: Callable[[str], Any]) -> None:
        self.paths, self.load = paths, load

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Any:
        return self.load(self.paths[index])


def _batches(paths: list[str], size: int = BATCH) -> list[list[str]]:
    return [paths[start : start + size] for start in range(0, len(paths), size)]


def threads_tuned(paths: list[str]) -> Embeddings:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(Tuned().embed_paths, _batches(paths)))


def threads_stock(paths: list[str]) -> Embeddings:
    stock = Stock()
    with ThreadPoolExecutor(CORES) as pool:
        return [stock.embed(pool.map(stock.load, batch)) for batch in _batches(paths, 32)]


def dataloader_tuned(paths: list[str]) -> Embeddings:
    from torch.utils.data import DataLoader

    tuned, loader = Tuned(), DataLoader(Photos(paths, quick_pixels), BATCH, num_workers=CORES)
    # One single-threaded model call per core beats one call on all cores.
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(tuned.embed, (batch.numpy().copy() for batch in loader)))


def dataloader_stock(paths: list[str]) -> Embeddings:
    from torch.utils.data import DataLoader

    stock = Stock()
    return [stock.embed(batch) for batch in DataLoader(Photos(paths, stock.load), 32, num_workers=CORES)]


def _start_ray(**options: Any) -> Any:
    # With this file in its home, Ray does not ask cloud metadata addresses where it runs.
    os.environ["HOME"] = tempfile.mkdtemp()
    Path.home().joinpath("ray_bootstrap_config.yaml").write_text("{}")
    import ray.data

    ray.init("local", **options)
    return ray


def _in_order(rows: list[dict[str, Any]]) -> Embeddings:
    return [row["embedding"] for row in sorted(rows, key=lambda row: row["path"])]


def ray_tuned(paths: list[str]) -> Embeddings:
    import pyarrow as pa

    ray = _start_ray(include_dashboard=False, object_store_memory=200 << 20)
    blocks = [pa.table({"path": batch}) for batch in _batches(paths, min(16, -(-len(paths) // CORES)))]
    pool = ray.data.ActorPoolStrategy(size=CORES, max_tasks_in_flight_per_actor=2)
    return _in_order(
        ray.data.from_arrow(blocks).map_batches(Tuned, compute=pool, batch_size=None, num_cpus=1).take_all()
    )


def ray_stock(paths: list[str]) -> Embeddings:
    ray = _start_ray()
    photos = ray.data.read_images(paths, mode="RGB", include_paths=True)
    # A core must stay free for the read tasks, or the job hangs.
    pool = ray.data.ActorPoolStrategy(size=max(1, CORES - 1))
    return _in_order(photos.map_batches(Stock, compute=pool, batch_size=16).take_all())


def daft_tuned(paths: list[str]) -> Embeddings:
    import daft

    @daft.cls(max_concurrency=CORES)
    class Embedder:
        def __init__(self) -> None:
            self.tuned = Tuned()

        @daft.method.batch(return_dtype=daft.DataType.embedding(daft.DataType.float32(), 768), batch_size=BATCH)
        def embed(self, column: Any) -> Any:
            return self.tuned.embed_paths(column.to_pylist())

    frame = daft.from_pydict({"path": paths}).into_batches(BATCH)
    return _in_order(frame.with_column("embedding", Embedder().embed(daft.col("path"))).to_pylist())


def daft_stock(paths: list[str]) -> Embeddings:
    import daft

    @daft.cls
    class Embedder:
        def __init__(self) -> None:
            self.stock = Stock()

        @daft.method.batch(return_dtype=daft.DataType.embedding(daft.DataType.float32(), 768), batch_size=16)
        def embed(self, column: Any) -> Any:
            return self.stock({"path": None, "image": column.to_pylist()})["embedding"]

    images = daft.col("path").download().decode_image(mode="RGB")
    frame = daft.from_pydict({"path": paths}).into_batches(16).with_column("embedding", Embedder().embed(images))
    return _in_order(frame.to_pylist())


def openvino_loop(paths: list[str]) -> Embeddings:
    """Its first run converts the model; later ones load the compiled cache and import no torch."""
    import openvino as ov

    folder, core, local = Path(os.environ["PEER_CACHE"]), ov.Core(), threading.local()
    if not (folder / "tower.xml").exists():
        import torch

        model = ov.convert_model(image_tower(), example_input=torch.zeros(1, 3, 256, 256), input=[(1, 3, 256, 256)])
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).mean(127.5).scale(127.5)
        ov.save_model(steps.build(), folder / "tower.xml", compress_to_fp16=False)
    floats = os.environ["PEER_FLOATS"].replace("fp", "f")
    settings = {"INFERENCE_PRECISION_HINT": floats, "NUM_STREAMS": CORES, "ENABLE_CPU_PINNING": False}
    compiled = core.compile_model(folder / "tower.xml", "CPU", settings | {"CACHE_DIR": str(folder / floats)})

    def embed(path: str) -> np.ndarray:
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        return local.request.infer([quick_pixels(path)[None]])[0]

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(embed, paths))


PEERS = {
    peer.__name__.replace("_", "-"): peer
    for peer in (
        *(threads_tuned, dataloader_tuned, ray_tuned, daft_tuned, openvino_loop),
        *(threads_stock, dataloader_stock, ray_stock, daft_stock),
    )
}

if __name__ == "__main__":
    name, source, out = sys.argv[1:]
    np.save(out, np.vstack(PEERS[name](sorted(map(str, Path(source).iterdir())))))
