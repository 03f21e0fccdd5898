import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from photoray.models.labels.odds import Odds
from photoray.models.questions.wording import wording
from photoray.pipelines.questions.adjusting import Sieve, adjust_confidence
from photoray.pipelines.questions.comments import Pair, choose_phrase, relevance_threshold, why_dropped
from photoray.pipelines.questions.files import QUESTION
from photoray.pipelines.questions.from_labels import question_row


def questions(*specs):
    """Each is a count, a split, a topic, and confidences with the right label first."""
    rows = [
        question_row({"image_id": 0, "split": split}, topic, odds, next(iter(odds)), random.Random(0), object="cat")
        | {"object": 0 if topic.startswith("object") else None}
        for count, split, topic, odds in specs
        for _ in range(count)
    ]
    return pa.Table.from_pylist([row | {"image_id": at} for at, row in enumerate(rows)], QUESTION)


def test_aoc_brings_levels_into_range_and_leaves_the_rest():
    own = np.array([0.99, 0.995, 0.8, 0.25, 0.28, 0.5, 0.6])
    probabilities = np.eye(4)[[0, 0, 0, 1, 1, 2, 2]] * own[:, None]
    sure, shy, fine = adjust_confidence(
        Odds(("sure", "shy", "fine"), probabilities, np.array([0.5, 0.2, 0.4]))
    ).values()
    assert (sure.level_after, shy.level_after) == (0.65, 0.45) and sure.threshold_after > 0.8
    assert (fine.shift, fine.level_after, fine.threshold_after) == (0, 0.55, 0.4)


def test_aoda_drops_controversial_and_obvious_questions_but_no_test_question():
    clear, rare, torn = {"landscape": 0.9, "wildlife": 0.1}, {"wildlife": 0.9}, {"landscape": 0.55, "wildlife": 0.45}
    sieve = Sieve(
        questions(
            *(
                (n, split, "genre", odds)
                for n, odds in ((9, clear), (3, rare), (2, torn))
                for split in ("train", "test")
            )
        )
    )
    sieve.adjust_distribution()
    assert Counter(sieve.reasons) == {"": 14 + 6, "controversial": 2, "too obvious": 6}


def test_objects_and_whole_pictures_end_equal():
    rows = questions(
        (7, "train", "tone", {"warm": 1}),
        (3, "train", "object_colour", {"red": 1}),
        (5, "train", "quality", {"low": 1}),
    )
    sieve = Sieve(rows)
    sieve.balance()
    assert Counter(rows.filter(sieve.reasons == "")["topic"].to_pylist()) == {
        "tone": 3,
        "object_colour": 3,
        "quality": 5,
    }


def test_the_gate_drops_a_topic_that_the_photo_does_not_tell():
    rows = questions(
        *(
            (30, s, topic, {label: 1})
            for s in ("train", "validation")
            for topic in ("genre", "mood")
            for label in "abcd"
        )
    )
    embeddings = np.random.default_rng(0).normal(size=(len(rows), 4))
    embeddings[rows["topic"].to_numpy() == "genre"] = np.eye(4)[np.tile(np.arange(4).repeat(30), 2)]
    sieve = Sieve(rows)
    assert sieve.gate(embeddings)["genre"] == 1
    assert set(rows.filter(sieve.reasons == "")["topic"].to_pylist()) == {"genre"}


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("What colour is the hot dog?", ["hot dog"]),
        ("How are the two small puppies lit? Or the dogs?", ["dog"]),
        ("What's the woman's colour?", ["person"]),
        ("What colour is the orange cat?", ["cat"]),
        ("Is it orange, or is the orange tone a cast?", []),
        ("What is the mood of this?", []),
    ],
)
def test_the_object_that_a_question_names(question, named):
    assert wording().named_objects(question, ["dog", "hot dog", "person", "orange", "cat"]) == named


def test_wordings_kept_for_testing_are_never_trained_on():
    topics = [*wording().topics.values(), wording().off_topic]
    assert not {text for topic in topics for text in topic.unseen} & {
        text for topic in topics for text in topic.questions
    }


def test_comment_pairs_are_filtered_and_people_have_the_last_word():
    assert (
        choose_phrase("Wow. I think the soft window light is what makes this old chair work")[1] == "soft window light"
    )
    pair = Pair("a.jpg", "", "What makes it work?", "soft light", relevance=0.2)
    assert why_dropped(pair, 0.3) == "not about aesthetics" and why_dropped(pair, 0.1) is None
    assert why_dropped(Pair("a.jpg", "", "Is it soft?", "soft light", 1), 0) == "not an open question"
    assert why_dropped(Pair("a.jpg", "", "Is it soft?", "soft light", 0, approved=True), 1) is None
    assert relevance_threshold([Pair("", "", "", "", value, True) for value in np.linspace(0, 1, 11)]) == pytest.approx(
        0.1
    )
