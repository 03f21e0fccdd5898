import numpy as np
import pytest
import torch

from photoray.catalog.asking.measured import understanding_for
from photoray.models.hub import QUESTION_READER
from photoray.models.labels.object_light import measure_object_light, object_light
from photoray.models.questions.classifier import examples
from photoray.models.questions.inputs import Tokeniser
from photoray.models.questions.sentences import sentence_encoder
from photoray.models.questions.topics import topics
from photoray.models.questions.understanding import Declined, Understanding
from photoray.stages import presets
from photoray.stages.config import Config

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def understand():
    return understanding_for(presets.asking(Config()))


def test_the_sentence_encoder_agrees_with_transformers():
    from photoray.models.questions.network import Reader

    text = "is the kitten underexposed"
    expected = Reader(QUESTION_READER)(torch.tensor(np.trim_zeros(Tokeniser(QUESTION_READER)([text])[0]))[None])[0]
    assert sentence_encoder()(text) == pytest.approx(torch.nn.functional.normalize(expected.mean(0), dim=0), abs=1e-4)


def test_every_topic_has_examples():
    assert set(examples().values()) == {*topics().measured, *topics().declined}


@pytest.mark.parametrize(
    ("question", "topic", "yes_if", "no_if"),
    [
        ("Is it sharp?", "sharpness", "sharp", "shaken"),
        ("Is it blurry?", "sharpness", "soft", "sharp"),
        ("Is it badly focused?", "sharpness", "soft", "sharp"),
        ("Can you tell me if it is free of blur?", "sharpness", "sharp", "soft"),
        ("Is there any blur or shake?", "sharpness", "soft", "sharp"),
        ("Is the noise acceptable?", "noise", "sound", "noisy"),
        ("Is it too noisy to be usable?", "noise", "noisy", "sound"),
        ("Is it badly overexposed?", "exposure", "blown", "dark"),
        ("Is it well exposed?", "exposure", "sound", "dark"),
        ("Is it sharp and well exposed?", "flaws", "noisy", "dark"),
        ("too dark?", "exposure", "dark", "blown"),
        ("Is it bright enough?", "exposure", "sound", "dark"),
        ("Is it in colour?", "tone", "warm", "monochrome"),
        ("Is it black and white?", "tone", "monochrome", "cold"),
        ("Is it a good portrait?", "aesthetic", "high", "low"),
        ("Is it watermark-free?", "text", "false", "true"),
        ("Are there more than two people?", "count", "3", "2"),
        ("Is the cat backlit?", "object_light", "backlight", "even"),
        ("Can I crop it square without cutting the dog?", "crop", "fits", "cuts"),
    ],
)
def test_a_yes_or_no_question_has_its_polarity(understand, question, topic, yes_if, no_if):
    understood = understand(question)
    assert (understood.topic, understood.claim.holds([yes_if]), understood.claim.holds([no_if])) == (topic, True, False)


@pytest.mark.parametrize(
    "question", ["Is it warm or cold?", "Is it sharp or blurry?", "Can you describe the light?", "Why is it blurry?"]
)
def test_a_choice_or_a_request_gets_no_yes_or_no(understand, question):
    assert not understand(question).is_yes_or_no


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Is the horizon level in this one?", "level"),
        ("How shallow is the depth of field?", "Depth of field"),
        ("Is the white balance right?", "White balance"),
        ("How is the walrus lit?", "does not know"),
        ("What colour is the dog's collar?", "not"),
        ("Is there a cat on the sofa?", "not"),
        ("How many people are wearing hats?", "not"),
        ("Who won the 1966 World Cup?", "not"),
        ("Is there a door?", "not"),
        ("???", "not"),
    ],
)
def test_what_is_not_measured_is_declined(understand, question, reason):
    with pytest.raises(Declined, match=reason):
        understand(question)


def test_a_users_vocabulary_is_asked_about_by_its_name_or_its_classes():
    understand = Understanding({"time_of_year": ["winter", "summer"], "tone": ["warm", "cold"]}, ["dog"])
    assert understand("What time of year is it?").topic == "time_of_year"
    asked = understand("Was this taken in winter?")
    assert asked.topic == "time_of_year" and asked.claim.holds(["winter"]) and not asked.claim.holds(["summer"])
    assert not understand("Is it summer or winter?").is_yes_or_no
    with pytest.raises(Declined):
        understand("Do hedgehogs sleep in winter?")


@pytest.mark.parametrize(
    ("left", "right", "around", "against_light", "expected"),
    [
        (0.1, 0.1, 0.9, 0.9, "backlight"),
        (0.1, 0.1, 0.9, 0.1, "shadow"),
        (0.8, 0.8, 0.05, 0.1, "bright"),
        (0.7, 0.2, 0.4, 0.1, "side"),
        (0.45, 0.45, 0.05, 0.1, "even"),
    ],
)
def test_an_objects_light_is_measured_in_its_own_box(left, right, around, against_light, expected):
    grid = np.full((32, 32), around)
    grid[8:24, 4:10], grid[8:24, 10:16] = left, right
    odds = object_light(measure_object_light(grid, np.array([4, 8, 16, 24]) / 32), against_light)
    assert odds.classes[odds.decide()[0][0]] == expected
