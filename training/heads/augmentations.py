"""Encoding what the shipped heads learn from besides ratings: damaged copies, blank frames and runtime jitter."""

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from ...archive.sources.listing import Listed
from ...models.damage import FAULTS, blank_frame, damage
from ...stages.pipeline import Pipeline
from ...stages.scorer import Scorer
from ..ratings.encoded import VECTOR_NAMES

_DAMAGED_PHOTOS, _BLANKS = 500, 160
# Overexposure is the hardest fault to learn, since brighter is often better.
COPIES = (*FAULTS, "blown-out", "blown-out")


def _open(photo: Listed) -> Image.Image:
    return Image.open(io.BytesIO(photo.read())).convert("RGB")


def _vectors(scorer: Scorer, images: Iterable[Image.Image | bytes]) -> np.ndarray:
    return np.stack([np.hstack([result[name] for name in VECTOR_NAMES]) for result in scorer.score(images)])


def _with_copies(photos: Sequence[Listed], strengths: np.ndarray, random: np.random.Generator) -> Iterator[Image.Image]:
    for image, own_strengths in zip(map(_open, photos), strengths, strict=True):
        image.thumbnail((512, 512))
        yield image
        yield from (damage(image, *spoil, random) for spoil in zip(COPIES, own_strengths, strict=True))


def encode_jitter(photos: Sequence[Listed], pipeline: Pipeline) -> np.ndarray:
    """Each photo's vectors on the default runtime less those on the exact one: a difference that should not matter."""
    # Halving by averaging softens a photo as a reduced JPEG decode does.
    softened = (image.reduce(2) if min(image.size) >= 600 else image for image in map(_open, photos))
    with Scorer(pipeline) as default, Scorer(pipeline, precision="full") as exact:
        return _vectors(default, softened) - _vectors(exact, map(_open, photos))


def encode_camera_jitter(photos: Sequence[Listed], pipeline: Pipeline) -> np.ndarray:
    """The same for full-size JPEGs, which the default runtime also decodes at a reduced size."""
    with Scorer(pipeline) as default, Scorer(pipeline, precision="full") as exact:
        return _vectors(default, (p.read() for p in photos)) - _vectors(exact, (p.read() for p in photos))


def encode_damage(photos: Sequence[Listed], pipeline: Pipeline, random: np.random.Generator) -> dict[str, np.ndarray]:
    """The vectors of `originals` (a row each), of their `copies` (photos × COPIES × dimensions) and of `blanks`."""
    photos = photos[:_DAMAGED_PHOTOS]
    strengths = random.random((len(photos), len(COPIES)))
    with Scorer(pipeline) as scorer:
        vectors = _vectors(scorer, _with_copies(photos, strengths, random)).reshape(len(photos), 1 + len(COPIES), -1)
        blanks = _vectors(scorer, (blank_frame(random) for _ in range(_BLANKS)))
    # Safetensors stores only contiguous arrays.
    return {"originals": vectors[:, 0].copy(), "copies": vectors[:, 1:].copy(), "blanks": blanks}
