"""PNG, whatever the length of its text, and in the colour space that its cICP chunk names."""

import io
from itertools import takewhile

from PIL import Image, UnidentifiedImageError

from .cicp import Cicp, cicp_to_apply
from .containers import PNG_SIGNATURE, PNG_TEXT, png_chunks, png_text
from .exif import read_exif
from .opened import Opened
from .photo import check_pixels


def open_png(data: bytes, side: int | None) -> Opened:
    try:
        image = _load(data)
    except ValueError as error:
        if "MAX_TEXT" not in str(error):
            raise
        image = _load_without_text(data)
    space = _colour_space(image, data)
    if space is None:
        return Opened(image, image.size, read_exif(image))
    import imagecodecs

    from .arrays import image_from_samples

    samples = imagecodecs.png_decode(data)  # Pillow keeps only eight bits of colour
    converted = image_from_samples(samples, (0, 256**samples.itemsize - 1), space, side)
    return Opened(converted, image.size, read_exif(image))


def _load(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=["PNG"])
    except UnidentifiedImageError as error:
        raise ValueError("its PNG header cannot be read") from error
    check_pixels(*image.size)
    image.load()
    return image


def _load_without_text(data: bytes) -> Image.Image:
    """Pillow's limit on text and profiles is set for the whole process, so it is given a file that has neither."""
    kept, info = [PNG_SIGNATURE], {}
    for chunk in png_chunks(data):
        if chunk.kind == b"iCCP":
            info["icc_profile"] = png_text(data, chunk)[1]
        elif chunk.kind not in PNG_TEXT:
            kept.append(data[chunk.start - 8 : chunk.end + 4])
        elif data.startswith(b"XML:com.adobe.xmp\0", chunk.start):  # this and the next may hold the orientation
            info["xmp"] = png_text(data, chunk)[1]
        elif data.startswith(b"Raw profile type exif\0", chunk.start):
            info["Raw profile type exif"] = png_text(data, chunk)[1].decode("latin-1")
    image = _load(b"".join(kept))
    image.info.update(info)
    return image


def _colour_space(image: Image.Image, data: bytes) -> Cicp | None:
    for chunk in takewhile(lambda chunk: chunk.kind != b"IDAT", png_chunks(data)):
        if chunk.kind == b"cICP":  # in PNG it outranks a profile
            return cicp_to_apply(Cicp(*chunk.read(data)[:2]), None)
    return cicp_to_apply(None, image.info.get("icc_profile"))
