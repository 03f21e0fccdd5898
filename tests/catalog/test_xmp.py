import functools
import json
import subprocess
from collections import Counter
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from containers import box, dng, heif
from PIL import Image

import photoray
from browsers import program
from photoray.archive.decoding.stored_file import StoredFile
from photoray.archive.decoding.tagging import is_rated_or_tagged
from photoray.archive.storage import store_for
from photoray.catalog.annotations import rate
from photoray.catalog.export.xmp import CURRENT, WRITTEN, write_sidecars
from photoray.catalog.table.table import Table
from pictures import encoded, jpeg, picture
from programs import rows

XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
THEIRS = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description xmp:Rating="2"/></x:xmpmeta>'


def sidecars_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix.lower() == ".xmp"}


@pytest.mark.slow
def test_sidecars_carry_keywords_and_stars_that_exiftool_reads(photos, table, tmp_path):
    (photos / "001.jpg").rename(photos / "001.NEF")
    (tmp_path / "labels.yaml").write_text("pet: {classes: {'Tom & <Jerry>/co': a cat}, threshold: 0.01}")
    photoray.score(photos, table, vocabulary=tmp_path / "labels.yaml")
    scored = Table(str(table))
    assert Counter(write_sidecars(scored, dry_run=True)) == {WRITTEN: 4} and not sidecars_in(photos)
    list(write_sidecars(scored))
    assert sorted(sidecars_in(photos)) == ["000.jpg.xmp", "001.NEF.xmp", "001.xmp", "002.jpg.xmp", "003.jpg.xmp"]
    assert not any(b"Rating" in data for data in sidecars_in(photos).values())

    rate(scored, f"{photos}/001.NEF", 5)
    assert Counter(write_sidecars(scored, stars=True)) == {WRITTEN: 4}
    assert Counter(write_sidecars(scored, stars=True)) == Counter(write_sidecars(scored)) == {CURRENT: 4}
    report = subprocess.check_output([program("exiftool"), "-json", "-validate", "-XMP:all", "-ext", "xmp", photos])
    read = {Path(tags["SourceFile"]).name: tags for tags in json.loads(report)}
    assert {tags["Validate"] for tags in read.values()} == {"OK"}
    assert {"animal", "Tom & <Jerry> co"} <= set(read["001.xmp"]["Subject"])
    assert "photoray|subject|animal" in read["001.xmp"]["HierarchicalSubject"]
    assert read["001.xmp"]["Rating"] == 3
    ranked = sorted(set(rows(table)) - {"001.NEF"}, key=lambda name: rows(table)[name]["aesthetic"])
    stars = [read[f"{name}.xmp"]["Rating"] for name in ranked]
    assert stars == sorted(stars) and stars[0] < stars[-1]


def test_a_persons_own_metadata_is_neither_replaced_nor_hidden(photos, table):
    (photos / "rated.jpg").write_bytes(encoded(picture(9), xmp=THEIRS))
    (photos / "gone.jpg").write_bytes(jpeg(10))
    photoray.score(photos, table)
    (photos / "gone.jpg").unlink()
    (photos / "000.jpg.xmp").write_bytes(THEIRS)
    (photos / "001.XMP").write_bytes(b"")
    list(write_sidecars(Table(str(table))))
    edited = photos / "002.jpg.xmp"
    edited.write_bytes(edited.read_bytes().replace(b"<rdf:Bag>", b"<rdf:Bag><rdf:li>mine</rdf:li>"))
    before = sidecars_in(photos)
    assert sorted(Counter(write_sidecars(Table(str(table)), stars=True)).values()) == [1, 1, 1, 3]
    after = sidecars_in(photos)
    assert after.pop("003.jpg.xmp") != before.pop("003.jpg.xmp")
    assert after == before and sorted(after) == ["000.jpg.xmp", "001.XMP", "002.jpg.xmp"]


def exiftool(path, *arguments):
    subprocess.run([program("exiftool"), "-q", "-m", "-overwrite_original", "-P", *arguments, path], check=True)


