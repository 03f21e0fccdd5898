"""HEIF and AVIF: their colour spaces, and the crop that Pillow leaves out of an AVIF."""

import io
import struct
from typing import TYPE_CHECKING

from PIL import Image

from .cicp import Cicp, cicp_to_apply
from .exif import read_exif
from .heif_items import primary_properties
from .opened import Opened

if TYPE_CHECKING:
    import numpy as np


def open_heif(image: Image.Image, data: bytes, side: int | None) -> Opened:
    space = _colour_space(image, _properties(data))
    if space is None:
        image.load()
        return Opened(image, image.size, read_exif(image))
    import numpy as np
    import pillow_heif

    from .arrays import image_from_samples

    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    samples = np.asarray(file)
    levels = (0, np.iinfo(samples.dtype).max)
    converted = image_from_samples(samples, levels, space, side, file.premultiplied_alpha)
    return Opened(converted, (samples.shape[1], samples.shape[0]), read_exif(image))


def open_avif(image: Image.Image, data: bytes, side: int | None) -> Opened:
    properties = _properties(data)
    space = _colour_space(image, properties)
    left, top, right, bottom = crop = _clean_aperture(properties.get(b"clap"), image.size)
    size = (right - left, bottom - top)
    if space is None:
        image.load()
        return Opened(image if size == image.size else image.crop(crop), size, read_exif(image))
    from .arrays import image_from_samples

    samples, bits = _avif_samples(image, data, properties)
    converted = image_from_samples(samples[top:bottom, left:right], (0, 2**bits - 1), space, side)
    return Opened(converted, size, read_exif(image))


def _avif_samples(image: Image.Image, data: bytes, properties: dict[bytes, bytes]) -> tuple["np.ndarray", int]:
    """With their bit depth. Pillow gives eight bits only."""
    import imagecodecs
    import numpy as np

    bits = properties[b"pixi"][5] if b"pixi" in properties else 8
    if bits == 8 or getattr(image, "is_animated", False):
        return np.asarray(image), 8
    return imagecodecs.avif_decode(data, numthreads=1), bits


def _properties(data: bytes) -> dict[bytes, bytes]:
    """Of the primary image, by kind. There may be two colour boxes, so each goes by its own type."""
    properties = {}
    for box in primary_properties(data):
        value = box.read(data)
        if box.kind == b"colr":
            properties[value[:4]] = value[4:]
        else:
            properties[box.kind] = value
    return properties


def _colour_space(image: Image.Image, properties: dict[bytes, bytes]) -> Cicp | None:
    declared = None
    if b"nclx" in properties:
        declared = Cicp(*struct.unpack_from(">HH", properties[b"nclx"]))
    elif of_tiles := image.info.get("nclx_profile"):
        declared = Cicp(of_tiles["color_primaries"], of_tiles["transfer_characteristics"])
    return cicp_to_apply(declared, image.info.get("icc_profile"))


def _clean_aperture(box: bytes | None, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom. As in viewers, a crop that makes no sense is ignored."""
    whole = (0, 0, *size)
    if box is None:
        return whole
    fractions = list(struct.iter_unpack(">iI", box[:32]))
    if not all(denominator for _, denominator in fractions):
        return whole
    width, height, across, down = (numerator / denominator for numerator, denominator in fractions)
    left, top = int((size[0] - width) / 2 + across), int((size[1] - height) / 2 + down)
    right, bottom = left + round(width), top + round(height)
    return (left, top, right, bottom) if 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1] else whole
