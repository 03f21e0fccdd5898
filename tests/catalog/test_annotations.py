import csv
import shutil

import numpy as np
import pytest

import photoray
from photoray import PhotorayError
from photoray.catalog import maintenance
from photoray.catalog.annotations import Correction, correct, own_ratings, rate
from photoray.catalog.annotations.agreement import _best_threshold
from photoray.catalog.export.files import export
from photoray.catalog.table.table import Table
from photoray.pipelines.relabel.review import review
from photoray.training.heads.taste import ratings_in
from programs import photoray as command
from programs import results, rows


@pytest.fixture
def scored(photos, table):
    photoray.score(photos, table)
    return Table(str(table))


def sheet(tmp_path, text):
    (tmp_path / "fixes.csv").write_text(text)
    return str(tmp_path / "fixes.csv")


def test_a_correction_wins_and_survives_relabeling_rollback_and_a_move(scored, photos, table, other_head):
    cat, before = str(photos / "001.jpg"), rows(table)["001.jpg"]
    correct(scored, [Correction(cat, "subject", "Still-Life")])
    rate(scored, cat, 9.5)

    def holds(name="001.jpg"):
        """Returns the model's own values."""
        row = rows(table)[name]
        assert (row["subject"], row["subject_confidence"], row["aesthetic_rating"]) == ("still life", 1, 9.5)
        where = "subject = 'still life' AND subject_corrected_at IS NOT NULL AND aesthetic_rating > 9"
        assert photoray.Finder(scored).top(1, where=where)["uri"][0].as_py().endswith(name)
        by_model = row["subject_predicted"], row["subject_predicted_confidence"], row["aesthetic"]
        return dict(zip(original, by_model, strict=True))

    original = {name: before[name] for name in ("subject", "subject_confidence", "aesthetic")}
    assert holds() == original
    photoray.relabel(table, model=other_head)
    assert holds()["aesthetic"] == pytest.approx(11 - before["aesthetic"], abs=0.01)
    maintenance.rollback(scored)
    assert holds() == original
    shutil.move(cat, photos / "moved.jpg")
    photoray.score(photos, table)
    assert holds("moved.jpg") == original and len(ratings_in(scored, "aesthetics")) == 1

    correct(scored, [Correction(str(photos / "moved.jpg"), column, "model") for column in ("subject", "aesthetic")])
    after = rows(table)["moved.jpg"]
    assert {name: after[name] for name in original} == original
    assert (after["aesthetic_rating"], after["subject_predicted"], after["subject_corrected_at"]) == (None,) * 3


@pytest.mark.slow
def test_a_new_vocabulary_changes_the_prediction_under_a_correction(scored, photos, table, tmp_path):
    cat, vocabulary = str(photos / "001.jpg"), tmp_path / "pets.yaml"
    vocabulary.write_text("pet: {classes: {cat: a cat, fish: a fish}, threshold: 0.01}")
    photoray.relabel(table, vocabulary=vocabulary)
    correct(scored, [Correction(cat, "pet", "fish")])
    vocabulary.write_text("pet: {classes: {kitten: a cat, fish: a fish}, threshold: 0.01}")
    photoray.relabel(table, vocabulary=vocabulary)
    assert (rows(table)["001.jpg"]["pet"], rows(table)["001.jpg"]["pet_predicted"]) == ("fish", "kitten")
    assert "pet_predicted" not in photoray.Finder(scored).read(lambda snapshot: snapshot.labels)
    photoray.relabel(table, vocabulary="shipped")
    assert not [name for name in rows(table)["001.jpg"] if "pet" in name]
    photoray.relabel(table, vocabulary=vocabulary)
    assert rows(table)["001.jpg"]["pet"] == "fish"


def test_a_correction_follows_the_bytes_and_is_erased_with_the_last_copy(scored, photos, table):
    rate(scored, str(photos / "001.jpg"), 9.5)
    cat = (photos / "001.jpg").read_bytes()
    shutil.copy(photos / "002.jpg", photos / "001.jpg")
    photoray.score(photos, table)
    assert rows(table)["001.jpg"]["aesthetic_rating"] is None
    (photos / "back.jpg").write_bytes(cat)
    photoray.score(photos, table)
    assert rows(table)["back.jpg"]["aesthetic_rating"] == 9.5
    maintenance.forget(scored, [str(photos / "back.jpg")])
    assert own_ratings(scored) == {}


