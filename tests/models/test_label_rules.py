import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from photoray.models.labels import colour, composition, frame, light, objects
from photoray.models.labels.odds import first_that_holds
from photoray.models.model import shipped
from pictures import sample


def decided(odds):
    return [(*odds.classes, None)[index] for index in odds.decide()[0]]


def grey(image):
    return np.asarray(image.convert("L").resize((64, 64)), np.float32)[None]


def spot(x, y):
    places = (np.arange(32) + 0.5) / 32
    return np.exp(-((places - x) ** 2 + (places[:, None] - y) ** 2) / 0.006)


def arranged(subject, layout=(), **measured):
    """The composition of photos that are otherwise unremarkable."""
    nothing = np.zeros(len(subject["subject_x"]))
    measured = dict.fromkeys(("symmetry", "group_size", "empty_share"), nothing) | subject | measured
    beliefs = {label.name: nothing + (label.name in layout) for label in shipped("layout").card.classes}
    return decided(composition.composition(measured, beliefs))


def placed(x, y):
    _, box = objects.main_subject([], spot(x, y), (600, 400))
    return composition.measure_subject(box[None], spot(x, y)[None])


def lit(scenes, against_light, source=()):
    beliefs = {label.name: np.full(len(scenes), label.name in source) for label in shipped("light_source").card.classes}
    return decided(light.light(scenes, against_light, beliefs))


def found(name, *box, confidence=0.9):
    return {"name": name, "confidence": confidence, "box": list(box)}


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=5))
def test_rules_share_out_one_unit_of_probability(margins):
    odds = first_that_holds({str(index): np.array([margin]) for index, margin in enumerate(margins)})
    assert odds.probabilities.min() >= 0 and odds.probabilities.sum() == pytest.approx(1)


def test_a_mirrored_photo_is_symmetric_and_a_horizon_or_a_blank_is_not():
    cat = grey(sample("chelsea"))
    mirrored = np.concatenate([cat[..., :32], cat[..., 31::-1]], axis=2)
    horizon = np.broadcast_to(np.where(np.arange(64) < 21, 220, 40)[None, :, None], cat.shape).astype(np.float32)
    symmetry = composition.measure_symmetry(np.vstack([mirrored, mirrored.transpose(0, 2, 1), cat, horizon, 0 * cat]))
    nowhere = composition.measure_subject(np.tile([0, 0, 0.1, 0.1], (5, 1)), np.ones((5, 32, 32)))
    assert arranged(nowhere, symmetry=symmetry) == ["symmetry", "symmetry", None, None, None]


@pytest.mark.parametrize(
    ("x", "y", "label"), [(0.5, 0.5, "centred"), (1 / 3, 0.6, "thirds"), (0.92, 0.1, "off-centre"), (0.5, 0.92, None)]
)
def test_the_salient_region_is_placed_when_nothing_is_detected(x, y, label):
    assert objects.main_subject([], spot(x, y), (600, 400))[0] is None and arranged(placed(x, y)) == [label]


def test_a_clear_subject_has_a_place_wherever_it_stands_across_the_frame():
    assert None not in [label for x in np.linspace(0.1, 0.9, 81) for label in arranged(placed(x, 0.5))]


def test_a_clear_subject_outranks_a_horizon_but_not_leading_lines():
    assert arranged(placed(1 / 3, 0.6), layout=["horizon"]) == ["thirds"]
    assert arranged(placed(1 / 3, 0.6) | {"subject_attention": np.array([0.48])}, layout=["horizon"]) == ["horizon"]
    assert arranged(placed(0.5, 0.5), layout=["leading lines"]) == ["leading lines"]


def test_a_group_shares_the_gaze_and_bystanders_are_none():
    people = [found("person", x - 70, 100, x + 70, 300) for x in (120, 300, 480)]
    on_all, on_one = (spot(0.2, 0.5) + weight * (spot(0.5, 0.5) + spot(0.8, 0.5)) for weight in (1, 0.15))
    sizes = [composition.measure_group(people, gaze, (600, 400)) for gaze in (on_all, on_one)]
    assert sizes == [3, 0] and arranged(placed(0.5, 0.5), group_size=np.array([3])) == ["group"]


def test_negative_space_needs_something_in_it():
    bird = np.full((32, 32), 0.7)
    bird[8:11, 20:24] = 0.1
    cat = np.asarray(sample("chelsea").convert("L").resize((32, 32))) / 255
    with_bird, blank, busy = composition.measure_empty_share(np.stack([bird, 0 * bird + 0.7, cat]))
    assert with_bird > 0.9 and blank == 0 and busy < 0.1


def test_the_main_object_draws_most_gaze_and_is_not_the_table_under_it():
    things = [found("table", 0, 0, 600, 400), found("cake", 120, 120, 280, 280), found("fork", 500, 20, 590, 60)]
    things.append(found("doubt", 150, 150, 250, 250, confidence=0.55))
    assert objects.main_subject(things, spot(1 / 3, 0.5), (600, 400))[0]["name"] == "cake"


def test_a_foreground_needs_bands_that_differ_whichever_way_depth_counts():
    ramp = np.broadcast_to(np.linspace(0, 9, 48)[:, None], (48, 48))
    gaps = composition.measure_depth_gap(np.stack([ramp, -ramp, ramp.T, 0 * ramp]))
    nowhere = composition.measure_subject(np.tile([0, 0, 0.1, 0.1], (4, 1)), np.ones((4, 32, 32)))
    assert arranged(nowhere, depth_gap=gaps) == ["foreground", "foreground", None, None]


@pytest.mark.parametrize("name", colour.COLOURS)
def test_an_object_is_named_for_its_own_colour_and_not_its_surroundings(name):
    paint = {"black": "#111", "grey": "gray", "brown": "saddlebrown", "pink": "hotpink", "orange": "darkorange"}
    photo = Image.new("RGB", (100, 100), "teal")
    photo.paste(paint.get(name, name), (20, 20, 80, 80))
    assert colour.main_colour(photo, (10, 10, 90, 90))[0] == name


def test_tones():
    pixels = np.array([[[200, 120, 60]], [[60, 120, 200]], [[90, 90, 90]], [[90, 130, 100]]], np.float32)
    assert decided(colour.tone(**colour.measure_tone(pixels))) == ["warm", "cold", "monochrome", "neutral"]


def test_a_night_scene_is_not_backlit_even_with_a_lamp_in_it():
    night, silhouette = np.repeat([0.05, 0.9], [990, 34]), np.repeat([0.05, 0.8], [624, 400])
    scenes = np.stack([night, silhouette, silhouette, np.linspace(0.1, 0.9, 1024), np.full(1024, 0.9)])
    against_light = np.array([0.9, 0.9, 0, 0, 0])
    assert lit(scenes, against_light) == ["low key", "backlight", "split", "broad", "high key"]
    for source in ("golden hour", "sunlight", "overcast", "indoor"):  # these divide only what would be broad
        assert lit(scenes, against_light, [source]) == ["low key", "backlight", "split", source, "high key"]


def test_a_border_has_straight_edges_and_a_plain_backdrop_has_none():
    def border(image):
        return frame.measure_border(np.asarray(image.resize((256, 256))))

    cat, backdrop = sample("chelsea"), Image.new("RGB", (600, 400), "white")
    backdrop.paste(cat.resize((200, 150)), (200, 120))
    assert border(ImageOps.expand(cat, 15, "white")) > 0.02 and border(ImageOps.expand(cat, (0, 40), "black")) > 0.08
    assert border(cat) == border(backdrop) == border(Image.new("RGB", (9, 9))) == 0
