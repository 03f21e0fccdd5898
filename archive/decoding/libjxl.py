"""The part of libjxl's decoding API that photoray needs, from the copy of the library that imagecodecs loads.

imagecodecs' own function gives bare samples: no size before it decodes, no bit depth and no colour encoding.
"""

import ctypes
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_uint32, c_void_p

import numpy as np
from imagecodecs import _jpegxl  # pyright: ignore[reportAttributeAccessIssue]

from .opened import truncated

# The names and values are those of jxl/decode.h, jxl/codestream_header.h and jxl/color_encoding.h.
_NEED_MORE_INPUT, NEED_IMAGE_OUT_BUFFER = 2, 5
BASIC_INFO, COLOR_ENCODING, FULL_IMAGE = 0x40, 0x100, 0x1000
_TARGET_ORIGINAL, _TARGET_DATA = 0, 1
_CHANNEL_BLACK = 4
_SAMPLE_TYPES = {"uint8": 2, "uint16": 3}
_library = ctypes.CDLL(_jpegxl.__file__)
_library.JxlDecoderCreate.restype = c_void_p


class BasicInfo(ctypes.Structure):
    _fields_ = (
        ("have_container", c_int),
        ("xsize", c_uint32),
        ("ysize", c_uint32),
        ("bits_per_sample", c_uint32),
        ("exponent_bits_per_sample", c_uint32),
        ("tone_mapping", c_float * 4),
        ("uses_original_profile", c_int),
        ("have_preview", c_int),
        ("have_animation", c_int),
        ("orientation", c_int),
        ("num_color_channels", c_uint32),
        ("num_extra_channels", c_uint32),
        ("alpha_bits", c_uint32),
        ("unread", c_uint32 * 64),
    )


class ColorEncoding(ctypes.Structure):
    _fields_ = (
        ("color_space", c_int),
        ("white_point", c_int),
        ("white_point_xy", c_double * 2),
        ("primaries", c_int),
        ("primaries_xy", c_double * 6),
        ("transfer_function", c_int),
        ("gamma", c_double),
        ("rendering_intent", c_int),
    )


class _PixelFormat(ctypes.Structure):
    _fields_ = (("num_channels", c_uint32), ("data_type", c_int), ("endianness", c_int), ("align", c_size_t))


class Decoder:
    """Reads the first frame, upright and with straight alpha. Close it after use."""

    def __init__(self, data: bytes) -> None:
        self._data = data  # libjxl does not copy it
        self._handle = c_void_p(_library.JxlDecoderCreate(None))
        self._call("SubscribeEvents", BASIC_INFO | COLOR_ENCODING | FULL_IMAGE)
        self._call("SetUnpremultiplyAlpha", 1)
        self._call("SetInput", data, c_size_t(len(data)))

    def close(self) -> None:
        _library.JxlDecoderDestroy(self._handle)

    def _call(self, name: str, *arguments: object) -> None:
        if getattr(_library, f"JxlDecoder{name}")(self._handle, *arguments):
            raise ValueError(f"JxlDecoder{name} failed")

    def read_until(self, event: int) -> None:
        status = _library.JxlDecoderProcessInput(self._handle)
        if status == _NEED_MORE_INPUT:
            raise truncated()
        if status != event:
            raise ValueError("libjxl cannot decode it")

    def basic_info(self) -> BasicInfo:
        info = BasicInfo()
        self._call("GetBasicInfo", byref(info))
        return info

    def encoding(self) -> ColorEncoding | None:
        """None if the file has an ICC profile instead."""
        encoding = ColorEncoding()
        failed = _library.JxlDecoderGetColorAsEncodedProfile(self._handle, _TARGET_ORIGINAL, byref(encoding))
        return None if failed else encoding

    def prefer(self, encoding: ColorEncoding) -> None:
        self._call("SetPreferredColorProfile", byref(encoding))

    def output_profile(self) -> bytes:
        size = c_size_t()
        self._call("GetICCProfileSize", _TARGET_DATA, byref(size))
        profile = ctypes.create_string_buffer(size.value)
        self._call("GetColorAsICCProfile", _TARGET_DATA, profile, size)
        return profile.raw

    def set_output(self, samples: np.ndarray) -> None:
        self._call("SetImageOutBuffer", *_buffer(samples))

    def set_black_output(self, samples: np.ndarray) -> None:
        """For the K of CMYK, which is an extra channel."""
        info = (c_int * 32)()  # a JxlExtraChannelInfo, which starts with the channel's type
        for index in range(self.basic_info().num_extra_channels):
            self._call("GetExtraChannelInfo", c_size_t(index), info)
            if info[0] == _CHANNEL_BLACK:
                self._call("SetExtraChannelBuffer", *_buffer(samples), index)


def _buffer(samples: np.ndarray) -> tuple[object, c_void_p, c_size_t]:
    layout = _PixelFormat(samples.shape[2], _SAMPLE_TYPES[samples.dtype.name])
    return byref(layout), c_void_p(samples.ctypes.data), c_size_t(samples.nbytes)
