import json
import shutil
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pytest
from PIL import ImageEnhance, ImageFilter

import photoray
from photoray.catalog.annotations import Correction, correct
from photoray.catalog.explaining.advice import flaws_in
from photoray.catalog.table.table import Table
from photoray.errors import PhotorayError, UsageError
from photoray.models.detail.flaws import COLUMN, FLAWS, MEASUREMENTS, RULES
from photoray.serve.settings import Tokens
from pictures import contrary_head, encoded, fill, jpeg, sample
from programs import photoray as command
from programs import rows
from servers import FULL, SCORING, bearer, plain_client, refusal

NEW = jpeg(40)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("explained")
    folder = fill(root / "photos", 5)
    sample("astronaut").save(folder / "sound.jpg", quality=95)
    sample("astronaut").filter(ImageFilter.GaussianBlur(3)).save(folder / "soft.jpg", quality=95)
    ImageEnhance.Brightness(sample("astronaut")).enhance(0.12).save(folder / "dark.jpg", quality=95)
    (folder / "broken.jpg").write_bytes(b"no photo")
    photoray.score(folder, root / "table.lance")
    return root


@pytest.fixture
def copy(root, tmp_path):
    return shutil.copytree(root / "table.lance", tmp_path / "table.lance")


def explained(root, name, **options):
    return photoray.explain(root / "photos" / name, root / "table.lance", **options)


def test_ranks_are_the_places_in_the_listing(root):
    for name in ("aesthetic", "quality"):
        listed = photoray.Finder(root / "table.lance").top(100, by=name).to_pylist()
        scores = [photoray.explain(row["uri"], root / "table.lance").scores[name] for row in listed]
        assert [(one.value, one.rank, one.of) for one in scores] == [
            (row[name], place, 8) for place, row in enumerate(listed, 1)
        ]


def test_flaws_come_with_their_measurement_and_advice(root):
    assert explained(root, "sound.jpg").flaws == []
    for name in ("soft", "dark"):
        flaws = explained(root, f"{name}.jpg").flaws
        assert [flaw.name for flaw in flaws] == rows(root / "table.lance")[f"{name}.jpg"]["flaws"]
        (flaw,) = (flaw for flaw in flaws if flaw.name == name)
        assert flaw.description and flaw.advice and f"{flaw.threshold:g}" in flaw.evidence


def test_every_flaw_has_words():
    measurements = [rule.threshold * (0.5 if rule.is_floor else 2) for rule in RULES]
    flaws = flaws_in({"flaws": list(FLAWS), COLUMN: np.resize(measurements, len(MEASUREMENTS))})
    assert [flaw.measurement for flaw in flaws] == pytest.approx(measurements, rel=0.01)
    assert len({flaw.description for flaw in flaws}) == len({flaw.advice for flaw in flaws}) == len(FLAWS)


def test_stored_values_are_used_and_a_rating_stays_apart(root, copy):
    uri = str(root / "photos/001.jpg")
    Table(str(copy)).update(pa.table({"uri": [uri], "aesthetic": [9.99]}))
    correct(Table(str(copy)), [Correction(uri, "aesthetic", 2)])
    explanation = photoray.explain(uri, copy)
    appeal = explanation.scores["aesthetic"]
    assert explanation.stored and (appeal.value, appeal.rank, appeal.rating) == (9.99, 1, 2)


def test_a_row_from_before_flaws_keeps_its_scores_and_has_its_flaws_measured(root, copy):
    uri = str(root / "photos/soft.jpg")
    Table(str(copy)).update(pa.table({"uri": [uri], "quality": [9.99]}))
    Table(str(copy)).drop_columns(["flaws", "sharpness", "noise", COLUMN])
    explanation = photoray.explain(uri, copy)
    assert explanation.scores["quality"].value == 9.99 and explanation.flaws == explained(root, "soft.jpg").flaws


