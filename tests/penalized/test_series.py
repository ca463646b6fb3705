"""The series classifier against scikit-learn on suffix sums."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from bayes_wtk import PenalizedSeriesClassifier


def bumps(n_classes, n_series=90, seed=0):
    """Class k is raised over positions 10k to 10k + 9 of the first channel."""
    labels = np.arange(n_series) % n_classes
    series = np.random.default_rng(seed).normal(size=(n_series, 2, 40))
    series[:, 0] += np.arange(40) // 10 == labels[:, None]
    return series, labels


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_equals_an_elastic_net_on_suffix_sums(n_classes, l1_ratio):
    X, y = bumps(n_classes)
    scaled = X / np.sqrt(X.var(axis=0).mean(axis=1))[:, None]
    sums = (scaled @ np.tri(40)).reshape(len(X), -1)
    peer = LogisticRegression(alpha=0.1 * len(X), l1_ratio=l1_ratio, tol=1e-10, max_iter=10**4)
    model = PenalizedSeriesClassifier(alpha=0.1, l1_ratio=l1_ratio).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.fit(sums, y).predict_proba(sums), atol=1e-5)


def test_default_finds_where_the_classes_differ_in_any_units():
    X, y = bumps(2)
    model = PenalizedSeriesClassifier().fit(X, y)
    assert model.weights_.dims == ("channel", "position")
    weights = model.weights_.to_numpy()
    assert weights[0, :10].mean() < -3 * np.abs(weights[1]).mean()
    assert weights[0, 10:20].mean() > 3 * np.abs(weights[1]).mean()
    assert model.score(*bumps(2, seed=1)) > 0.9
    units = np.array([[1e5], [1e-4]])
    other = PenalizedSeriesClassifier().fit((X + 50) * units, y)
    assert_allclose(other.weights_ * units, weights, atol=1e-6)


def test_small_classes_and_a_constant_channel():
    X, y = bumps(3, 30)
    X[:, 1] = 0.1
    names = np.array([*"abc"])[y]
    names[:3] = "l", "p", "p"
    model = PenalizedSeriesClassifier().fit(X, names)
    assert model.weights_.dims == ("class", "channel", "position")
    assert abs(model.weights_.sel(channel=1)).max() == 0
    assert model.score(X, names) > 0.7


def test_unequal_lengths_are_refused():
    X, y = bumps(2)
    with pytest.raises(ValueError, match="a weight for each step"):
        PenalizedSeriesClassifier(alpha=0.1).fit(X, y).predict(X[:, :, 1:])
    with pytest.raises(ValueError, match="equal length"):
        PenalizedSeriesClassifier().fit([[1.0, 2.0], [1.0, 2.0, 3.0]], [0, 1])
