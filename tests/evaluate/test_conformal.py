import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayes_wtk.evaluate.conformal import PointForecasts, conformalize
from bayes_wtk.evaluate.folds import Folds


def forecasts(n_cuts, horizon, observed, prediction=0.0):
    cut = np.repeat(np.arange(n_cuts), horizon)
    step = cut + np.tile(np.arange(horizon), n_cuts)
    return PointForecasts(cut, step, prediction + np.zeros(len(cut)), observed[step])


def test_a_bound_is_an_order_statistic_of_the_known_errors_at_its_horizon():
    observed = np.random.default_rng(0).normal(size=22)
    bounds = conformalize(forecasts(21, 2, observed), 20, is_count=False)["bounds"]
    # 20 errors are known one step ahead, and 19 two steps ahead.
    half = [np.sort(abs(observed[:20]))[18], np.sort(abs(observed[1:20]))[17]]
    assert_allclose(bounds[:, [0, 2, 4]], np.outer(half, [-1, 0, 1]))


@pytest.mark.parametrize("n_errors", [9, 19])
def test_few_exchangeable_errors_already_give_the_stated_coverage(n_errors):
    observed = np.random.default_rng(0).standard_cauchy((1500, n_errors + 1))
    upper = [
        conformalize(forecasts(len(y), 1, y), n_errors, False)["bounds"][0, 4] for y in observed
    ]
    assert np.mean(abs(observed[:, -1]) <= upper) == pytest.approx(0.9, abs=0.02)


def test_too_few_errors_give_no_interval():
    found = conformalize(forecasts(10, 1, np.ones(10)), 8, is_count=False)
    assert np.isnan(found["bounds"]).all(axis=1).tolist() == [True, False]


def test_count_intervals_hold_for_small_and_large_means_alike():
    means = np.resize([2.0, 2000.0], 1200)
    observed = np.random.default_rng(0).poisson(means)
    bounds = conformalize(forecasts(1200, 1, observed, means), 200, is_count=True)["bounds"]
    held = (bounds[:, 0] <= observed[200:]) & (observed[200:] <= bounds[:, 4])
    assert bounds.min() == 0
    assert_allclose(held.reshape(-1, 2).mean(axis=0), 0.9, atol=0.07)


@given(st.integers(1, 300), st.integers(0, 80), st.integers(1, 60), st.integers(1, 20))
def test_folds_stay_inside_the_table_and_warm_up_before_the_first(first, rest, origins, horizon):
    n_steps = first + rest + horizon
    folds = Folds.spread(n_steps, first, origins, horizon)
    assert len(folds.cuts) == min(origins, rest + 1)
    assert folds.cuts[-1] + horizon == n_steps
    assert all(1 <= cut <= folds.cuts[0] - horizon for cut in folds.warm_up())
    runs = folds.runs(folds.cuts, 0.25)
    assert [cut for run in runs for cut in run] == folds.cuts.tolist()
    assert all(run[-1] < 1.25 * run[0] for run in runs)
