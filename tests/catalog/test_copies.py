"""Which of two copies is kept, and what only looks like a copy."""

import io
import shutil

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import photoray
from photoray.catalog.duplicates.closeups import Closeup, Encoding
from photoray.catalog.duplicates.faults import first_fault
from photoray.catalog.duplicates.overlay import overlay
from pictures import DATA, encoded, needs_data, sample


def opened(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def closeup(data):
    image = opened(data)
    return Closeup.of(np.asarray(image), np.array(image.size), Encoding.of(data, has_camera_data=False))


def verdict(one, other):
    """The file that loses, and why. The order in which they are given must not matter."""
    files, outcomes = {closeup(data): data for data in (one, other)}, set()
    for pair in (list(files), list(files)[::-1]):
        laid = overlay(*pair)
        fault = laid and first_fault(*pair, laid)
        outcomes.add(fault and (files[fault.of], fault.text) if laid else "not copies")
    [outcome] = outcomes
    return outcome


def scaled(image, scale, method=Image.Resampling.LANCZOS):
    return image.resize((round(image.width * scale), round(image.height * scale)), method)


def signed(image):
    image = image.copy()
    ImageDraw.Draw(image, "RGBA").text((20, image.height - 50), "© Lumen", (255, 255, 255, 170), font_size=26)
    return image


def captioned(image):
    image = image.copy()
    draw = ImageDraw.Draw(image, "RGBA")
    draw.rectangle((0, image.height - 40, image.width, image.height), (0, 0, 0, 150))
    draw.text((20, image.height - 30), "example.com", "white", font_size=18)
    return image


def on_screen(image):
    screen = Image.new("RGB", (1280, 800), "#282828")
    ImageDraw.Draw(screen).text((20, 10), "File   Edit   View", "white", font_size=18)
    screen.paste(scaled(image, 640 / image.height), (140, 70))
    return screen


def jpeg(image, quality=93):
    return encoded(image, quality=quality)


COPIES = {
    "doubled": (lambda image: jpeg(scaled(image, 2)), "enlarged"),
    "stretched": (lambda image: encoded(scaled(image, 1.3, Image.Resampling.BILINEAR), "PNG"), "enlarged"),
    "pixelated": (lambda image: jpeg(scaled(image, 2, Image.Resampling.NEAREST)), "enlarged"),
    "grey": (lambda image: jpeg(image.convert("L", (0.33, 0.33, 0.33, 0)), 98), "greyscale"),
    "signed": (lambda image: jpeg(signed(image), 98), "watermarked"),
    "captioned": (lambda image: jpeg(captioned(image), 98), "watermarked"),
    "framed": (lambda image: jpeg(ImageOps.expand(image, 45, "white")), "framed or a screenshot"),
    "screenshot": (lambda image: encoded(on_screen(image), "PNG"), "framed or a screenshot"),
    "finer": (lambda image: jpeg(image, 98), "saved again at a higher quality"),
    "slightly finer": (lambda image: jpeg(image, 88), "saved again at a higher quality"),
    "png": (lambda image: encoded(image, "PNG"), "converted to a lossless format"),
    "tiff": (lambda image: encoded(image, "TIFF"), "converted to a lossless format"),
    "webp": (lambda image: encoded(image, "WEBP", quality=95), "converted from JPEG"),
    "coarser": (lambda image: jpeg(image, 70), "more compressed"),
    "smaller": (lambda image: jpeg(scaled(image, 0.8), 100), "smaller"),
    "sharpened": (lambda image: jpeg(scaled(image, 0.5).filter(ImageFilter.UnsharpMask(1, 80, 0))), "smaller"),
    "cropped": (lambda image: jpeg(image.crop((20, 10, image.width - 13, image.height)), 100), "cropped"),
    "blurred": (lambda image: jpeg(image.filter(ImageFilter.GaussianBlur(1.2)), 100), "blurred"),
}


@pytest.mark.parametrize("scene", ["coffee", "chelsea"])
@pytest.mark.parametrize("kind", COPIES)
def test_the_original_beats_its_copy_for_the_right_reason(scene, kind):
    original, (edit, reason) = jpeg(sample(scene), 85), COPIES[kind]
    copy = edit(opened(original))
    loser, why = verdict(original, copy)
    assert (loser is copy, why) == (True, reason)


def test_lettering_across_a_plain_sky_is_not_blamed_on_the_original():
    original = jpeg(sample("rocket"), 85)
    marked = opened(original)
    ImageDraw.Draw(marked).text((10, 10), "www.example.com/studio-lumen", "white", font_size=36)
    copy = jpeg(marked)
    assert verdict(original, copy) == (copy, "watermarked")


def test_a_lossless_original_beats_its_jpeg_and_its_enlargement():
    image = sample("astronaut")
    for copy in (jpeg(image, 95), encoded(scaled(image, 1.5), "PNG")):
        assert verdict(encoded(image, "PNG"), copy)[0] is copy


def test_heic_beats_its_jpeg():
    pillow_heif.register_heif_opener()
    heic = encoded(sample("coffee"), "HEIF", quality=60)
    copy = jpeg(opened(heic), 97)
    assert verdict(heic, copy) == (copy, "converted to JPEG")


def test_one_thing_moved_makes_another_picture_but_exposure_does_not():
    cup, moved = sample("coffee"), sample("coffee").copy()
    moved.paste(cup.crop((320, 220, 420, 330)), (335, 225))
    assert verdict(jpeg(cup), jpeg(cup.crop((60, 40, 600, 400)).point(lambda value: value * 0.7))) != "not copies"
    assert verdict(jpeg(cup), jpeg(moved)) == "not copies"


def invoice(number="10468", total="1,250.00", extra="", paper="white", ink="black"):
    page = Image.new("RGB", (1240, 1754), paper)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(21)
    draw.rectangle((0, 0, 1240, 190), "#24466b")
    draw.text((90, 60), "INVOICE", "white", font_size=72)
    draw.text((90, 260), f"Number {number}\nLumen Supplies, 4 Quay Street\nPayable in 30 days", ink, font)
    for line in range(12):
        draw.text((90, 500 + 60 * line), f"Item {line + 1}: paper, envelopes and delivery          12.50", ink, font)
        draw.line((90, 540 + 60 * line, 1150, 540 + 60 * line), "grey")
    draw.text((850, 1300), f"Total {total}\n{extra}", ink, font)
    return page


@pytest.mark.parametrize("change", [{"number": "10469"}, {"number": "10488"}, {"total": "7,250.00"}, {"extra": "Paid"}])
@pytest.mark.parametrize("scale", [1, 0.65])
def test_invoices_on_one_template_are_not_copies(change, scale):
    assert verdict(jpeg(scaled(invoice(), scale)), jpeg(scaled(invoice(**change), scale))) == "not copies"


def test_dark_screens_with_other_words_are_not_copies():
    one, other = (jpeg(invoice(total=total, paper="#181818", ink="white")) for total in ("1,250.00", "3,871.40"))
    assert verdict(one, other) == "not copies"


def test_an_invoice_beats_its_own_copies():
    original = encoded(invoice(), "PNG")
    for copy in (jpeg(invoice(), 60), jpeg(scaled(invoice(), 0.6), 85)):
        assert verdict(original, copy)[0] is copy


def chart_shot(seed, noise=2.5):
    """From a tripod, so that only the sensor's noise differs."""
    chart, colours = Image.new("RGB", (900, 600), "#303030"), np.random.default_rng(0).integers(30, 230, (4, 6, 3))
    for row, column in np.ndindex(4, 6):
        left, top = 30 + 143 * column, 25 + 142 * row
        chart.paste(tuple(colours[row, column].tolist()), (left, top, left + 125, top + 125))
    pixels = np.asarray(chart.filter(ImageFilter.GaussianBlur(0.8)))
    return Image.fromarray(np.random.default_rng(seed).normal(pixels, noise).clip(0, 255).astype(np.uint8))


def test_two_exposures_of_a_chart_are_not_copies_but_a_copy_of_one_is():
    first = jpeg(chart_shot(1))
    assert verdict(first, jpeg(chart_shot(2))) == "not copies"
    for copy in (jpeg(scaled(opened(first), 0.5)), jpeg(opened(first), 80)):
        assert verdict(first, copy)[0] is copy


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 2), (12, 9), (300, 200)])
def test_blank_and_tiny_pictures_are_no_trouble(size):
    blank, noise = Image.new("RGB", size, "grey"), Image.effect_noise(size, 60)
    assert verdict(jpeg(blank), jpeg(noise)) == "not copies"
    verdict(jpeg(noise), encoded(opened(jpeg(noise)), "PNG"))