def test_a_new_photo_is_scored_by_the_tables_model_and_ranked_but_not_added(copy, tmp_path, scorer):
    photoray.relabel(copy, model=contrary_head(tmp_path / "contrary"))
    version = Table(str(copy)).latest().version
    explanation = photoray.explain(NEW, copy)
    appeal, others = explanation.scores["aesthetic"], [row["aesthetic"] or 0 for row in rows(copy).values()]
    assert appeal.spread is None and appeal.value != scorer.score(NEW)[0].aesthetic
    assert (appeal.rank, appeal.of) == (1 + sum(other > appeal.value for other in others), 9)
    assert not explanation.stored and Table(str(copy)).latest().version == version


def test_it_needs_no_table(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    alone, stored = photoray.explain(root / "photos/soft.jpg", aspects="4:5"), explained(root, "soft.jpg")
    assert alone.scores["quality"].rank is None and alone.scores["quality"].value == stored.scores["quality"].value
    assert alone.flaws == stored.flaws and alone.crops == {"4:5": stored.crops["4:5"]}


def test_what_cannot_be_explained_says_why(root, tmp_path):
    for name, reason in (("broken.jpg", "not an image"), ("absent.jpg", "no such file")):
        with pytest.raises(PhotorayError, match=reason):
            explained(root, name)
    with pytest.raises(UsageError, match="no aspect ratio"):
        explained(root, "001.jpg", aspects=["tall"])
    with pytest.raises(PhotorayError, match="no table"):
        photoray.explain(NEW, tmp_path / "absent.lance")


@pytest.mark.slow
def test_crops_keep_the_detected_subject_whole_also_in_a_new_photo(labelled):
    folder, table = labelled
    coffee = rows(table)["coffee.png"]
    for photo in (folder / "coffee.png", encoded(sample("coffee"), quality=97)):
        square, sliver = photoray.explain(photo, table, aspects=["1:1", "1:4"]).crops.values()
        assert (square.subject, square.cuts_subject, sliver.cuts_subject) == (coffee["main_object"], False, True)
        assert square.box[0] <= coffee["main_box"][0] and coffee["main_box"][2] <= square.box[2]


@pytest.mark.slow
def test_the_command_prints_the_same(root):
    arguments = "explain", root / "photos/soft.jpg", "--aspect", "4:5", "--aspect", "2"
    expected = explained(root, "soft.jpg", aspects=["4:5", "2"])
    printed = command(*arguments, "--table", root / "table.lance", "--json").stdout
    assert json.loads(printed) == json.loads(json.dumps(asdict(expected)))
    text = command(*arguments, "--table", root / "table.lance").stdout
    assert f"no. {expected.scores['quality'].rank} of 8" in text and expected.flaws[0].advice in text
    assert ", ".join(map(str, expected.crops["4:5"].box)) in text


def test_the_api_gives_the_same_and_keeps_the_archive_from_the_scoring_token(root, scorer):
    client = plain_client(scorer, finder=photoray.Finder(root / "table.lance"), tokens=Tokens(FULL, SCORING))
    client.headers.update(bearer(FULL))
    path = root / "photos/soft.jpg"
    expected = json.loads(json.dumps(asdict(explained(root, "soft.jpg", aspects="4:5"))))
    by_row = client.get("/v1/explain", params={"uri": str(path), "aspect": "4:5"}).json()
    assert {name: by_row[name] for name in expected} == expected
    assert client.post("/v1/explain?aspect=4:5", content=path.read_bytes()).json() == by_row | {"uri": None}
    new = client.post("/v1/explain", content=NEW).json()
    assert not new["stored"] and new["scores"]["quality"]["of"] == 9 and len(new["crops"]) == 5

    outside = client.post("/v1/explain?aspect=4:5", content=path.read_bytes(), headers=bearer(SCORING)).json()
    assert outside["flaws"] == expected["flaws"] and not outside["stored"] and not outside["scores"]["quality"]["of"]
    refusal(client.get("/v1/explain", params={"uri": str(path)}, headers=bearer(SCORING)), 403)
    refusal(client.get("/v1/explain?uri=/absent.jpg"), 404)
    assert "could not be scored" in refusal(client.get("/v1/explain", params={"uri": f"{root}/photos/broken.jpg"}), 422)
    assert "aspect ratio" in refusal(client.post("/v1/explain?aspect=0", content=NEW), 422)
