"""The BMP files that Pillow refuses: those whose channels lie in unusual bit fields."""

import struct

import numpy as np
from PIL import Image

from .exif import Exif
from .opened import Opened, truncated
from .photo import check_pixels


def open_bit_fields(data: bytes) -> Opened:
    start, header_size, width, signed_height, _planes, bits = struct.unpack_from("<IIiiHH", data, 10)
    height = abs(signed_height)
    check_pixels(width, height)
    masks = struct.unpack_from("<4I" if header_size >= 56 else "<3I", data, 54)
    row_size = (width * bits + 31) // 32 * 4
    if start + height * row_size > len(data):
        raise truncated()
    pixels = np.ndarray((height, width), f"<u{bits // 8}", data, start, (row_size, bits // 8))
    if signed_height > 0:  # stored from the bottom up
        pixels = pixels[::-1]
    if masks[3:] == (0,):
        masks = masks[:3]
    channels = [((pixels & mask) * (255 / max(mask, 1)) + 0.5).astype(np.uint8) for mask in masks]
    return Opened(Image.fromarray(np.dstack(channels)), (width, height), Exif())