@pytest.mark.slow
def test_the_command_keeps_each_original_and_leaves_lookalikes_alone(tmp_path, table):
    (tmp_path / "the original.jpg").write_bytes(original := jpeg(sample("coffee"), 85))
    for number, (edit, _) in enumerate(COPIES.values()):
        (tmp_path / f"{number}.jpg").write_bytes(edit(opened(original)))
    for number in range(3):
        invoice(f"1046{number}").save(tmp_path / f"invoice {number}.png")
    for number, (camera, time) in enumerate([("One", "10:00:00"), ("Two", "10:00:00"), ("One", "10:01:00")]):
        exif = Image.Exif()
        exif[ExifTags.Base.Model] = camera
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2026:05:01 {time}"
        chart_shot(0, noise=0).save(tmp_path / f"chart {number}.jpg", exif=exif)
    photoray.score(tmp_path, table)
    [group] = photoray.duplicates(table)
    assert (group.keep, len(group.others)) == (str(tmp_path / "the original.jpg"), len(COPIES))
    assert all(reason in group.reason for _, reason in COPIES.values())


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ["phone/pug.heic", "camera/apple_iphone_4s.jpg"])
def test_a_phones_photo_beats_larger_files_that_keep_its_metadata(tmp_path, table, name):
    pillow_heif.register_heif_opener()
    original = shutil.copy(DATA / name, tmp_path)
    image = Image.open(original)
    metadata = {"exif": image.getexif(), "icc_profile": image.info.get("icc_profile")}
    image.save(tmp_path / "a.jpg", quality=99, **metadata)
    scaled(image, 1.2).save(tmp_path / "b.jpg", quality=92, **metadata)
    photoray.score(tmp_path, table)
    assert [(group.keep, len(group.others)) for group in photoray.duplicates(table)] == [(original, 2)]
