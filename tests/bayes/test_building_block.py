import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayes_wtk import random_walk_weights
from models import market_beta, shared_drift_panel

MONTHS = pd.to_datetime(["2020-06", "2020-01", "2020-02", "2020-02", "2020-07"])


def walk_model(centered):
    with pm.Model(coords={"feature": ["a", "b"]}) as model:
        scale = np.array([0.5, 2.0])
        walk = random_walk_weights(
            "w", MONTHS, step_scale=scale, initial_mean=3, dims="feature", centered=centered
        )
    return model, walk


@pytest.mark.parametrize("centered", [False, True])
def test_moves_grow_with_the_root_of_the_gap(centered):
    _, walk = walk_model(centered)
    weights, by_row = pm.draw([walk.weights, walk.by_row], 3000, random_seed=0)
    assert_allclose(np.diff(weights, axis=1).std(axis=0), np.outer([1, 2, 1], [0.5, 2]), rtol=0.06)
    assert_allclose(weights[:, 0].mean(axis=0), 3, atol=0.1)
    assert_allclose(by_row, weights[:, [2, 0, 1, 1, 3]])


def test_centered_density():
    value = np.random.default_rng(0).normal(size=(4, 2))
    scales = np.vstack([[1, 1], np.outer([1, 2, 1], [0.5, 2])])
    expected = stats.norm.logpdf(np.diff(value, axis=0, prepend=3), scale=scales).sum()
    model = walk_model(centered=True)[0]
    assert model.compile_logp(mode="FAST_COMPILE")({"w": value}) == pytest.approx(expected)
    assert_allclose(model.initial_point()["w"], 3)


def posterior_mean(model, name):
    options = {"chains": 1, "draws": 200, "tune": 300, "random_seed": 0, "quiet": True}
    return pm.sample(model=model, nuts_sampler="nutpie", **options)["posterior"][name].mean(
        ("chain", "draw")
    )


def test_market_beta_model_follows_a_rising_beta():
    rng, beta = np.random.default_rng(0), np.linspace(0.6, 1.6, 120)
    market = rng.normal(0, 2, 120)
    asset = beta * market + np.geomspace(0.3, 1, 120) * rng.normal(size=120)
    model = market_beta.build(pd.bdate_range("2024-01-01", periods=120), market, asset)
    assert abs(posterior_mean(model, "beta") - beta).mean() < 0.1


def test_panel_model_finds_the_shared_drift():
    rng, time, unit = np.random.default_rng(0), np.repeat(np.arange(10), 30), np.arange(300) % 3
    x, slope = rng.normal(size=300), np.linspace(-0.5, 0.5, 10)
    y = unit - 1 + (slope[time] + 0.4 * (unit - 1)) * x + 0.3 * rng.normal(size=300)
    assert_allclose(
        posterior_mean(shared_drift_panel.build(time, unit, x, y), "slope"), slope, atol=0.17
    )
