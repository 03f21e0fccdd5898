"""However a picture is stored, it reads as the same picture."""

import struct
import zlib
from contextlib import closing
from datetime import datetime

import imagecodecs
import numpy as np
import pytest
from containers import box, dng, heif, jpeg_xl, tiff, with_png_chunk
from PIL import ExifTags, Image

from photoray.archive.decoding import libjxl
from photoray.archive.decoding.decode import decode
from photoray.archive.decoding.photo import View
from photoray.errors import PhotoError
from pictures import DATA, encoded, needs_data, sample

VIEW = View(128)
PICTURE = sample("coffee").reduce(3)
RGB, GREY = np.asarray(PICTURE) / 255, np.asarray(PICTURE.convert("L")) / 255
ALPHA = np.broadcast_to(np.linspace(0.2, 1, PICTURE.width), GREY.shape)
# From linear BT.709, by ITU-R BT.2087 and SMPTE RP 177.
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])


def pixels(source, view=VIEW):
    return np.frombuffer(decode(source, [view]).pixels[view], np.uint8).reshape(view.side, view.side, 3).astype(int)


def difference(data, expected):
    return np.abs(pixels(data) - pixels(Image.fromarray(whole(expected, 8)))).mean()


def whole(signal, bits=16):
    return np.round(signal * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16 if bits <= 16 else np.uint32)


