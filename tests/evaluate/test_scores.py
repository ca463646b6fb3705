import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

from bayes_wtk.evaluate import scores


@given(arrays(float, (7, 3), elements=st.floats(-1e3, 1e3)), st.floats(-1e3, 1e3))
def test_crps_equals_its_definition_over_all_pairs(draws, observed):
    pairs = np.abs(draws[:, None] - draws[None]).mean(axis=(0, 1))
    expected = np.abs(draws - observed).mean(axis=0) - pairs / 2
    assert_allclose(scores.crps(draws, np.full(3, observed)), expected, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_counted_trials_score_as_scikit_learn_scores_them_one_by_one(n_classes):
    rng = np.random.default_rng(0)
    probability = rng.dirichlet(np.ones(n_classes), 30)
    counts = rng.multinomial(rng.integers(1, 5, 30), probability)
    row, label = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    trials = counts.sum(axis=1)
    assert_allclose(
        np.average(scores.log_loss(probability, counts), weights=trials),
        metrics.log_loss(label, probability[row]),
    )
    assert_allclose(
        np.average(scores.brier(probability, counts), weights=trials),
        metrics.brier_score_loss(label, probability[row], scale_by_half=True),
    )
    predicted = probability.argmax(axis=1)
    assert_allclose(
        scores.confusion(predicted, counts), metrics.confusion_matrix(label, predicted[row])
    )


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_wilson_interval_equals_scipy(hits):
    expected = stats.binomtest(hits, 20).proportion_ci(0.9, method="wilson")
    assert_allclose(scores.wilson_interval(hits / 20, 20), expected, atol=1e-12)


def test_copies_within_a_block_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    for copies in (1, 5):
        block = np.repeat(np.arange(12), copies)
        assert_allclose(scores.mean_interval(values[block], np.ones(len(block)), block), expected)
    assert scores.mean_interval(values, np.ones(12), np.zeros(12)) == (-np.inf, np.inf)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_true_probabilities_are_reliable_and_sharpened_ones_are_not(n_classes):
    rng = np.random.default_rng(0)
    probability = rng.dirichlet(np.ones(n_classes), 20_000)
    counts = rng.multinomial(1, probability)
    sharpened = probability**3 / (probability**3).sum(axis=1, keepdims=True)
    honest, bold = (scores.reliability(p, counts) for p in (probability, sharpened))
    assert (honest["stated"] - honest["happened"]).abs().max() < 0.03
    assert (bold["stated"] - bold["happened"]).abs().max() > 0.1
