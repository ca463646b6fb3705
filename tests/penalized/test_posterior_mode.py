"""The L2 penalty is a Gaussian random walk with step variance σ² / (n · alpha)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.datasets import nile

from bayes_wtk import PenalizedRegressor, RandomWalkRegressor, make_random_walk
from bayes_wtk.bayes import Fixed, Prior
from bayes_wtk.statespace.gaussian import condition, draw
from bayes_wtk.statespace.quadratic import curvature, expand
from bayes_wtk.statespace.recursion import step_matrix
from bayes_wtk.statespace.rows import PaddedRows, pad_steps, predictor_transpose

TIMES = np.array([0, 1, 2, 3, 7, 8, 9, 15])


def gappy_table():
    X, y, _ = make_random_walk(8, 5, 2, step_scale=0.3, random_state=0)
    return X.assign(time=TIMES[X.time]), y


def test_ridge_equals_the_smoother():
    X, y = gappy_table()
    starts, slots = pad_steps(np.searchsorted(TIMES, X.time), 8)
    padded = np.zeros((4, starts[-1]))
    padded[:, slots] = [np.ones(40), X.x0, X.x1, y]
    rows = PaddedRows(padded[:3], starts, np.empty(0, int))
    score = np.append(*predictor_transpose(rows, padded[3:], 2, 1))
    data = expand(curvature(rows, padded[None, :1], 2, 1), np.zeros(17), score, y @ y, 40)
    steps = step_matrix(np.full(2, 1e5), np.full(2, 0.2), np.sqrt(np.diff(TIMES)))
    mode = draw(condition(data, 1.5**-2, steps, np.array([1e5])), np.zeros(17))

    settings = {"alpha": 1.5**2 / (40 * 0.2**2), "l1_ratio": 0, "standardize": False}
    weights = PenalizedRegressor("time", static="x1", **settings).fit(X, y).weights_.to_numpy()
    assert_allclose(np.append(weights[:, :2], weights[0, 2]), mode, atol=1e-5)


def test_ridge_equals_the_posterior_at_fixed_scales():
    X, y = gappy_table()
    X[["x0", "x1"]] -= X[["x0", "x1"]].mean()
    prior = Prior(step_scale=Fixed(0.2), noise_scale=Fixed(1.5), initial_scale=1e4)
    posterior = RandomWalkRegressor("time", prior=prior, random_state=0).fit(X, y)
    settings = {"alpha": 1.5**2 / (40 * 0.2**2), "l1_ratio": 0, "standardize": False}
    ridge = PenalizedRegressor("time", **settings).fit(X, y)
    draws = posterior.idata_["posterior/weights"]
    error = draws.std(("chain", "draw")) / np.sqrt(draws.sizes["chain"] * draws.sizes["draw"])
    assert (abs(ridge.weights_ - posterior.weights_) < 4.5 * error).all()


def test_nile_level_and_step_size_match_durbin_and_koopman():
    data = nile.load_pandas().data
    X, y = data[["year"]], data["volume"]
    ridge = PenalizedRegressor("year", alpha=15099 / (100 * 1469.1), l1_ratio=0).fit(X, y)
    level = ridge.weights_.sel(time=[1871, 1899, 1970], feature="intercept")
    assert_allclose(level, [1111.67, 950.93, 798.37], atol=0.01)

    default = PenalizedRegressor("year").fit(X, y)
    step_scale = y.std(ddof=0) / default.penalty_factor_["intercept"]
    assert step_scale == pytest.approx(np.sqrt(1469.1), rel=0.1)
    changes = default.change_points_
    assert changes.loc[changes["effect"].idxmax(), "time"] == 1899
