"""Flaws on full-size photos: how many spoiled copies are caught, how many sound photos pass, and what it costs.

The rules were set on the photos in DEVELOPMENT, spoiled with Gaussian blur, straight shake, grey noise, a single JPEG
encoding and bicubic enlargement. Of the ways below, only the curved shake has led to a change in a rule.
"""

import argparse
import io
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import psutil
from corpora import DATA
from measure import verdict
from PIL import Image, ImageOps

from photoray import Scorer, View
from photoray.archive.decoding.pool import DecoderPool
from photoray.stages.scores.detail import FineDetail, TonalRange

DEVELOPMENT = {
    *("canon_eos_20d_1", "fujifilm_finepix_f40fd", "kodak_pixpro_az521", "samsung_gt_i9100_galaxy_sii", "sony_dsc_h9"),
    *("canon_eos_5d", "canon_powershot_g11", "casio_qv_3000ex", "fujifilm_finepixs5500", "issue_525", "nikon_e990"),
    *("nokia_lumia_800", "olympus_fe230_x790", "samsung_sm_j327t1"),
}
RANDOM = np.random.default_rng(0)


def _noise(pixels: np.ndarray, sd: float) -> np.ndarray:
    return cv2.add(pixels, RANDOM.standard_normal(pixels.shape, np.float32) * sd, dtype=cv2.CV_8U)


def _through(pixels: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """As in a camera, the sensor adds its noise after the lens has blurred."""
    return _noise(cv2.filter2D(pixels, -1, kernel / kernel.sum()), 2)


def _jpeg(pixels: np.ndarray, quality: int) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def missed_focus(pixels: np.ndarray) -> np.ndarray:
    """A disc whose radius is 0.15% of the width."""
    radius = 0.0015 * pixels.shape[1]
    offsets = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    return _through(pixels, np.clip(radius + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1))


def shake(pixels: np.ndarray) -> np.ndarray:
    """A curved path, 0.6% of the width long."""
    length = 0.006 * pixels.shape[1]
    heading = RANDOM.uniform(0, np.pi) + np.linspace(0, RANDOM.uniform(-1.5, 1.5), 400)
    path = np.cumsum([np.sin(heading), np.cos(heading)], axis=1) * length / len(heading)
    edges = np.arange(-round(length * 0.6), round(length * 0.6) + 2) - 0.5
    return _through(pixels, np.histogram2d(*(path - path.mean(1, keepdims=True)), [edges, edges])[0])


def colour_noise(pixels: np.ndarray) -> np.ndarray:
    return _noise(pixels, 12)


def saved_again(pixels: np.ndarray) -> np.ndarray:
    """JPEG quality 15, then cropped off its block grid and saved well, so that no header tells."""
    return np.asarray(Image.open(io.BytesIO(_jpeg(pixels, 15))))[6:, 2:]


def enlarged(pixels: np.ndarray) -> np.ndarray:
    photo = Image.fromarray(pixels)
    return np.asarray(photo.reduce(4).resize(photo.size, Image.Resampling.LANCZOS))


SPOILERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "soft": missed_focus,
    "shaken": shake,
    "noisy": colour_noise,
    "compressed": saved_again,
    "upscaled": enlarged,
}


def report(name: str, hits: np.ndarray) -> None:
    """`hits` has a row for each photo, and the bootstrap draws photos."""
    draws = hits[RANDOM.integers(len(hits), size=(2000, len(hits)))].reshape(2000, -1).mean(1)
    low, high = np.quantile(draws, [0.025, 0.975])
    if hits.all():  # every draw is the same, so take the exact binomial bound
        low = 0.025 ** (1 / len(hits))
    verdict(f"{name}, {hits.sum()} of {hits.size} (95% interval {low:.2f}–{high:.2f})", hits.mean(), 0.9)


def detection(photos: list[Path]) -> None:
    pillow_heif.register_heif_opener()
    sound, flagged, named, fell = [], [], [], []
    with Scorer() as scorer:
        for path in photos:
            pixels = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
            original, *copies = scorer.score([path, *(_jpeg(spoil(pixels), 92) for spoil in SPOILERS.values())])
            sound.append(not original.flaws)
            flagged.append([bool(set(copy.flaws) - set(original.flaws)) for copy in copies])
            named.append([flaw in copy.flaws for flaw, copy in zip(SPOILERS, copies, strict=True)])
            fell.append([original.quality - copy.quality >= 0.5 for copy in copies])
            print(
                path.stem, *(f"{one.quality:.1f} {'+'.join(one.flaws) or '-'}" for one in (original, *copies)), sep=", "
            )
    report("Sound photos with no flaw", np.array(sound))
    for index, flaw in enumerate(SPOILERS):
        report(f"Copies made {flaw} that gain a flaw", np.array(flagged)[:, index])
        report(f"Copies made {flaw} that are called so", np.array(named)[:, index])
    report("Copies whose quality falls by 0.5", np.array(fell))


def cost() -> None:
    """In the CPU time of a decoder's process. A view of 255 pixels gets the coarse decode that the encoder needs."""
    files, decoders = [path.read_bytes() for path in sorted(DATA.glob("camera/*.jpg"))], DecoderPool(1)
    others = psutil.Process().children()
    decoders.decode(files[0], [FineDetail.view])
    (process,) = (child for child in psutil.Process().children() if child not in others)

    def milliseconds(views: list[View]) -> float:
        started = sum(process.cpu_times()[:2])
        for data in files:
            decoders.decode(data, views)
        return 1000 * (sum(process.cpu_times()[:2]) - started) / len(files)

    rounds = [(milliseconds([View(255)]), milliseconds([TonalRange.view, FineDetail.view])) for _ in range(5)]
    print("Decoding takes {:.0f} CPU ms for a small picture, and {:.0f} with fine detail".format(*np.median(rounds, 0)))
    decoders.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", choices=("unseen", "development", "none"), default="unseen")
    wanted = parser.parse_args().photos
    everything = sorted(
        path for pattern in ("camera/*.jpg", "scenes/*.jpg", "phone/*.heic") for path in DATA.glob(pattern)
    )
    if wanted != "none":
        detection([path for path in everything if (path.stem in DEVELOPMENT) == (wanted == "development")])
    cost()
