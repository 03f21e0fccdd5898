"""TIFF. Pillow reads the usual kinds, and tifffile those that Pillow refuses or misreads."""

import contextlib
import io

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from .arrays import image_from_samples
from .colour import float_white
from .exif import parse_exif, read_exif
from .opened import Opened, truncated, unsupported
from .photo import check_pixels

_Tag = ExifTags.Base
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_LEAF_DATA = 34310  # the tag in which these cameras name themselves
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)


def may_be_raw(data: bytes) -> bool:
    """Most RAW formats are TIFF files that name a camera, and whose first page is only a preview.

    LibRaw cannot be left to decide, since it takes a deep grey scan for a sensor's data.
    """
    pages = pages_of(data)
    if not pages or _Tag.DNGVersion in pages[0].tags or any(page.photometric in _SENSOR_DATA for page in pages):
        return True
    first = pages[0]
    if _LEAF_DATA in first.tags:
        return True
    is_the_picture = (
        sum(first.databytecounts) > len(data) / 2
        and first.compression in tifffile.TIFF.DECOMPRESSORS
        and first.compression != tifffile.COMPRESSION.OJPEG  # as in Canon's CR2
        and not (first.subifds or _Tag.CFAPattern in first.tags)
    )
    return _Tag.Make in first.tags and not is_the_picture


def pages_of(data: bytes) -> list[tifffile.TiffPage]:
    """With those of its sub-directories. Empty if it is no TIFF that tifffile reads."""
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            return [page.aspage() for top in tiff.pages for page in (top, *(top.pages or ()))]
    except Exception:  # makers bend the format in many ways, and LibRaw may still know it
        return []


def end_of(page: tifffile.TiffPage) -> int:
    return max((start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=False)), default=0)


def refuse_sensor_data(data: bytes) -> None:
    """For a file that LibRaw has refused, so that its thumbnail is not taken for the photo."""
    for page in pages_of(data):
        if page.photometric in _SENSOR_DATA:
            raise truncated() if end_of(page) > len(data) else unsupported("this camera's RAW")


def open_tiff(data: bytes, side: int | None) -> Opened:
    with contextlib.suppress(OSError, ValueError):  # a layout or a compression that Pillow lacks
        image = Image.open(io.BytesIO(data), formats=["TIFF"])
        check_pixels(*image.size)
        if _suits_pillow(image):
            image.load()  # this also applies the orientation, and clears it
            return Opened(image, image.size, read_exif(image))
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        if not tiff.pages:
            raise truncated()
        page = tiff.pages.first
        check_pixels(page.imagewidth, page.imagelength)
        if not 0 < end_of(page) <= len(data):
            raise truncated()
        return Opened(_read(page, side), (page.imagewidth, page.imagelength), parse_exif(data))


def _suits_pillow(image: Image.Image) -> bool:
    tags = image.getexif()
    bits = np.max(tags.get(_Tag.BitsPerSample, 1))
    if np.max(tags.get(_Tag.SampleFormat, 1)) != tifffile.SAMPLEFORMAT.UINT:
        return False
    if tags.get(_Tag.PlanarConfiguration) == tifffile.PLANARCONFIG.SEPARATE and tags.get(_Tag.SamplesPerPixel, 1) > 1:
        return bits == 8 and image.mode in ("RGB", "CMYK", "LAB")
    return bits <= 8 or (bits == 16 and tags.get(_Tag.PhotometricInterpretation) != PHOTOMETRIC.MINISWHITE)


def _read(page: tifffile.TiffPage, side: int | None) -> Image.Image:
    is_jpeg = page.compression == tifffile.COMPRESSION.JPEG  # whose YCbCr is decoded to RGB
    is_rgb = page.photometric == PHOTOMETRIC.RGB or (page.photometric == PHOTOMETRIC.YCBCR and is_jpeg)
    is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
    if not (is_rgb or is_cmyk or page.photometric in _GREY) or page.dtype is None or page.dtype.kind == "c":
        raise unsupported(f"{page.bitspersample}-bit TIFF in {getattr(page.photometric, 'name', 'unknown')} colour")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise unsupported(f"TIFF with the compression {getattr(page.compression, 'name', page.compression)}")
    # Of planes × depth × height × width × channels, either the planes or the channels number one.
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    colours = 4 if is_cmyk else 3 if is_rgb else 1
    black, white = _levels(samples[..., :colours], page.bitspersample)
    if is_cmyk:
        inks = [image_from_samples(samples[..., ink], (black, white), None, side) for ink in range(4)]
        image = Image.merge("CMYK", [ink.getchannel(0) for ink in inks])
        image.info["icc_profile"] = page.iccprofile
        return image
    extra = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    samples = samples[..., : colours + (extra != EXTRASAMPLE.UNSPECIFIED)]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = samples.astype(np.float32)
        samples[..., 0] = black + white - samples[..., 0]
    return image_from_samples(samples, (black, white), page.iccprofile, side, extra == EXTRASAMPLE.ASSOCALPHA)


def _levels(samples: np.ndarray, bits: int) -> tuple[float, float]:
    """Black and white. TIFF fixes them only for unsigned samples, and 32 bits often hold fewer."""
    if samples.dtype.kind == "f":
        finite = np.isfinite(samples)
        mean = samples.sum(where=finite, dtype=np.float64) / max(1, np.count_nonzero(finite))
        return 0, float_white(float(mean), float(samples.max(where=finite, initial=0)))
    is_signed = samples.dtype.kind == "i"
    white = 2 ** (bits - is_signed) - 1
    if is_signed and samples.min() < 0:
        return -white - 1, white
    if is_signed or bits > 16:
        brightest = int(samples.max())
        return 0, min(level for level in (255, 65535, white) if brightest <= level)
    return 0, white
