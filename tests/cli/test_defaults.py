import numpy as np
import pandas as pd
import pytest

from bayes_wtk.cli.defaults import default_horizon, has_season, has_trend
from bayes_wtk.data.design import Design


@pytest.mark.parametrize(
    ("frequency", "n_steps", "horizon"),
    [("YS", 100, 10), ("MS", 192, 24), ("MS", 20, 2), ("D", 731, 35), ("h", 2000, 48)],
)
def test_the_default_horizon_is_whole_seasons(frequency, n_steps, horizon):
    X = pd.DataFrame(index=pd.date_range("1900", periods=n_steps, freq=frequency))
    assert default_horizon(Design.fit(X, season="auto")[0]) == horizon


def test_a_random_walk_seldom_passes_for_a_trend():
    walks, step = np.random.default_rng(0).normal(size=(300, 120)).cumsum(axis=1), np.arange(120)
    assert np.mean([has_trend(step, walk) for walk in walks]) < 0.07
    assert np.mean([has_trend(step, walk - step) for walk in walks]) > 0.95


@pytest.mark.parametrize(("weight", "is_seasonal"), [(0.0, True), (1.0, False)])
def test_a_season_is_added_unless_a_feature_already_carries_it(weight, is_seasonal):
    rng, wave = np.random.default_rng(0), 5 * np.cos(np.pi * np.arange(96) / 6)
    months = pd.date_range("2012", periods=96, freq="MS")
    X = pd.DataFrame({"x": weight * wave + rng.normal(0, 0.1, 96)}, months)
    assert has_season(X, wave + rng.normal(size=96).cumsum(), {}) == is_seasonal
