"""Photos for tests, made from the ones that scikit-image installs."""

import functools
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from photoray.archive.samples import sample_photos
from photoray.models.model import Model, shipped
from photoray.stages.stored_models import save_model

DATA = Path(os.environ.get("PHOTORAY_DATA") or Path(__file__).parents[3] / "shared" / "data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are absent; set PHOTORAY_DATA")
SCENES = ("astronaut", "chelsea", "coffee", "rocket", "motorcycle_left", "camera", "coins", "hubble_deep_field")


@functools.cache
def sample(name):
    return Image.open(next(path for path in sample_photos() if path.stem == name)).convert("RGB")


def picture(number):
    """A different crop of a sample for each number."""
    image, random = sample(SCENES[number % len(SCENES)]), np.random.default_rng(number)
    width, height = (random.uniform(0.3, 0.8, 2) * image.size).astype(int)
    left, top = random.integers(image.width - width), random.integers(image.height - height)
    return image.crop(tuple(map(int, (left, top, left + width, top + height))))


def encoded(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def jpeg(number):
    return encoded(picture(number), quality=90)


def with_comment(jpeg, text=b"holiday"):
    """The same pixels with other metadata."""
    return jpeg[:2] + b"\xff\xfe" + (len(text) + 2).to_bytes(2) + text + jpeg[2:]


def fill(folder, count, start=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(start, start + count):
        (folder / f"{number:03}.jpg").write_bytes(jpeg(number))
    return folder


def contrary_head(folder):
    """A model that ranks photos the opposite way, and knows no spread."""
    weights = shipped("aesthetics").weights
    flipped = {"mean.weight": -weights["mean.weight"], "mean.bias": 11 - weights["mean.bias"]}
    save_model(Model(shipped("aesthetics").card, flipped), str(folder))
    return folder
