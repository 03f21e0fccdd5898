"""Ratings and corrections through changes to a photo's file."""

import io

import pyarrow as pa
import pytest
from PIL import Image, ImageOps

import photoray
from photoray.catalog.annotations import Correction, correct, own_ratings, rate
from photoray.catalog.annotations.recognition import unlikeness
from photoray.catalog.maintenance import rollback
from photoray.catalog.table.table import Table
from pictures import encoded, jpeg, sample, with_comment
from programs import rows


@pytest.fixture
def rated(photos, table):
    """Each photo has its number plus one as its rating, and a correction."""
    photoray.score(photos, table)
    changes = [
        Correction(f"{photos}/{number:03}.jpg", column, value)
        for number in range(4)
        for column, value in (("aesthetic", number + 1), ("mood", "magic"))
    ]
    correct(Table(str(table)), changes)
    return Table(str(table))


def ratings(table):
    present = {name: row for name, row in rows(table.uri).items() if row["status"] == "ok"}
    assert all((row["mood_corrected_at"] is None) == (row["aesthetic_rating"] is None) for row in present.values())
    return {name: row["aesthetic_rating"] for name, row in present.items()}


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize("precision", ["auto", pytest.param("full", marks=pytest.mark.slow)])
def test_they_survive_whatever_leaves_the_picture_alone(rated, photos, precision):
    (photos / "000.jpg").write_bytes(with_comment(jpeg(0)))
    (photos / "001.jpg").unlink()
    (photos / "renamed.jpg").write_bytes(with_comment(jpeg(1)))
    (photos / "002.jpg").unlink()
    (photos / "002.png").write_bytes(encoded(opened(jpeg(2)), "PNG"))
    (photos / "003.jpg").write_bytes(jpeg(3)[:500])  # caught while it was being rewritten
    photoray.score(photos, rated.uri, precision=precision)
    (photos / "003.jpg").write_bytes(with_comment(jpeg(3)))
    photoray.score(photos, rated.uri, precision=precision)
    assert ratings(rated) == {"000.jpg": 1, "renamed.jpg": 2, "002.png": 3, "003.jpg": 4}
    assert own_ratings(rated)[rows(rated.uri)["000.jpg"]["content_hash"]] == 1


def test_they_never_pass_to_another_picture_of_the_same_name_and_size(rated, photos):
    first, cat, cup, rocket = (opened(jpeg(number)) for number in range(4))
    others = [
        sample("rocket").resize(first.size),
        ImageOps.mirror(cat),
        cup.convert("L"),
        ImageOps.crop(rocket, rocket.height // 8).resize(rocket.size),
    ]
    for number, other in enumerate(others):
        (photos / f"{number:03}.jpg").write_bytes(encoded(other, quality=90))
    photoray.score(photos, rated.uri)
    assert set(ratings(rated).values()) == {None}


def test_a_lookalike_beside_the_rated_photo_gets_nothing(rated, photos):
    (photos / "next-frame.jpg").write_bytes(encoded(opened(jpeg(1)), quality=97))
    photoray.score(photos, rated.uri)
    assert (ratings(rated)["001.jpg"], ratings(rated)["next-frame.jpg"]) == (2, None)


def test_what_is_said_after_an_edit_holds_before_it_too(photos, table):
    photoray.score(photos, table)
    scored, cat = Table(str(table)), photos / "001.jpg"
    cat.write_bytes(with_comment(jpeg(1)))
    photoray.score(photos, table)
    rate(scored, str(cat), 6)
    rollback(scored)
    assert rows(table)[cat.name]["aesthetic_rating"] == 6
    rate(scored, str(cat), 7)
    cat.write_bytes(with_comment(jpeg(1), b"another keyword"))
    photoray.score(photos, table)
    assert rows(table)[cat.name]["aesthetic_rating"] == 7
    correct(scored, [Correction(str(cat), "aesthetic", "model")])
    assert own_ratings(scored) == {}


@pytest.mark.parametrize(
    ("height", "distance", "is_same"), [(3000, 0.12, True), (3000, 0.17, False), (400, 0.1, True), (400, 0.12, False)]
)
def test_a_large_photo_may_differ_as_much_as_format_1_decoded_it_differently(height, distance, is_same):
    def row(embedding):
        vectors = pa.array([embedding], pa.list_(pa.float32(), 2))
        encoding = {"runtime": ["int8"], "fingerprint_encoder": ["same"]}
        return pa.table({"width": [4000], "height": [height], "embedding": vectors} | encoding)

    assert (unlikeness(row([1, distance]), row([1, 0]))[0] <= 1) == is_same
