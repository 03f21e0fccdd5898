import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from photoray.errors import PhotorayError
from photoray.models import heads
from photoray.models.model import CARD_FILE, read_model, shipped
from photoray.models.ridge import fit_ridge, make_basis
from photoray.models.vocabulary import SHIPPED_VOCABULARY, parse_vocabulary, recipe_of


@given(st.floats(-1e3, 1e3), st.floats(0.01, 10))
def test_scores_stay_in_range_and_in_order(score, step):
    low, high = heads.bounded(np.array([score, score + step]))
    assert 1 < low < high < 10


@given(st.integers(0, 999), st.integers(1, 70))
def test_a_rows_results_do_not_depend_on_its_batch(seed, count):
    values = np.random.default_rng(seed).normal(size=(4, count, 768))
    values[0] /= np.linalg.norm(values[0], axis=1, keepdims=True)
    batch = dict(zip(shipped("quality").card.inputs, values.astype(np.float16).astype(np.float32), strict=True))
    alone = {name: vectors[-1:].copy() for name, vectors in batch.items()}
    assert heads.linear(shipped("quality"), "mean", batch)[-1] == heads.linear(shipped("quality"), "mean", alone)[0]
    together, apart = (
        np.array(heads.classify(shipped("mood"), vectors["embedding"]).decide()) for vectors in (batch, alone)
    )
    assert (together[:, -1] == apart[:, 0]).all()


@pytest.mark.parametrize("count", [30, 5000], ids=["few rows", "many rows"])
def test_ridge_matches_scikit_learn(count):
    random = np.random.default_rng(0)
    vectors = random.normal(3, 2, (count, 40)).astype(np.float32)
    targets, rows = vectors @ random.normal(size=40) + random.normal(size=count), np.arange(count)
    basis = make_basis(vectors, rows, [1, 0.5], random.normal(size=(1, 40)))
    ridge = fit_ridge(vectors, rows, targets, basis)
    weights, bias = ridge.linear()
    expected = Ridge(ridge.strength).fit(basis.of(vectors).astype(float), targets).predict(basis.of(vectors))
    np.testing.assert_allclose(vectors @ weights + bias, expected, atol=0.02)


def test_the_shipped_labels_were_built_from_the_shipped_vocabulary():
    for column, labels in parse_vocabulary("shipped", SHIPPED_VOCABULARY.read_text()).items():
        assert shipped(column).card.provenance == recipe_of(labels)


def test_vocabularies_keep_names_as_typed():
    (name, labels), *_ = parse_vocabulary("v", "Shot Type: [no, 1990, Off]").items()
    assert (name, list(labels.classes)) == ("shot_type", ["no", "1990", "Off"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [b", "not valid YAML"),
        ("- cat\n- dog", "at the top"),
        ("a: {classes: [b], threshold: 70}", "a.threshold"),
        ("a`b: [c]", "cannot name a column"),
        ("a: [b]\na: [c]", "twice"),
    ],
)
def test_a_wrong_vocabulary_names_the_place(text, message):
    with pytest.raises(PhotorayError, match=message):
        parse_vocabulary("v", text)


@pytest.mark.parametrize(("card", "message"), [(b"{", "damaged"), (b'{"format": 2}', "newer photoray")])
def test_a_model_that_cannot_be_read_says_why(card, message):
    with pytest.raises(PhotorayError, match=message):
        read_model("m", (shipped("quality").files() | {CARD_FILE: card}).__getitem__)
