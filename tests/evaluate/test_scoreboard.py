import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from bayes_wtk import backtest, differences, scoreboard
from bayes_wtk.evaluate import lead


@pytest.mark.parametrize(("test_from", "is_clear"), [(30, True), (58, None)])
def test_a_lead_is_clear_only_with_enough_steps(normal, shuffled_table, test_from, is_clear):
    methods = {"off": normal("t", shift=3), "right": normal("t")}
    found = backtest(methods, *shuffled_table(), test_from=test_from, baselines=False)
    assert lead(found) == ("RMSE", "right", "off", is_clear)


def test_a_lead_that_comes_from_one_stretch_of_time_is_not_clear(normal, shuffled_table):
    X, y = shuffled_table(rows_per_step=50)
    y[X["t"] >= 54] += 8
    methods = {"low": normal("t"), "high": normal("t", shift=1)}
    found = backtest(methods, X, y, test_from=30, origins=30, baselines=False)
    assert lead(found) == ("RMSE", "high", "low", False)
    gaps, board = differences(found, "CRPS", reference="low"), scoreboard(found)
    assert_allclose(gaps["difference"], board["CRPS"] - board.loc["low", "CRPS"])
    with pytest.raises(ValueError, match="score must be one of"):
        differences(found, "Brier")


def test_equal_methods_with_persistent_errors_seldom_look_different():
    rng, steps, ones = np.random.default_rng(0), np.arange(100), np.ones(100)
    rows = xr.Dataset(
        {"observed": ("row", 0 * ones), "trials": ("row", ones)},
        {"time": ("row", steps), "horizon": ("row", ones), "model": ["a", "b"]},
    )
    false_alarms = []
    for errors in 10 + lfilter([1], [1, -0.7], rng.normal(size=(300, 2, 100))):
        gap = differences(rows.assign(prediction=(("model", "row"), errors)), "MAE", "a").loc["b"]
        false_alarms.append(gap["lower"] * gap["upper"] > 0)
    # Taking the steps as independent would raise an alarm about half the time.
    assert 0.05 < np.mean(false_alarms) < 0.2
