import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import bayes_wtk as bw
from bayes_wtk.data.design import Design
from bayes_wtk.evaluate.checks import doubts, leaking_features, replicate
from bayes_wtk.evaluate.predictions import class_outcomes, numeric_outcomes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FEW = {"draws": 40, "tune": 80, "chains": 1, "random_state": 0}
N = 240
T = np.arange(N)


def noise(seed, memory=0.0):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=N))


def found(y, options=None, **columns):
    X = pd.DataFrame({"t": T, **columns})
    fit = bw.RandomWalkRegressor("t", **FEW, **options or {}).fit(X, y)
    return {doubt.kind: doubt for doubt in doubts(fit, X, replicate(fit, X), list(columns))}


@pytest.mark.parametrize("seed", range(3))
def test_true_drift_raises_no_doubt(seed):
    x, level, weight, error = (noise(10 * seed + k) for k in range(4))
    assert not found(0.2 * level.cumsum() + 0.1 * weight.cumsum() * x + error, x=x)


def test_a_level_that_soaks_up_autocorrelated_errors_keeps_returning():
    assert "returning" in found(noise(0, memory=0.6))


def test_autocorrelation_is_measured_within_entities():
    options = {"entity": "unit", "static": ["x"]}
    doubt = found(noise(0, memory=0.7), options, t=T % 40, unit=T // 40, x=noise(1))
    assert doubt["autocorrelated"].size == pytest.approx(0.6, abs=0.15)


def test_the_noisiest_stretch_is_named():
    doubt = found(noise(0) * np.where(T < 180, 1, 3))["variance"]
    assert doubt.span == (180, 239)
    assert doubt.size == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize(("spread", "is_doubted"), [(0.0, False), (0.6, True)])
def test_overdispersed_counts_are_told_from_poisson_ones(spread, is_doubted):
    y = np.random.default_rng(0).poisson(10 * np.exp(spread * noise(1)))
    assert ("overdispersed" in found(y, {"family": "poisson"}, t=T // 10)) == is_doubted


def test_a_curved_effect_gives_a_weight_that_tracks_its_feature():
    x = 2 * np.sin(T / 25) + 0.8 * noise(0)
    assert found(x**2 + 0.3 * noise(1), x=x)["tracks"].size > 0.8


def test_a_feature_that_follows_time_is_confounded():
    doubt = found(noise(0), x=T / N + 0.05 * noise(1), z=noise(2))["time"]
    assert doubt.feature == "x"
    assert doubt.size == pytest.approx(1 / (1 + 12 * 0.05**2), abs=0.01)


def test_residuals_are_each_draws_errors_over_its_noise_whatever_the_order_of_rows():
    X, y = pd.DataFrame({"t": T[::-1], "x": noise(0)}), noise(1)
    fit = bw.RandomWalkRegressor("t", **FEW).fit(X, y)
    posterior = fit.idata_["posterior"].to_dataset().isel(chain=0)
    level, slope = np.moveaxis(posterior["weights"].values, 2, 0)
    errors = y[::-1] - level - slope * X["x"].to_numpy()[::-1]
    expected = errors / posterior["noise_scale"].values[:, None]
    assert_allclose(replicate(fit, X)["residual"], expected, atol=1e-8)


def test_a_leak_names_its_columns_for_numbers_and_for_classes():
    X = pd.DataFrame({"t": T, "a": noise(0), "b": noise(1), "kind": np.array([*"uvw"])[T % 3]})
    design = Design.fit(X, time="t")[0]

    def leaking(y):
        return leaking_features(design, X, numeric_outcomes(y.to_numpy()))

    assert leaking(X["a"] + 2 * X["b"]) == ["a", "b"]
    assert leaking(X["a"] + 0.05 * noise(2)) == []
    assert leaking_features(design, X, class_outcomes(np.eye(3)[T % 3], np.arange(3))) == ["kind"]
