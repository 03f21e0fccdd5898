"""Spoiled copies of photos, and blank frames. Ratings alone teach subject; these teach craft."""

import io

import numpy as np
from PIL import Image, ImageFilter

FAULTS = ("blurred", "dark", "blown-out", "noisy", "flat", "over-compressed")


def _image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).round().astype(np.uint8))


def _as_jpeg(image: Image.Image, quality: int) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer)


def damage(photo: Image.Image, fault: str, strength: float, random: np.random.Generator) -> Image.Image:
    """For a photo of about 500 pixels. `strength` runs from 0, plain at a glance, to 1, ruined."""

    def between(mild: float, severe: float) -> float:
        return float(mild * (severe / mild) ** strength)

    values = np.asarray(photo, np.float32)
    match fault:
        case "blurred":
            return photo.filter(ImageFilter.GaussianBlur(between(1.6, 8)))
        case "dark":
            return _image(values * between(0.42, 0.1))
        case "blown-out":
            return _image(values * between(2, 4) + random.choice([0, 0, 40]))
        case "noisy":
            return _image(values + random.normal(0, between(18, 60), (*values.shape[:2], random.choice([1, 3]))))
        case "flat":
            grey = random.choice([128, values.mean()])
            return _image(grey + (values - grey) * between(0.42, 0.12))
        case "over-compressed":
            return _as_jpeg(photo, round(between(12, 2)))
    raise ValueError(fault)


def blank_frame(random: np.random.Generator) -> Image.Image:
    """Black, white or one colour, clean or with a sensor's noise."""
    colours = [np.zeros(3), np.full(3, 255), np.full(3, random.uniform(0, 25)), np.full(3, random.uniform(0, 255))]
    colours += [*random.uniform(0, 255, (3, 3)), random.choice([0, 255], 3)]
    noise = random.choice([0, 0, random.uniform(1, 14)]) * random.normal(size=(384, 512, random.choice([1, 3])))
    frame = _image(colours[random.integers(len(colours))] + noise)
    return _as_jpeg(frame, 90) if random.random() < 0.5 else frame
