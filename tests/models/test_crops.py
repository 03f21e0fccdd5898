import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from photoray.errors import UsageError
from photoray.models.crops import best_crop, parse_aspect


def spot(x, y):
    places = (np.arange(32) + 0.5) / 32
    return np.exp(-((places - x) ** 2 + (places[:, None] - y) ** 2) / 0.006)


def found(name, *box):
    return {"name": name, "confidence": 0.9, "box": list(box)}


@pytest.mark.parametrize("text", ["4:5", " 4 : 5 ", "4x5", "4X5", "8×10", "4/5", "0.8", ".8", "4 by 5", "1:1.25"])
def test_an_aspect_ratio_has_many_spellings(text):
    assert parse_aspect(text) == pytest.approx(0.8)


@pytest.mark.parametrize("text", ["", "wide", "0:5", "4:0", "-4:5", "4:5:6", "nan", "inf", "1000:1", "4,5", "9" * 400])
def test_what_is_no_aspect_ratio_is_refused(text):
    with pytest.raises(UsageError, match="such as 4:5"):
        parse_aspect(text)


@given(st.integers(1, 9000), st.integers(1, 9000), st.floats(0.01, 100), st.floats(0, 1), st.floats(0, 1))
def test_a_crop_is_the_largest_of_its_shape_inside_the_photo(width, height, aspect, x, y):
    crop = best_crop(spot(x, y), (width, height), aspect)
    left, top, right, bottom = crop.box
    assert 0 <= left < right <= width and 0 <= top < bottom <= height and 0 <= crop.gaze_kept <= 1
    assert right - left == width or bottom - top == height
    assert abs(right - left - aspect * (bottom - top)) <= max(1, aspect)


def test_a_crop_centres_on_where_people_look_along_either_side():
    left, _, right, _ = best_crop(spot(0.7, 0.2), (1200, 600), 1 / 2).box
    _, top, _, bottom = best_crop(spot(0.7, 0.2), (600, 1200), 2).box
    half_a_cell = 1200 / 32 / 2
    assert (left + right) / 2 == pytest.approx(840, abs=half_a_cell) and (top + bottom) / 2 == pytest.approx(
        240, abs=half_a_cell
    )


def test_a_blank_gaze_map_gives_the_centre_crop():
    assert best_crop(np.zeros((32, 32)), (800, 600), 1).box == (100, 0, 700, 600)


@given(st.floats(0, 700), st.floats(150, 398))
def test_the_main_object_stays_whole_when_it_fits(left, length):
    dog = found("dog", left, 0, left + length, 400)
    gaze = spot((left + 60) / 1200, 0.5) + 0.8 * spot(0.98 if left < 300 else 0.02, 0.5)
    crop = best_crop(gaze, (1200, 400), 1, [dog])
    assert (crop.subject, crop.cuts_subject) == ("dog", False)
    assert crop.box[0] <= left and left + length <= crop.box[2]


def test_a_person_too_tall_for_the_crop_keeps_their_head():
    crop = best_crop(spot(0.5, 0.15), (600, 1200), 16 / 9, [found("person", 150, 80, 450, 1150)])
    assert crop.cuts_subject and crop.box[1] <= 80 and crop.gaze_kept > 0.95