def test_our_sidecar_goes_when_the_person_rates_or_tags_the_photo(photos, table):
    (photos / "001.jpg").rename(photos / "001.NEF")
    photoray.score(photos, table)
    list(write_sidecars(Table(str(table)), stars=True))
    exiftool(photos / "000.jpg", "-XMP:Rating=1")
    (photos / "001.xmp").write_bytes(THEIRS)
    exiftool(photos / "002.jpg", "-IPTC:Keywords=mine")
    before = sidecars_in(photos)
    foreseen = Counter(write_sidecars(Table(str(table)), dry_run=True))
    assert sidecars_in(photos) == before
    assert Counter(write_sidecars(Table(str(table)))) == foreseen and sorted(foreseen.values()) == [1, 3]
    assert sidecars_in(photos) == {"001.xmp": THEIRS, "003.jpg.xmp": before["003.jpg.xmp"]}


@functools.cache
def untagged(extension):
    image = picture(2)
    if extension == "heic":
        return heif(np.asarray(image))
    if extension == "jxl":
        return imagecodecs.jpegxl_encode(np.asarray(image), usecontainer=True, effort=1)
    if extension == "dng":
        return dng(image)
    return encoded(image, Image.registered_extensions()[f".{extension}"])


def is_tagged(path):
    return is_rated_or_tagged(StoredFile(store_for(str(path)).stat(str(path))))


EVERYWHERE = ["-XMP:Rating=-1", "-XMP:Subject=mine", "-EXIF:Rating=4", "-EXIF:XPKeywords=mine"]
TAGS = dict.fromkeys(("webp", "heic", "avif", "jxl"), EVERYWHERE)
TAGS |= {extension: [*EVERYWHERE, "-IPTC:Keywords=mine"] for extension in ("png", "tif", "dng", "jp2")}
TAGS |= {"jpg": [*TAGS["png"], "-XMP:HierarchicalSubject=a|b", "-XMP:RatingPercent=75"], "gif": EVERYWHERE[:2]}


@pytest.mark.parametrize("extension", TAGS)
def test_ratings_and_keywords_are_seen_wherever_exiftool_puts_them(tmp_path, extension):
    path = tmp_path / f"photo.{extension}"
    path.write_bytes(untagged(extension))
    assert not is_tagged(path)
    exiftool(path, "-XMP:Rating=0", "-EXIF:Rating=0", "-XMP:Title=subject", "-IPTC:City=Oslo")
    neutral = path.read_bytes()
    assert not is_tagged(path)
    for tag in TAGS[extension]:
        path.write_bytes(neutral)
        exiftool(path, tag)
        assert is_tagged(path), tag
        for end in range(0, len(neutral), 1 + len(neutral) // 50):
            assert not is_rated_or_tagged(neutral[:end])


@pytest.mark.parametrize(
    "save",
    [
        lambda noise: encoded(noise, "WEBP", lossless=True, method=0, xmp=THEIRS),
        lambda noise: encoded(noise, "TIFF", compression="tiff_lzw", tiffinfo={700: THEIRS}),
        lambda noise: box(b"ftyp", b"crx ") + box(b"mdat", noise.tobytes()) + box(b"uuid", XMP_UUID + THEIRS),
        lambda noise: b"FUJIFILMCCD-RAW ".ljust(84) + (88).to_bytes(4) + encoded(noise, quality=100, xmp=THEIRS),
    ],
    ids=["webp", "tiff", "cr3", "raf"],
)
def test_xmp_is_found_without_reading_the_pixels(tmp_path, monkeypatch, save):
    path, lengths = tmp_path / "photo", []
    path.write_bytes(save(Image.fromarray(np.random.default_rng(0).integers(0, 256, (800, 800, 3), np.uint8))))
    read = store_for(str(path)).read
    monkeypatch.setattr(store_for(str(path)), "read", lambda *span: lengths.append(span[2]) or read(*span))
    assert is_tagged(path) and sum(lengths) < path.stat().st_size / 5


def test_an_empty_list_of_keywords_is_none():
    for subject in (b"<dc:subject><rdf:Bag/></dc:subject>", b"<dc:subject>\n<rdf:Bag> </rdf:Bag>\n</dc:subject>"):
        assert not is_rated_or_tagged(encoded(picture(1), xmp=subject + b"<dc:creator><rdf:Seq><rdf:li>Me"))
