"""JPEG XL of any bit depth and colour encoding."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from PIL import Image

from . import libjxl
from .arrays import image_from_samples
from .cicp import BT709, HLG, LINEAR, PQ, SRGB, Cicp, cicp_to_apply
from .embedded import EXIF, metadata_blocks
from .exif import Exif, parse_exif
from .opened import Opened
from .photo import check_pixels

_D65 = 1
_LINEAR_SRGB = Cicp(BT709, LINEAR)
_P3, _DISPLAY_P3 = 11, 12  # JPEG XL names the white point apart; CICP has a code for each pair


def open_jpeg_xl(data: bytes, side: int | None) -> Opened:
    with closing(libjxl.Decoder(data)) as decoder:
        decoder.read_until(libjxl.BASIC_INFO)
        info = decoder.basic_info()
        check_pixels(info.xsize, info.ysize)
        decoder.read_until(libjxl.COLOR_ENCODING)
        colour = _choose_colour(decoder, info)
        decoder.read_until(libjxl.NEED_IMAGE_OUT_BUFFER)
        if isinstance(colour, bytes) and colour[16:20] == b"CMYK":
            image = _read_cmyk(decoder, info, colour)
        else:
            image = _read(decoder, info, colour, side)
    exif = next((parse_exif(block[:]) for kind, block in metadata_blocks(data) if kind == EXIF), Exif())
    # The codestream's own orientation and colour encoding overrule EXIF's.
    return Opened(image, (info.xsize, info.ysize), replace(exif, orientation=1, adobe_rgb=False))


def _choose_colour(decoder: libjxl.Decoder, info: libjxl.BasicInfo) -> Cicp | bytes | None:
    """What the decoded samples will be in: a colour space, an ICC profile, or None for sRGB."""
    encoding = decoder.encoding()
    if encoding and encoding.transfer_function in (PQ, HLG):
        primaries = _DISPLAY_P3 if (encoding.primaries, encoding.white_point) == (_P3, _D65) else encoding.primaries
        return Cicp(primaries, encoding.transfer_function)
    is_grey = info.num_color_channels == 1
    is_bt709 = encoding is not None and (is_grey or encoding.primaries == BT709)
    if encoding and is_bt709 and encoding.transfer_function == LINEAR:
        # imagecodecs labels all that has more than eight bits as linear sRGB, whatever it holds.
        # Light that really is linear is nearly always stored as floating point, or with a profile.
        is_deep_integer = info.bits_per_sample > 8 and not info.exponent_bits_per_sample
        return None if is_deep_integer else _LINEAR_SRGB
    if not info.uses_original_profile:  # stored as XYB, which libjxl renders in any space
        decoder.prefer(libjxl.ColorEncoding(int(is_grey), _D65, primaries=BT709, transfer_function=SRGB))
        return None
    if encoding and is_bt709 and encoding.transfer_function == SRGB:
        return None
    profile = decoder.output_profile()
    return cicp_to_apply(None, profile) or profile


def _read(
    decoder: libjxl.Decoder, info: libjxl.BasicInfo, colour: Cicp | bytes | None, side: int | None
) -> Image.Image:
    channels = info.num_color_channels + bool(info.alpha_bits)
    is_deep = bool(colour) or info.bits_per_sample > 8  # libjxl would dither its way down to eight bits
    samples = np.empty((info.ysize, info.xsize, channels), np.uint16 if is_deep else np.uint8)
    decoder.set_output(samples)
    decoder.read_until(libjxl.FULL_IMAGE)
    if colour == _LINEAR_SRGB and info.exponent_bits_per_sample and not (samples % 257).any():
        colour = Cicp(BT709, SRGB)  # an 8-bit picture divided by 255, and mislabelled in the same way
    if is_deep:
        return image_from_samples(samples, (0, 65535), colour, side)
    return Image.fromarray(samples[..., 0] if channels == 1 else samples)


def _read_cmyk(decoder: libjxl.Decoder, info: libjxl.BasicInfo, profile: bytes) -> Image.Image:
    colours, black = (np.empty((info.ysize, info.xsize, channels), np.uint8) for channels in (3, 1))
    decoder.set_output(colours)
    decoder.set_black_output(black)
    decoder.read_until(libjxl.FULL_IMAGE)
    ink = 255 - np.dstack([colours, black])  # JPEG XL stores full ink as 0
    image = Image.frombytes("CMYK", (info.xsize, info.ysize), ink.tobytes())
    image.info["icc_profile"] = profile
    return image
