import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import photoray
from browsers import program
from photoray.catalog.annotations import rate
from photoray.catalog.export.xmp import CURRENT, WRITTEN, write_sidecars
from photoray.catalog.table.table import Table
from pictures import encoded, jpeg, picture
from programs import rows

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
