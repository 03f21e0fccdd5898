import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from photoray.models import losses, metrics


@given(st.integers(0, 999))
def test_correlations_match_scipy_even_with_ties(seed):
    a, b = np.random.default_rng(seed).integers(6, size=(2, 40)).astype(float)
    assert metrics.lcc(a, b) == pytest.approx(stats.pearsonr(a, b)[0])
    assert metrics.srcc(a, b) == pytest.approx(stats.spearmanr(a, b)[0])


def test_worked_cases():
    predicted, true = np.array([5.0, 5.5, 7, 2]), np.array([6.0, 5.5, 9, 3])
    assert metrics.mae(predicted, true) == 1
    assert metrics.accuracy(predicted, true) == 0.75
    assert np.isnan(metrics.lcc(np.ones(4), true))
    # Differences 1, 2, 3: mean 2, standard error 1/√3, two degrees of freedom.
    assert metrics.paired_t_test(np.array([2.0, 3, 4]), np.ones(3)) == pytest.approx((3.4641, 0.07418), abs=1e-4)


def test_the_bootstrap_matches_the_normal_interval_and_is_not_narrowed_by_copies():
    values = np.random.default_rng(0).normal(size=400)
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert metrics.bootstrap(lambda i: values[i].mean(), np.arange(400)) == pytest.approx(expected, abs=0.01)
    doubled = np.tile(values, 2)
    assert metrics.bootstrap(lambda i: doubled[i].mean(), np.arange(800) % 400) == pytest.approx(expected, abs=0.01)


def test_saliency_metrics_on_a_worked_case():
    predicted, density = np.array([[4.0, 2], [1, 1]]), np.array([[1.0, 1], [0, 0]])
    found = metrics.saliency_metrics(predicted, density, np.array([[1, 0], [0, 0]]))
    expected = {"AUC": 1, "NSS": 2 / 1.5**0.5, "CC": 1 / 1.5**0.5, "KL": 0.5 * np.log(2), "SIM": 0.75}
    assert found == pytest.approx(expected)


@given(st.integers(0, 999))
def test_auc_and_kl_match_the_libraries(seed):
    random = np.random.default_rng(seed)
    predicted, density = random.integers(1, 9, (2, 12, 12)).astype(float)
    fixations = (random.random((12, 12)) < 0.2).astype(int)
    found = metrics.saliency_metrics(predicted, density, fixations)
    assert found["AUC"] == pytest.approx(roc_auc_score(fixations.ravel(), predicted.ravel()))
    assert found["KL"] == pytest.approx(stats.entropy(density.ravel(), predicted.ravel()))


def test_losses_on_worked_cases():
    votes = torch.eye(4)
    assert losses.earth_movers(votes[:1], votes[3:]).item() == pytest.approx(0.75**0.5)
    errors = losses.squared_errors(*torch.tensor([[10.0, 10], [0, 0], [1, 1], [4.5, torch.nan]]))
    assert errors.tolist() == [2, 1]
