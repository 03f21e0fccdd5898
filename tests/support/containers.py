"""Image files that the installed encoders cannot write directly."""

import ctypes
import io
import struct
import zlib

import numpy as np
import pillow_heif
import tifffile
from imagecodecs import _jpegxl

from photoray.archive.decoding.libjxl import BasicInfo, ColorEncoding


def box(kind, contents):
    return struct.pack(">I4s", len(contents) + 8, kind) + contents


def with_png_chunk(png, kind, contents, at_end=False):
    chunk = struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))
    place = len(png) - 12 if at_end else 33
    return png[:place] + chunk + png[place:]


def tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def dng(preview, extra_tags=()):
    """With a flat grey sensor image of 1800 × 1200."""
    buffer = io.BytesIO()
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Maker"), (272, "s", 0, "Model"), *extra_tags]
    bayer = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(buffer) as file:
        file.write(np.asarray(preview), compression="jpeg", rowsperstrip=600, subfiletype=1, subifds=1, extratags=tags)
        file.write(np.full((1200, 1800), 999, np.uint16), photometric="cfa", subfiletype=0, extratags=bayer)
    return buffer.getvalue()


def heif(samples, **options):
    buffer, mode = io.BytesIO(), "RGB;16" if samples.dtype == np.uint16 else "RGB"
    image = pillow_heif.from_bytes(mode, samples.shape[1::-1], samples.tobytes())
    image.save(buffer, quality=95, chroma=444, enc_params={"preset": "ultrafast"}, **options)
    return buffer.getvalue()


def jpeg_xl(samples, primaries=1, transfer=13, profile=None, lossless=True, orientation=1, black=None):
    """From 16-bit grey or RGB samples, through libjxl's encoder: imagecodecs cannot choose a colour encoding."""
    library, pointer, size = ctypes.CDLL(_jpegxl.__file__), ctypes.c_void_p, ctypes.c_size_t
    library.JxlEncoderCreate.restype = library.JxlEncoderFrameSettingsCreate.restype = pointer
    encoder = pointer(library.JxlEncoderCreate(None))
    settings = pointer(library.JxlEncoderFrameSettingsCreate(encoder, None))
    samples = np.ascontiguousarray(np.atleast_3d(samples))

    def call(name, *arguments):
        assert getattr(library, f"JxlEncoder{name}")(*arguments) == 0, name

    def buffer(array):
        return (ctypes.c_uint32 * 6)(array.shape[2], 3), pointer(array.ctypes.data), size(array.nbytes)

    info = BasicInfo(bits_per_sample=16, uses_original_profile=lossless, orientation=orientation)
    info.ysize, info.xsize, info.num_color_channels = samples.shape
    info.num_extra_channels = black is not None
    call("SetBasicInfo", encoder, ctypes.byref(info))
    if black is not None:
        call("SetExtraChannelInfo", encoder, size(0), (ctypes.c_uint32 * 32)(4, 16))
    if profile:
        call("SetICCProfile", encoder, profile, size(len(profile)))
    else:
        encoding = ColorEncoding(samples.shape[2] == 1, 1, primaries=primaries, transfer_function=transfer)
        call("SetColorEncoding", encoder, ctypes.byref(encoding))
    call("SetFrameLossless", settings, lossless)
    call("FrameSettingsSetOption", settings, 0, ctypes.c_int64(2))  # little effort
    call("AddImageFrame", settings, *buffer(samples))
    if black is not None:
        call("SetExtraChannelBuffer", settings, *buffer(black), 0)
    library.JxlEncoderCloseInput(encoder)
    output = ctypes.create_string_buffer(2 * samples.nbytes + (1 << 20))
    room = size(len(output))
    call("ProcessOutput", encoder, ctypes.byref(pointer(ctypes.addressof(output))), ctypes.byref(room))
    library.JxlEncoderDestroy(encoder)
    return output.raw[: len(output) - room.value]
