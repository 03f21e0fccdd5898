import shutil
from datetime import timedelta

import numpy as np
import pytest

import photoray
from photoray.catalog.table.history import compact
from photoray.catalog.table.table import Table
from photoray.errors import NotInTableError
from photoray.models.encoder.checkpoint import NEAR_REPEAT
from pictures import SCENES, fill, picture
from programs import rows


@pytest.fixture(scope="module")
def finder(archive):
    return photoray.Finder(archive[1])


def names(photos):
    return [uri.rpartition("/")[2] for uri in photos["uri"].to_pylist()]


def scenes(photos):
    return [SCENES[int(name[:3]) % len(SCENES)] for name in names(photos)]


@pytest.mark.parametrize("text", ["a cat", "eine Katze", "猫", "un gato"])
def test_search_understands_several_languages(finder, text):
    found = finder.search(text, 5)
    assert scenes(found) == ["chelsea"] * 5
    assert found["similarity"].to_pylist() == sorted(found["similarity"].to_pylist(), reverse=True)


def test_a_condition_narrows_the_search_before_the_best_are_taken(finder, archive):
    narrow = {name for name, row in rows(archive[1]).items() if row["width"] < 160}
    assert set(names(finder.search("a cat", 100, "width < 160"))) == narrow != set()


def test_similar_gives_the_exact_cosines_and_leaves_the_photo_itself_out(archive):
    stored = rows(archive[1])
    own = np.array(stored.pop("002.jpg")["embedding"], float)
    cosines = {name: own @ row["embedding"] for name, row in stored.items()}
    found = photoray.similar(archive[0] / "002.jpg", archive[1], count=4)
    assert names(found) == sorted(cosines, key=cosines.get, reverse=True)[:4]
    assert found["similarity"].to_pylist() == pytest.approx([cosines[name] for name in names(found)], abs=2e-3)


@pytest.mark.slow
def test_similar_takes_a_photo_that_is_not_in_the_table(archive):
    assert names(photoray.similar(picture(3), archive[1], count=1)) == ["003.jpg"]
    with pytest.raises(photoray.PhotorayError, match="not an image"):
        photoray.similar(b"junk", archive[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda finder: finder.search(" ?! "), "what to search for"),
        (lambda finder: finder.search("cat " * 1000), "at most 1,000"),
        (lambda finder: finder.search("cat", where="beauty > 1"), "beauty"),
        (lambda finder: finder.search("cat", 0), "Ask for 1 to"),
        (lambda finder: finder.similar(np.full(768, np.nan)), "finite"),
        (lambda finder: finder.similar("/nowhere.jpg"), "not in the table"),
        (lambda finder: finder.top(per="width"), "folder"),
    ],
)
def test_mistakes_are_explained(finder, call, message):
    with pytest.raises(photoray.PhotorayError, match=message):
        call(finder)


def test_a_varied_best_of_skips_exactly_the_near_repeats(finder, archive):
    stored, expected = rows(archive[1]), []
    for name in names(finder.top(120)):
        if all(np.dot(stored[name]["embedding"], stored[other]["embedding"]) < NEAR_REPEAT for other in expected):
            expected.append(name)
    assert names(finder.top(6, diverse=True)) == expected[:6] != names(finder.top(6))
    assert names(finder.top(120, diverse=True)) == expected
    assert names(finder.top(3, diverse=True, skip=3)) == expected[3:6]


def test_the_best_of_each_label(finder):
    ranked = [row for row in finder.top(120).to_pylist() if row["subject"]]
    subjects = sorted({row["subject"] for row in ranked})
    expected = [row for subject in subjects for row in [row for row in ranked if row["subject"] == subject][:2]]
    assert finder.top(2, per="subject").to_pylist() == expected
    assert len(subjects) > 1 and not len(finder.top(per="subject", where="width < 0"))


@pytest.mark.slow
def test_a_finder_follows_the_table_through_commits_and_pruning(photos, table):
    photoray.score(photos, table)
    finder = photoray.Finder(table)
    assert len(finder.top()) == 4
    shutil.move(fill(photos.parent / "new", 1, start=9), photos)
    (photos / "001.jpg").unlink()
    (photos / "junk.jpg").write_text("junk")
    photoray.score(photos, table)
    compact(Table(str(table)), grace=timedelta(0))
    for where in (None, "true OR true"):
        assert names(finder.search("a cat", 1, where)) == ["009.jpg"]
        assert len(finder.search("a cat", 10, where)) == len(finder.top(where=where)) == 4
    assert finder.top(1, per="folder")["folder"].to_pylist() == [str(photos), f"{photos}/new"]
    assert finder.lookup(f"{photos}/001.jpg")["status"][0].as_py() == "missing"
    with pytest.raises(photoray.PhotorayError, match="could not be scored"):
        finder.similar(f"{photos}/junk.jpg")
    with pytest.raises(NotInTableError):
        finder.lookup(f"{photos}/never.jpg")


@pytest.mark.slow
def test_a_version_that_is_pruned_during_a_question_is_no_error(photos, table):
    photoray.score(photos, table)
    versions = []

    def question(snapshot):
        versions.append(snapshot.dataset.version)
        if len(versions) == 1:
            Table(str(table)).upsert(snapshot.dataset.to_table())
            compact(Table(str(table)), grace=timedelta(0))
        return snapshot.column("uri")

    assert len(photoray.Finder(table).read(question)) == 4
    assert len(versions) == 2


@pytest.mark.slow
def test_a_table_that_is_made_again_is_not_mistaken_for_the_old_one(photos, table):
    photoray.score(photos / "000.jpg", table)
    finder = photoray.Finder(table)
    assert names(finder.top()) == ["000.jpg"]
    shutil.rmtree(table)
    photoray.score(photos / "00[12].jpg", table)
    assert sorted(names(finder.top())) == ["001.jpg", "002.jpg"]
