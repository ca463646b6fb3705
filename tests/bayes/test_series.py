import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

from bayes_wtk import BayesianWTKClassifier, RandomWalkSeriesClassifier


def bumps(n_classes, n_series, seed):
    """Return noisy series with a bump whose width and place depend on the class."""
    rng, codes = np.random.default_rng(seed), np.arange(n_series) % n_classes
    shapes = [np.exp(-(((np.arange(30) - 5 - 9 * c) / (1.5 + 1.5 * c)) ** 2)) for c in range(3)]
    return 2 * np.array(shapes)[codes] + 0.3 * rng.normal(size=(n_series, 30)), np.array(
        list("abc")
    )[codes]


@pytest.mark.parametrize("kind", [BayesianWTKClassifier, RandomWalkSeriesClassifier])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_series_converge_and_are_classified(kind, n_classes):
    model = kind(random_state=0).fit(*bumps(n_classes, 24, 0))
    X, y = bumps(n_classes, 60, 1)
    assert model.convergence_.ok, model.convergence_
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) > 0.9


def test_weights_along_the_series_give_the_logit_of_the_pymc_model():
    X, y = bumps(2, 24, 0)
    X = 50 * X + 7
    model = RandomWalkSeriesClassifier(draws=500, random_state=0).fit(X, y)
    assert model.weights_[0, 14] > max(model.weights_[0, 5], 0)
    posterior = model.idata_["posterior"]
    logit = (
        posterior["intercept"].values[..., None]
        + posterior["weights"].values[:, :, 0] @ (X - X.mean(0)).T
    )
    theirs = pm.compute_log_likelihood(model.idata_.copy(), model=model.model_, progressbar=False)
    assert_allclose(
        theirs["log_likelihood/y"], -np.logaddexp(0, np.where(y == "b", -logit, logit)), atol=1e-8
    )


def test_identical_series_are_refused():
    with pytest.raises(ValueError, match="all alike"):
        RandomWalkSeriesClassifier().fit(np.ones((6, 10)), [0, 1] * 3)
