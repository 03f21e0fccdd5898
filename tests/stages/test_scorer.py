import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from photoray import PhotorayError, Scorer
from photoray.models.damage import FAULTS, damage
from pictures import SCENES, jpeg, sample


def scores(result):
    return result.aesthetic, result.aesthetic_sd, result.quality, result.subject, result.embedding.tobytes()


def test_paths_bytes_and_images_give_the_same_result(scorer, photos):
    path = photos / "001.jpg"
    results = scorer.score([path, str(path), jpeg(1), Image.open(io.BytesIO(jpeg(1)))])
    assert len(set(map(scores, results))) == 1
    assert [result.uri for result in results] == [str(path), str(path), None, None]
    first = results[0]
    assert (first.saliency.shape, first.saliency.max(), first["status"]) == ((32, 32), 1, "ok")
    assert np.linalg.norm(first.embedding) == pytest.approx(1, abs=5e-3)


@pytest.mark.slow
def test_a_result_does_not_depend_on_its_batch_or_thread(scorer):
    together = scorer.score([jpeg(number) for number in range(35)])
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda number: scorer.score(jpeg(number))[0], (0, 17, 34)))
    assert list(map(scores, alone)) == list(map(scores, together[::17]))


def test_a_bad_photo_gets_an_error_in_its_place(scorer, tmp_path):
    results = scorer.score(iter([b"junk", jpeg(0), tmp_path / "gone.jpg", b""]))
    assert [result.status for result in results] == ["error", "ok", "error", "error"]
    assert (results[0].aesthetic, results[2].error) == (None, "there is no such file")


def test_wrong_arguments_are_named(scorer, tmp_path):
    with pytest.raises(PhotorayError, match="not int"):
        scorer.score([1])
    with pytest.raises(PhotorayError, match="auto, full"):
        Scorer(precision="int8")
    with pytest.raises(PhotorayError, match="is not a model"):
        Scorer(model=tmp_path)


def test_subjects_are_recognised_and_plain_photos_have_no_technique(scorer):
    cat, coffee, astronaut, stars = scorer.score(map(sample, ("chelsea", "coffee", "astronaut", "hubble_deep_field")))
    assert (cat.subject, coffee.subject, stars.genre) == ("animal", "food and drink", "astrophotography")
    assert (coffee.technique, astronaut.technique, astronaut.technique_confidence) == (None, None, None)


def test_gaze_falls_on_the_face(scorer):
    (result,) = scorer.score(sample("astronaut"))
    row, column = np.unravel_index(result.saliency.argmax(), (32, 32))
    assert 4 <= row <= 11 and 11 <= column <= 17


@pytest.mark.parametrize("fault", FAULTS)
def test_a_photo_beats_its_damaged_copy_on_both_scores(scorer, fault):
    originals = [sample(name) for name in SCENES[:5]]
    copies = [damage(image, fault, 0.7, np.random.default_rng(0)) for image in originals]
    for original, copy in zip(scorer.score(originals), scorer.score(copies), strict=True):
        assert original.aesthetic > copy.aesthetic and original.quality > copy.quality


def test_blank_frames_score_below_real_photos(scorer):
    real = scorer.score(map(sample, SCENES))
    for blank in scorer.score(Image.new("RGB", (640, 480), colour) for colour in ("black", "white", "teal", "orange")):
        assert blank.aesthetic < min(photo.aesthetic for photo in real)
        assert blank.quality < min(photo.quality for photo in real)
