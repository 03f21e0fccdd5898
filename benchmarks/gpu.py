"""The GPU path's parity and speed. Needs only torch, timm and Pillow: the weights are random, and photoray need
not be installed. `--device cpu` checks the script itself."""

import argparse
import copy
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import timm
import torch
from corpora import corpus
from peers import Photos, quick_pixels

# The checkout is the package, and the decoders' processes must find it too.
_LINKS = tempfile.mkdtemp()
Path(_LINKS, "photoray").symlink_to(Path(__file__).resolve().parents[1])
sys.path.insert(0, _LINKS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_LINKS, os.environ.get("PYTHONPATH")]))

from photoray.archive.decoding.photo import View  # noqa: E402
from photoray.archive.decoding.pool import DecoderPool  # noqa: E402
from photoray.archive.threads import batched, map_ahead  # noqa: E402
from photoray.models.encoder.tower import tower_from_timm  # noqa: E402
from photoray.models.encoder.two_stream import SaliencyDecoder, TwoStreamEncoder  # noqa: E402
from photoray.models.runtime.gpu import TorchGraph  # noqa: E402

VIEW, CORES, STREAMS = View(256), os.cpu_count() or 1, 2
HEADS = np.random.default_rng(0).normal(size=(768, 256)).astype(np.float32)  # as much work as the real ones


def rate(run: Callable[[], Iterable[np.ndarray]]) -> float:
    """Photos per second after the first batch."""
    batches = iter(run())
    next(batches)
    started = time.perf_counter()
    return sum(map(len, batches)) / (time.perf_counter() - started)


def main(device: str, batch_sizes: list[int], source: str, count: int) -> None:
    plain = timm.create_model("vit_base_patch16_siglip_256", num_classes=0).eval().requires_grad_(False)
    encoder = TwoStreamEncoder(tower_from_timm(copy.deepcopy(plain.state_dict())), SaliencyDecoder()).eval()
    paths = sorted(map(str, corpus(source, count).iterdir()))
    pixels = np.stack([quick_pixels(path) for path in paths[:8]])
    expected = torch.nn.functional.normalize(plain(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1)).numpy()
    plain.to(device, torch.bfloat16)

    for compiled in ("0", "1") if device == "cuda" else ("0",):
        os.environ["PHOTORAY_COMPILE"] = compiled
        for size in batch_sizes:
            graph = TorchGraph(copy.deepcopy(encoder), device, "bf16", size)
            found = graph(pixels)["embedding"]
            same = np.array_equal(found[-1], graph(pixels[-1:])["embedding"][0])
            print(f"\nBatch {size}, compiled {compiled}: cosine to timm {(found * expected).sum(1).min():.4f}")
            print(f"  a result is independent of its batch: {same}")
            measure(graph, np.resize(pixels, (size, *pixels.shape[1:])), paths, plain, device)
    if device == "cuda":
        from torchvision.io import decode_jpeg, read_file

        files = [read_file(path) for path in paths[:512]]
        print(
            f"\nnvJPEG alone: {rate(lambda: (decode_jpeg(part, device=device) for part in batched(files, 16))):.0f}/s"
        )


def measure(graph: TorchGraph, batch: np.ndarray, paths: list[str], plain: torch.nn.Module, device: str) -> None:
    def score(pixels: np.ndarray) -> np.ndarray:
        return graph(pixels)["embedding"] @ HEADS

    def ours() -> Iterable[np.ndarray]:
        decoders = DecoderPool(CORES)
        photos = map_ahead(
            lambda path: decoders.decode(Path(path).read_bytes(), [VIEW]).pixels[VIEW], paths, 2 * CORES + 8
        )
        joined = (np.frombuffer(bytearray().join(part), np.uint8) for part in batched(photos, len(batch)))
        yield from map_ahead(score, (values.reshape(-1, 256, 256, 3) for values in joined), STREAMS)

    def peer() -> Iterable[np.ndarray]:
        loader = torch.utils.data.DataLoader(
            Photos(paths, quick_pixels), len(batch), num_workers=CORES, pin_memory=device == "cuda"
        )
        for pixels in loader:
            images = pixels.to(device, non_blocking=True).permute(0, 3, 1, 2).bfloat16() / 127.5 - 1
            yield plain(images).float().cpu().numpy()

    alone = rate(lambda: map_ahead(score, [batch] * max(3, 4 * len(paths) // len(batch)), STREAMS))
    print(f"  encoder and heads alone: {alone:.0f}/s (target on an H100: 6,000)")
    own, other = rate(ours), rate(peer)
    print(f"  from JPEGs: {own:.0f}/s against the tuned DataLoader's {other:.0f}/s, {own / other:.2f}x (target 2x)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--batch", nargs="+", type=int, default=[64, 256])
    parser.add_argument("--corpus", default="camera")
    parser.add_argument("--count", type=int, default=3000)
    options = parser.parse_args()
    main(options.device, options.batch, options.corpus, options.count)