@pytest.mark.parametrize(
    "text",
    [
        "file,column,value\n001.jpg,subject,floral\n002.jpg,mood,none\n",
        "My fixes\n\nFile;Subject;Mood;Notes\n001.JPG; Floral ;;x\n;;;\n002;;None;\n",
    ],
)
def test_sheets_in_either_layout(scored, table, tmp_path, text):
    reviewed = review(scored, sheet(tmp_path, text))
    assert (rows(table)["001.jpg"]["subject"], rows(table)["002.jpg"]["mood"]) == ("floral", None)
    assert reviewed.recorded == 2 and (
        reviewed.agreement["subject"].reviewed,
        reviewed.agreement["subject"].agreed,
    ) == (1, 0)


def test_a_faulty_sheet_records_nothing(scored, table, tmp_path):
    before = results(table)
    faults = {
        "line 3: 'dog' is no class": "002.jpg,subject,dog",
        "no such photo": "lost.jpg,subject,animal",
        "two values": "001.jpg,subject,animal",
        "'width' cannot be corrected": "002.jpg,width,3",
        "from 1 to 10": "002.jpg,aesthetic,11",
    }
    for message, line in faults.items():
        with pytest.raises(PhotorayError, match=message):
            review(scored, sheet(tmp_path, f"file,column,value\n001.jpg,subject,floral\n{line}\n"))
    assert results(table) == before


def test_of_an_export_only_the_edited_cells_count(scored, table, tmp_path):
    export(scored, str(out := tmp_path / "all.csv"))
    lines = list(csv.DictReader(out.open()))
    lines = [line | {"rating": ""} for line in sorted(lines, key=lambda line: line["uri"])]
    lines[0] |= {"genre": "underwater", "rating": "2"}
    lines[1] |= {"subject": "", "aesthetic": "1"}
    lines[2] |= {"quality_rating": "7"}
    with out.open("w") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(lines)
    run = command("correct", out, "--table", table)
    assert "Recorded 3 corrections." in run.stdout and "1 cleared" in run.stderr and "1 scores" in run.stderr
    assert (rows(table)["000.jpg"]["aesthetic_rating"], rows(table)["002.jpg"]["quality_rating"]) == (2, 7)


def test_an_older_export_undoes_no_correction_made_since(scored, photos, table, tmp_path):
    cat = str(photos / "001.jpg")
    export(scored, by_model := str(tmp_path / "by-model.csv"))
    correct(scored, [Correction(cat, "subject", "floral")])
    export(scored, corrected := str(tmp_path / "corrected.csv"))
    correct(scored, [Correction(cat, "subject", "portrait"), Correction(cat, "aesthetic", 1)])
    assert review(scored, by_model).recorded == 0
    with pytest.raises(PhotorayError, match="has been changed since"):
        review(scored, corrected)
    assert (rows(table)["001.jpg"]["subject"], rows(table)["001.jpg"]["aesthetic_rating"]) == ("portrait", 1)


def test_an_older_export_undoes_no_rating_given_since(scored, photos, tmp_path):
    rate(scored, str(photos / "001.jpg"), 3)
    export(scored, out := str(tmp_path / "rated.csv"))
    assert review(scored, out).recorded == 0
    rate(scored, str(photos / "001.jpg"), 8)
    with pytest.raises(PhotorayError, match="has been changed since"):
        review(scored, out)


def test_every_wrong_line_is_named(scored, tmp_path):
    with pytest.raises(PhotorayError, match=r"(?s)line 2: 'dog'.*line 4: 'lost.jpg'"):
        review(scored, sheet(tmp_path, "file,subject\n001.jpg,dog\n002.jpg,floral\nlost.jpg,floral\n"))


def test_thresholds_move_only_on_both_kinds_of_evidence():
    confidences = np.linspace(0.56, 0.99, 20)
    assert confidences[7] < _best_threshold(confidences, np.arange(20) >= 8, 0.55) < confidences[8]
    assert _best_threshold(confidences, np.zeros(20, bool), 0.55) == 0.55


def test_calibration_relabels_the_photos_that_nobody_reviewed(archive, table, tmp_path):
    shutil.copytree(archive[1], table)
    animals = sorted(
        (row["subject_confidence"], name) for name, row in rows(table).items() if row["subject"] == "animal"
    )
    verdicts = [f"{name},none" for _, name in animals[1:6]] + [f"{name},animal" for _, name in animals[-5:]]
    reviewed = review(Table(str(table)), sheet(tmp_path, "\n".join(["file,subject", *verdicts])))
    before, after = reviewed.thresholds["subject"]["animal"]
    assert before < animals[5][0] < after and rows(table)[animals[0][1]]["subject"] is None
