"""From any pixel mode and colour profile to 8-bit sRGB."""

import functools
import io

from PIL import Image, ImageCms

_SRGB = ImageCms.createProfile("sRGB")


def float_white(mean: float, brightest: float) -> int:
    """Floating-point samples run to 1, with highlights beyond it, unless they are plainly 8-bit or 16-bit values."""
    if mean <= 2:
        return 1
    return 255 if brightest < 512 else 65535


def _white_of(values: Image.Image, is_float: bool) -> int:
    brightest, mean = max(values.getextrema()), values.reduce(values.size).getpixel((0, 0))
    assert isinstance(brightest, float) and isinstance(mean, float)
    if is_float:
        return float_white(mean, brightest)
    return next((white for white in (1, 255) if brightest <= white), 65535)


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The image in a mode that resizes well: L, RGB, RGBX or CMYK, with alpha where it has any."""
    if image.mode.startswith("I") or image.mode == "F":
        values = image.convert("F")
        white = 65535 if image.mode.startswith("I;16") else _white_of(values, is_float=image.mode == "F")
        return values.point(lambda value: value * (255 / white) + 0.5).convert("L")
    if image.mode == "1":
        return image.convert("L")
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    return image if image.mode in ("L", "RGB", "RGBX", "CMYK") else image.convert("RGB")


@functools.cache
def adobe_rgb() -> bytes:
    import imagecodecs

    return imagecodecs.cms_profile("adobergb")


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile changes nothing, or is damaged or meant for another mode: viewers then assume sRGB."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
            return None
        return ImageCms.buildTransform(source, _SRGB, mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Transparent parts become white, as on a page."""
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    if alpha or image.mode == "RGBX":
        image = image.convert(image.mode[:-1])
    transform = _transform(profile, image.mode) if profile else None
    image = transform.apply(image) if transform else image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image
