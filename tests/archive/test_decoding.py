import csv
import struct
import zlib
from datetime import datetime

import imagecodecs
import numpy as np
import pytest
from containers import dng
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from photoray.archive.decoding.decode import decode
from photoray.archive.decoding.photo import View
from photoray.archive.decoding.pool import DecoderPool
from photoray.errors import PhotoError
from pictures import DATA, encoded, needs_data, sample

VIEW = View(256)
FORMATS = list(csv.DictReader((DATA / "formats/MANIFEST.csv").read_text().splitlines())) if DATA.is_dir() else []


def pixels(data, view=VIEW):
    return np.frombuffer(decode(data, [view]).pixels[view], np.uint8).reshape(view.side, view.side, 3).astype(int)


def shared(name):
    return (DATA / "formats" / name).read_bytes()


@pytest.fixture(scope="module")
def pool():
    decoders = DecoderPool(1)
    yield decoders
    decoders.close()


@needs_data
@pytest.mark.parametrize("entry", FORMATS, ids=lambda entry: entry["file"])
def test_every_ordinary_format_reads_at_its_upright_size(entry, pool):
    photo = pool.decode(shared(entry["file"]), [VIEW, View(256, exact=True)])
    assert (photo.facts.width, photo.facts.height) == (int(entry["upright_width"]), int(entry["upright_height"]))
    quick, exact = (np.frombuffer(values, np.uint8).astype(int) for values in photo.pixels.values())
    assert np.abs(quick - exact).mean() < 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_comes_out_upright(format, orientation):
    upright, exif = sample("chelsea").reduce(3), Image.Exif()
    exif[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    turned = upright.copy()
    turned.info["exif"] = exif.tobytes()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(ImageOps.exif_transpose(turned), format, exif=exif)
    facts = decode(data, [VIEW]).facts
    assert (facts.width, facts.height) == upright.size
    assert np.abs(pixels(data) - pixels(upright)).mean() < 5


@needs_data
def test_a_colour_profile_is_applied():
    red, green, blue = pixels(shared("jpeg_icc_colorspin.jpg"))[30:50, 122:134].mean((0, 1))
    assert red > max(green, blue) + 60


def test_a_camera_in_adobe_rgb_mode_is_converted_without_a_profile():
    image, exif = Image.new("RGB", (64, 64), (60, 160, 80)), Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.IFD.Interop] = {ExifTags.Interop.InteropIndex: "R03"}
    with_profile = pixels(encoded(image, icc_profile=imagecodecs.cms_profile("adobergb")))
    assert with_profile[0, 0, 0] < 30
    assert (pixels(encoded(image, exif=exif)) == with_profile).all()


@pytest.mark.parametrize(
    "save",
    [
        lambda grey: encoded(Image.fromarray(grey.astype(np.uint16) * 257), "PNG"),
        lambda grey: encoded(Image.fromarray(grey.astype(np.float32) / 255), "TIFF"),
        lambda grey: encoded(Image.fromarray(grey).convert("CMYK"), "JPEG", quality=98),
        lambda grey: encoded(Image.fromarray(grey).convert("P"), "GIF"),
        lambda grey: imagecodecs.jpegxl_encode(grey.astype(np.uint16) * 257),
    ],
    ids=["16-bit", "float", "cmyk", "palette", "jxl"],
)
def test_other_depths_and_modes_keep_their_tones(save):
    assert np.abs(pixels(save(np.asarray(sample("camera").convert("L")))) - pixels(sample("camera"))).mean() < 1.5


def test_transparency_becomes_white():
    assert (pixels(encoded(Image.new("RGBA", (9, 9), (200, 0, 0, 0)), "PNG")) == 255).all()


def test_exif_basics_are_kept():
    exif, tag = Image.Exif(), ExifTags.Base
    exif.update({tag.Make: "NIKON CORPORATION", tag.Model: "NIKON D3100"})
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {tag.DateTimeOriginal: "2020:02:03 04:05:06", tag.SubsecTimeOriginal: "07", tag.OffsetTimeOriginal: "+02:00"}
    )
    facts = decode(encoded(sample("coffee"), exif=exif), [VIEW]).facts
    assert (facts.taken_at, facts.taken_offset) == (datetime(2020, 2, 3, 4, 5, 6, 70000), "+02:00")
    assert facts.camera == "NIKON D3100"


WHOLE = {
    name: encoded(sample("coffee").reduce(3), name)
    for name in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "JPEG2000")
}
WHOLE["progressive"] = encoded(sample("coffee"), progressive=True)
WHOLE["jxl"] = bytes(imagecodecs.jpegxl_encode(np.asarray(sample("coffee").reduce(3))))


@pytest.mark.parametrize("format", WHOLE)
@given(share=st.floats(0, 0.97))
def test_a_truncated_file_is_never_taken_for_whole(format, share):
    with pytest.raises(PhotoError):
        decode(WHOLE[format][: int(len(WHOLE[format]) * share)], [VIEW])


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(50_000)], ids=["end marker added", "padded with zeros"])
def test_a_truncated_jpeg_is_caught_whatever_follows_it(ending):
    with pytest.raises(PhotoError, match="truncated"):
        decode(WHOLE["JPEG"][: len(WHOLE["JPEG"]) // 2] + ending, [VIEW])


def test_a_whole_jpeg_may_be_grey_or_have_a_video_appended():
    assert (pixels(encoded(Image.new("RGB", (99, 99), (128, 128, 128)))) == 128).all()
    assert (pixels(WHOLE["JPEG"] + b"ftypmp42" * 999) == pixels(WHOLE["JPEG"])).all()


def test_a_200_megapixel_panorama_decodes(pool):
    panorama = encoded(sample("camera").convert("L").resize((40_000, 5_000), Image.Resampling.NEAREST))
    assert pool.decode(panorama, [VIEW]).facts.width == 40_000


def test_a_file_past_the_pixel_limit_is_refused_from_its_header(pool):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    bomb = WHOLE["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + WHOLE["PNG"][33:]
    with pytest.raises(PhotoError, match="limit of 300 megapixels"):
        pool.decode(bomb, [VIEW])


def test_raw_is_read_from_its_preview_but_only_when_whole():
    raw = dng(sample("coffee").resize((900, 600)))
    assert decode(raw, [VIEW]).facts.width == 1800
    assert np.abs(pixels(raw) - pixels(sample("coffee"))).mean() < 4
    with pytest.raises(PhotoError, match="truncated"):
        decode(raw[: len(raw) // 2], [VIEW])