def linear(signal):
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def srgb(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq(light):
    power = (light * 203 / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(light):
    shown = light * 203 / 1000
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[..., None].clip(1e-9) ** (-0.2 / 1.2)
    high = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


SPACES = {
    "pq": (9, 16, pq(linear(RGB) @ TO_BT2020.T)),
    "hlg": (9, 18, hlg(linear(RGB) @ TO_BT2020.T)),
    "display p3": (12, 13, srgb(linear(RGB) @ TO_P3.T)),
    "linear bt.2020": (9, 8, linear(RGB) @ TO_BT2020.T),
}
TAGGED = {
    "heif": lambda p, t, signal: heif(whole(signal), color_primaries=p, transfer_characteristics=t),
    "avif": lambda p, t, signal: imagecodecs.avif_encode(
        whole(signal, 10), 95, speed=10, bitspersample=10, pixelformat="yuv444", primaries=p, transfer=t
    ),
    "png": lambda p, t, signal: with_png_chunk(imagecodecs.png_encode(whole(signal)), b"cICP", bytes([p, t, 0, 1])),
    "jxl": lambda p, t, signal: jpeg_xl(whole(signal), min(p, 11), t),
    "lossy jxl": lambda p, t, signal: jpeg_xl(whole(signal), min(p, 11), t, lossless=False),
}


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("format", TAGGED)
def test_hdr_and_wide_gamut_read_as_the_srgb_picture(format, space):
    assert difference(bytes(TAGGED[format](*SPACES[space])), RGB) < (0.5 if format in ("png", "jxl") else 3)


def test_hdr_highlights_keep_their_steps_and_shadows_their_tone():
    light = np.repeat([0.18, 1, 2, 4], 400)[None, :, None] * np.ones((800, 1, 3))
    steps = pixels(TAGGED["png"](9, 16, pq(light)))[64, 16::32, 1]
    assert steps[0] == 118 and steps[-1] == 255 and (np.diff(steps) > 8).all()


def test_an_hdr_heif_is_turned_once():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    stored = whole(np.rot90(SPACES["pq"][2]))
    assert difference(heif(stored, color_primaries=9, transfer_characteristics=16, exif=exif.tobytes()), RGB) < 3


def deep_jxl(signal, bits):
    return imagecodecs.jpegxl_encode(whole(signal, bits), bitspersample=bits, effort=1)


def test_a_lossless_deep_jpeg_xl_is_not_dithered():
    assert difference(bytes(deep_jxl(RGB, 10)), RGB) == 0


def bit_fields(signal):
    red, green, blue = np.moveaxis(whole(signal, 10).astype("<u4")[::-1], 2, 0)
    header = struct.pack("<8xIIiiHHI20x3I", 66, 40, *PICTURE.size, 1, 32, 3, 0x3FF, 0x3FF << 10, 0x3FF << 20)
    return b"BM" + header + (red | green << 10 | blue << 20).tobytes()


def linear_grey_profile():
    with closing(libjxl.Decoder(jpeg_xl(whole(GREY), transfer=8))) as decoder:
        decoder.read_until(libjxl.BASIC_INFO)
        decoder.read_until(libjxl.COLOR_ENCODING)
        return decoder.output_profile()


def planar(samples, **options):
    return tiff(np.moveaxis(samples, 2, 0), planarconfig="separate", **options)


ADOBE = imagecodecs.cms_profile("adobergb")
IN_ADOBE = (linear(RGB) @ TO_ADOBE.T) ** (1 / 2.2)
RGBA, GREY_ALPHA = np.dstack([RGB, ALPHA]), np.dstack([GREY, ALPHA])
INKS = np.dstack([1 - RGB, 0 * GREY])
LONG_TEXT = b"Comment\0\0" + zlib.compress(b"x" * 3_000_000)
STORED = {
    "jxl 10-bit": (lambda: deep_jxl(RGB, 10), RGB),
    "jxl 12-bit grey": (lambda: deep_jxl(GREY, 12), GREY),
    "jxl 10-bit alpha": (lambda: deep_jxl(RGBA, 10), RGBA),
    "jxl grey alpha": (lambda: deep_jxl(GREY_ALPHA, 16), GREY_ALPHA),
    "jxl float": (lambda: imagecodecs.jpegxl_encode(RGB.astype("f4"), effort=1), RGB),
    "jxl linear float": (lambda: imagecodecs.jpegxl_encode(linear(RGB).astype("f4"), effort=1), RGB),
    "jxl icc": (lambda: jpeg_xl(whole(IN_ADOBE), profile=ADOBE), RGB),
    "jxl lossy icc": (lambda: jpeg_xl(whole(IN_ADOBE), profile=ADOBE, lossless=False), RGB),
    "jxl grey icc": (lambda: jpeg_xl(whole(linear(GREY)), profile=linear_grey_profile()), GREY),
    "jxl lossy grey": (lambda: jpeg_xl(whole(GREY), lossless=False), GREY),
    "jxl turned": (lambda: jpeg_xl(whole(np.rot90(RGB)), orientation=6), RGB),
    "jxl animated": (lambda: imagecodecs.jpegxl_encode(whole(np.stack([RGB, 1 - RGB]), 8), effort=1), RGB),
    "tiff half": (lambda: tiff(RGB.astype("f2"), photometric="rgb"), RGB),
    "tiff double": (lambda: tiff(GREY), GREY),
    "tiff float to 255": (lambda: tiff(255 * RGB.astype("f4"), photometric="rgb"), RGB),
    "tiff float past white": (lambda: tiff(np.where(GREY > 0.99, 9, GREY).astype("f4")), GREY),
    "tiff float alpha": (lambda: tiff(RGBA.astype("f4"), photometric="rgb", extrasamples=[2]), RGBA),
    "tiff float premultiplied": (
        lambda: tiff(np.dstack([RGB * ALPHA[..., None], ALPHA]).astype("f4"), photometric="rgb", extrasamples=[1]),
        RGBA,
    ),
    "tiff float icc": (lambda: tiff(IN_ADOBE.astype("f4"), photometric="rgb", iccprofile=ADOBE), RGB),
    "tiff float turned": (
        lambda: tiff(np.rot90(RGB).astype("f4"), photometric="rgb", extratags=[(274, "H", 1, 6)]),
        RGB,
    ),
    "tiff float cmyk": (lambda: tiff(INKS.astype("f4"), photometric="separated"), RGB),
    "tiff white is zero 8": (lambda: tiff(whole(1 - GREY, 8), photometric="miniswhite"), GREY),
    "tiff white is zero 16": (lambda: tiff(whole(1 - GREY), photometric="miniswhite", byteorder=">"), GREY),
    "tiff white is zero float": (lambda: tiff((1 - GREY).astype("f4"), photometric="miniswhite"), GREY),
    "tiff 12-bit": (lambda: tiff(whole(GREY, 12), bitspersample=12), GREY),
    "tiff 32-bit": (lambda: tiff(whole(RGB, 32), photometric="rgb"), RGB),
    "tiff signed 8": (lambda: tiff((GREY * 255 - 128).round().astype("i1")), GREY),
    "tiff signed 16": (lambda: tiff((RGB * 65535 - 32768).astype("i2"), photometric="rgb"), RGB),
    "tiff signed, positive": (lambda: tiff((GREY * 32767).astype("i2")), GREY),
    "tiff planar 8": (lambda: planar(whole(RGB, 8), photometric="rgb"), RGB),
    "tiff planar 16": (lambda: planar(whole(RGB), photometric="rgb"), RGB),
    "tiff planar alpha": (lambda: planar(whole(RGBA, 8), photometric="rgb", extrasamples=[2]), RGBA),
    "tiff grey alpha 16": (lambda: tiff(whole(GREY_ALPHA), photometric="minisblack", extrasamples=[2]), GREY_ALPHA),
    "tiff of png tiles": (lambda: tiff(whole(RGB, 8), compression="png", tile=(64, 64)), RGB),
    "tiff from a scanner": (lambda: tiff(whole(GREY), extratags=[(271, "s", 0, "Nikon"), (272, "s", 0, "LS")]), GREY),
    "png long text": (lambda: with_png_chunk(encoded(PICTURE, "PNG"), b"zTXt", LONG_TEXT), RGB),
    "png long text last": (lambda: with_png_chunk(encoded(PICTURE, "PNG"), b"zTXt", LONG_TEXT, at_end=True), RGB),
    "bmp bit fields": (lambda: bit_fields(RGB), RGB),
    "j2c": (lambda: encoded(PICTURE, "JPEG2000", no_jp2=True), RGB),
    "j2c 12-bit": (lambda: imagecodecs.jpeg2k_encode(whole(GREY, 12), codecformat="j2k", bitspersample=12), GREY),
    "avifs": (lambda: encoded(PICTURE, "AVIF", quality=95, save_all=True, append_images=[PICTURE.rotate(180)]), RGB),
}


@pytest.mark.parametrize("name", STORED)
def test_each_encoding_reads_as_its_picture_but_only_when_whole(name):
    save, expected = STORED[name]
    data = bytes(save())
    assert difference(data, expected) < (3 if "lossy" in name or name == "avifs" else 1)
    with pytest.raises(PhotoError):
        decode(data[: len(data) // 3], [VIEW])


@needs_data
def test_cmyk_in_jpeg_xl_reads_as_in_tiff():
    profile = Image.open(DATA / "formats/jpeg_ycck_swop.jpg").info["icc_profile"]
    inks = np.dstack([1 - RGB, 1 - ALPHA])
    data = jpeg_xl(whole(1 - inks[..., :3]), profile=profile, black=whole(1 - inks[..., 3:]))
    assert np.abs(pixels(data) - pixels(tiff(whole(inks, 8), photometric="separated", iccprofile=profile))).mean() < 1


MISREAD = DATA / "misread"


@needs_data
@pytest.mark.parametrize(
    "name", ["10_bit.jxl", "hdr_pq.hif", "long_xmp.png", "no_end_marker.jpg", "float.tif", "grey_white_is_zero.tif"]
)
def test_public_files_read_as_their_reference(name):
    reference = MISREAD / ("grey_reference.png" if name.startswith("grey") else "reference.png")
    assert np.abs(pixels((MISREAD / name).read_bytes()) - pixels(reference.read_bytes())).mean() < 2


@needs_data
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("cropped.avif", (385, 330)),
        ("10_bit_alpha.jxl", (924, 1386)),
        ("bit_fields.bmp", (127, 64)),
        ("wide_pixels.kdc", (1301, 976)),
    ],
)
def test_public_files_have_their_size_and_are_not_blank(name, size):
    data = (MISREAD / name).read_bytes()
    facts = decode(data, [VIEW]).facts
    assert (facts.width, facts.height) == size and pixels(data).std() > 30


@needs_data
def test_a_lossy_jpeg_xl_with_a_profile_is_not_left_linear():
    data = (MISREAD / "linear_tone.jxl").read_bytes()
    light = imagecodecs.jpegxl_decode(data) / 255
    assert difference(data, np.dstack([srgb(light[..., :3]), light[..., 3:]])) < 3


def test_an_avif_is_cropped_before_it_is_turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    # A profile's box of the same length is overwritten, so that no offset changes.
    data = encoded(PICTURE, "AVIF", quality=95, exif=exif, icc_profile=bytes(28))
    data = data.replace(
        box(b"colr", b"prof" + bytes(28)), box(b"clap", struct.pack(">8i", 80, 1, 61, 1, 20, 1, -10, 1))
    )
    fourth_property = data.index(b"ipma") + 18
    data = data[:fourth_property] + b"\x84" + data[fourth_property + 1 :]  # a crop must be marked essential
    assert difference(data, np.rot90(RGB[26:87, 80:160], -1)) < 3


TAKEN = datetime(2021, 3, 4, 5, 6, 7)


@pytest.mark.parametrize("compressed", [False, True])
def test_jpeg_xl_gives_its_capture_time_and_is_not_turned_by_exif(compressed):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2021:03:04 05:06:07"
    block = bytes(4) + exif.tobytes()[6:]
    tags = box(b"brob", b"Exif" + imagecodecs.brotli_encode(block)) if compressed else box(b"Exif", block)
    start = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    facts = decode(start + box(b"jxlc", imagecodecs.jpegxl_encode(whole(RGB, 8), effort=1)) + tags, [VIEW]).facts
    assert (facts.taken_at, facts.width) == (TAKEN, PICTURE.width)


@pytest.mark.parametrize("tag", [ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTime])
def test_raw_gives_its_capture_time(tag):
    raw = dng(PICTURE.resize((900, 600)), [(tag, "s", 0, "2021:03:04 05:06:07")])
    assert decode(raw, [VIEW]).facts.taken_at == TAKEN


def test_raw_that_libraw_refuses_is_not_read_from_its_thumbnail():
    raw = dng(PICTURE).replace(struct.pack("<HHII", 256, 4, 1, 1800), struct.pack("<HHII", 256, 4, 1, 2))
    with pytest.raises(PhotoError, match="not supported"):
        decode(raw, [VIEW])


def test_jpeg_xl_is_held_to_the_pixel_limit_from_its_header(monkeypatch):
    monkeypatch.setattr("photoray.archive.decoding.photo.MAX_PIXELS", 1000)
    with pytest.raises(PhotoError, match="larger than the limit"):
        decode(bytes(deep_jxl(RGB, 10)[:100]), [VIEW])


JPEGS = {
    "baseline": encoded(PICTURE),
    "progressive": encoded(PICTURE, progressive=True),
    "restarts": encoded(PICTURE, restart_marker_rows=1),
    "grey": encoded(PICTURE.convert("L")),
    "cmyk": encoded(PICTURE.convert("CMYK")),
}


@pytest.mark.parametrize("name", JPEGS)
def test_a_jpeg_may_lack_its_end_marker_and_nothing_more(name):
    data = JPEGS[name]
    for missing in (1, 2):
        assert (pixels(data[:-missing]) == pixels(data)).all()
    between_scans = [place for place in range(len(data)) if data[place : place + 2] in (b"\xff\xda", b"\xff\xc4")]
    for end in [*between_scans, *range(len(data) - 40, len(data) - 3)]:
        with pytest.raises(PhotoError):
            decode(data[:end], [VIEW])


@pytest.mark.parametrize(
    "data",
    [
        b"8BPS\0\1" + bytes(99),
        b"v/1\x01" + bytes(99),
        tiff(RGB.astype("c8")[..., 0]),
        tiff(whole(RGB), photometric="cielab"),
        encoded(PICTURE, "BMP")[:30] + b"\4" + encoded(PICTURE, "BMP")[31:],
    ],
    ids=["psd", "exr", "complex tiff", "16-bit lab tiff", "jpeg in bmp"],
)
def test_an_unsupported_format_is_not_called_damaged(data):
    with pytest.raises(PhotoError, match=r"^its format is not supported"):
        decode(data, [VIEW])
