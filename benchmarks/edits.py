"""The ways in which people copy a photo, each with settings and a tool drawn at random."""

import random
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

Edit = Callable[[Image.Image, random.Random], Image.Image]
_FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)


def _scaled(image: Image.Image, scale: float, chance: random.Random) -> Image.Image:
    size = round(image.width * scale), round(image.height * scale)
    if chance.random() < 0.6:
        return image.resize(size, chance.choice(_FILTERS))
    method = chance.choice((cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4, cv2.INTER_AREA))
    return Image.fromarray(cv2.resize(np.asarray(image), size, interpolation=method))


def enlarged(image: Image.Image, chance: random.Random) -> Image.Image:
    scales = (1.1, 1.25, 1.5) if image.width > 2000 else (1.1, 1.25, 1.5, 2, 2, 3)
    return _scaled(image, chance.choice(scales), chance)


def smaller(image: Image.Image, chance: random.Random) -> Image.Image:
    image = _scaled(image, chance.uniform(0.3, 0.9), chance)
    return image.filter(ImageFilter.UnsharpMask(1, 60, 0)) if chance.random() < 0.3 else image


def cropped(image: Image.Image, chance: random.Random) -> Image.Image:
    width, height = (side * chance.uniform(0.85, 0.98) for side in image.size)
    left, top = chance.uniform(0, image.width - width), chance.uniform(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def greyscale(image: Image.Image, chance: random.Random) -> Image.Image:
    weights = chance.choice(((0.299, 0.587, 0.114), (0.2126, 0.7152, 0.0722), (1 / 3, 1 / 3, 1 / 3)))
    return image.convert("L", (*weights, 0)).convert(chance.choice(("L", "RGB")))


def watermarked(image: Image.Image, chance: random.Random) -> Image.Image:
    layer = Image.new("RGBA", image.size)
    draw, (width, height) = ImageDraw.Draw(layer), image.size
    text, style = chance.choice(("© Studio 2026", "example.com", "PROOF")), chance.randrange(5)
    ink = (*chance.choice(((255, 255, 255), (255, 255, 255), (0, 0, 0), (255, 200, 0))), chance.randint(100, 255))
    small = ImageFont.load_default(height * chance.uniform(0.03, 0.07))
    if style == 0:
        draw.text((width * 0.97, height * 0.97), text, ink, small, "rd")
    elif style == 1:
        draw.text((width * 0.03, height * 0.97), text, "white", small, "ld", stroke_width=2, stroke_fill="black")
    elif style == 2:
        draw.text((width / 2, height / 2), text, ink, ImageFont.load_default(width * chance.uniform(0.06, 0.13)), "mm")
    elif style == 3:
        draw.rectangle((0, height * 0.91, width, height), (0, 0, 0, chance.randint(100, 255)))
        draw.text((width / 2, height * 0.955), text, "white", small, "mm")
    else:
        for row, column in np.ndindex(4, 3):
            draw.text((width * (column + 0.5) / 3, height * (row + 0.5) / 4), text, (255, 255, 255, 90), small, "mm")
        layer = layer.rotate(25)
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def framed(image: Image.Image, chance: random.Random) -> Image.Image:
    edge = round(min(image.size) * chance.uniform(0.015, 0.12))
    border = chance.choice(((edge,) * 4, (edge,) * 4, (edge, edge, edge, 3 * edge), (0, edge, 0, edge)))
    result = ImageOps.expand(image, border, chance.choice(("white", "white", "black", "ivory", "saddlebrown")))
    return result.resize(image.size, Image.Resampling.LANCZOS) if chance.random() < 0.2 else result


def screenshot(image: Image.Image, chance: random.Random) -> Image.Image:
    """In a viewer's window, which fills a screen or only fits the photo."""
    width, height = chance.choice(((1920, 1080), (1440, 900), (2560, 1440), (1170, 2532)))
    room = chance.uniform(0.8, 1) * min(width / image.width, (height - 160) / image.height)
    shown = _scaled(image, room, chance)
    if chance.random() < 0.5:
        width, height = shown.width + 40, shown.height + 160
    screen = Image.new("RGB", (width, height), chance.choice(("black", "white", "#202124", "#ececec")))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, width, 60), "#d0d3d8")
    draw.text((20, 18), "9:41    Photos    File    Edit    View    Help", "black", font_size=22)
    draw.text((width / 2, height - 30), "Share      Like      Delete", "#3478f6", anchor="mm", font_size=24)
    screen.paste(shown, ((width - shown.width) // 2, (height - shown.height) // 2))
    return screen


EDITS: dict[str, Edit] = {
    edit.__name__: edit for edit in (enlarged, greyscale, watermarked, framed, screenshot, smaller, cropped)
}
KINDS = (*EDITS, "higher quality", "lower quality", "lossless")


def _quality_of(original: Image.Image) -> int:
    """On libjpeg's scale, whose table at quality 50 sums to 3,688."""
    tables = getattr(original, "quantization", None)
    return round(100 - 50 * sum(tables[0]) / 3688) if tables else 85


def write_copy(original: Path, kind: str, stem: Path) -> Path:
    """Half of the copies keep their EXIF. A HEIC saved at a higher or lower quality becomes a JPEG."""
    chance, source = random.Random(f"{original.name} {kind}"), Image.open(original)
    upright = ImageOps.exif_transpose(source)
    image = EDITS[kind](upright.convert("RGB"), chance) if kind in EDITS else upright.convert("RGB")
    suffix, quality = ".jpg", chance.randint(80, 98)
    if kind == "higher quality":
        quality = chance.randint(min(_quality_of(source) + 2, 100), 100)
    elif kind == "lower quality":
        quality = chance.randint(40, _quality_of(source) - 3)
    elif kind == "lossless":
        suffix = chance.choice((".png", ".tif"))
    elif chance.random() < (0.7 if kind == "screenshot" else 0.1):
        suffix = ".png"
    path = stem.with_suffix(suffix)
    if path.exists():
        return path
    options = {".jpg": {"quality": quality, "subsampling": chance.choice((0, 2))}, ".png": {"compress_level": 1}}
    metadata = {"exif": b"", "icc_profile": chance.choice((None, source.info.get("icc_profile")))}
    if kind != "screenshot" and suffix != ".tif" and chance.random() < 0.5:
        metadata["exif"] = upright.info.get("exif", b"")
    image.info.clear()
    image.save(path, **options.get(suffix, {}), **{name: value for name, value in metadata.items() if value})
    return path
