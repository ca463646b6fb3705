"""Seasons, trends, lags, `forecast` and the forward filter."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from bayes_wtk import (
    Fixed,
    PenalizedRegressor,
    Prior,
    RandomWalkClassifier,
    RandomWalkRegressor,
    make_random_walk,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"draws": 250, "tune": 150, "chains": 2, "random_state": 0}


def test_a_date_and_a_value_give_a_seasonal_forecast():
    dates, step = pd.date_range("2015-01-31", periods=84, freq="ME"), np.arange(84)
    truth = 10 + 0.2 * step + 3 * (dates.month == 12) + np.sin(2 * np.pi * step / 12)
    y = truth[:72] + np.random.default_rng(0).normal(0, 0.1, 72)
    model = RandomWalkRegressor(season="auto", trend=True, **QUICK).fit(
        pd.DataFrame(index=dates[:72]), y
    )
    forecast = model.forecast(12)
    assert list(forecast.indexes["time"]) == list(dates[72:])
    assert_allclose(forecast["prediction"], truth[72:], atol=0.2)
    assert (forecast["lower"] < truth[72:]).all() and (truth[72:] < forecast["upper"]).all()
    assert (
        forecast["expected"].std(("chain", "draw")) < forecast["outcome"].std(("chain", "draw"))
    ).all()


def test_lags_are_simulated_like_the_autoregression_that_they_are():
    y = np.random.default_rng(0).normal(size=30)
    prior = Prior(
        initial_mean={"intercept": 0, "lag1": 0.8}, initial_scale=1e-6, noise_scale=Fixed(1)
    )
    model = RandomWalkRegressor("t", lags=1, static="all", prior=prior, draws=2500, random_state=0)
    model.fit(pd.DataFrame({"t": np.arange(30)}), y)
    assert model.n_left_out_ == 1
    ahead, level = np.arange(1, 6), -4 * y[:-1].mean()
    mean = level + 0.8**ahead * (y[-1] - level)
    response = np.tril(0.8 ** (ahead[:, None] - ahead))
    draws = model.forecast(5)["outcome"].values.reshape(-1, 5)
    assert_allclose(draws.mean(axis=0), mean, atol=0.05)
    assert_allclose(np.cov(draws.T), response @ response.T, atol=0.12)
    alone = model.predict_draws(pd.DataFrame({"t": [34]}))
    assert_allclose([alone.mean(), alone.var()], [mean[4], np.sum(response[4] ** 2)], atol=0.12)
    assert_allclose(
        model.predict(pd.DataFrame({"t": [7, 30]})), 0.8 * (y[[6, 29]] - y[:-1].mean()), atol=1e-4
    )


def test_lags_of_counts_and_of_classes_follow_each_entity():
    rng, X = (
        np.random.default_rng(0),
        pd.DataFrame({"t": np.arange(400) // 10, "unit": np.arange(400) % 10}),
    )
    state = np.zeros((40, 10), int)
    for t in range(1, 40):
        state[t] = rng.random(10) < expit(4 * state[t - 1] - 2)
    roles = {"time": "t", "entity": "unit", "lags": 1, **QUICK}
    chance = RandomWalkClassifier(**roles).fit(X, state.ravel()).forecast(15)["probability"]
    sign = 2 * state[-1] - 1
    assert ((chance[:10, 1] - 0.5) * sign > 0).all()
    assert np.mean((chance[:10, 1] - 0.5) * sign) > 0.3
    assert np.mean((chance[-10:, 1] - 0.5) * sign) < 0.2
    counts = RandomWalkRegressor(family="negative_binomial", **roles).fit(
        X, rng.poisson(5 + 30 * state.ravel())
    )
    assert ((counts.forecast(3)["prediction"][:10] - 19) * sign > 0).all()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_scenarios_share_their_random_draws(family):
    X, y, _ = make_random_walk(
        12, 10, 1, step_scale=0.02, initial_scale=0.1, family=family, random_state=0
    )
    model = RandomWalkRegressor("time", family=family, **QUICK).fit(X, y + 20)
    future = pd.DataFrame({"time": [12, 13, 14], "x0": 1.0})
    forecast = model.forecast({"base": future, "more": future.assign(x0=1.01)})
    assert forecast["outcome"].dims == ("scenario", "chain", "draw", "time")
    assert forecast["outcome"].diff("scenario").std() < 0.1 * forecast["outcome"].std()
    with pytest.raises(ValueError, match=r"future values of \['x0'\]"):
        model.forecast(3)


def test_a_distant_count_forecast_is_not_decided_by_one_draw():
    X, y = pd.DataFrame({"t": range(8)}), [4, 9, 3, 15, 8, 20, 9, 14]
    fits = [
        RandomWalkRegressor("t", family="poisson", random_state=seed).fit(X, y) for seed in (0, 1)
    ]
    one, other = (fit.predict(pd.DataFrame({"t": [20]})) for fit in fits)
    assert one == pytest.approx(other, rel=0.4)


@pytest.mark.parametrize("roles", [{}, {"entity": "unit", "lags": 1}])
def test_advancing_equals_refitting(roles):
    X, y, _ = make_random_walk(24, 6, 1, step_scale=0.3, intercept_step_scale=0.5, random_state=0)
    X["x0"] -= X.x0.groupby(X.time).transform("mean")  # so that a refit centres it alike
    if roles:
        X["unit"] = np.arange(len(X)) % 3
        y += X.unit
    X, y = X[X.time != 18], y[X.time != 18]
    prior = Prior(step_scale=0.2, initial_mean=0, initial_scale=5, noise_scale=1)
    model = RandomWalkRegressor("time", prior=prior, random_state=0, **roles)
    forecaster = model.fit(X[X.time < 14], y[X.time < 14])
    for span in ((14, 14), (15, 20)):
        forecaster = forecaster.advance(X[X.time.between(*span)], y[X.time.between(*span)])
    model.fit(X[X.time <= 20], y[X.time <= 20])
    ours, refit = (
        m.predict_draws(X[X.time > 20]).values.reshape(4000, -1) for m in (forecaster, model)
    )
    assert_allclose((ours.mean(0) - refit.mean(0)) / refit.std(0), 0, atol=0.12)
    assert_allclose(ours.std(0), refit.std(0), rtol=0.08)
    with pytest.raises(ValueError, match="later than all rows"):
        forecaster.advance(X[X.time == 20], y[X.time == 20])


def test_a_refit_is_due_when_the_new_rows_bring_something_new():
    X, y, _ = make_random_walk(12, 8, 1, step_scale=0.1, random_state=0)
    X = X.assign(law=0.0, kind=["a", "b"] * 48)
    model = RandomWalkRegressor("time", **QUICK).fit(X[:88], y[:88])
    assert model.advance(X[88:], y[88:]) is not None
    assert model.advance(X[88:].assign(law=1.0), y[88:]) is None
    assert model.advance(X[88:].assign(kind="c"), y[88:]) is None
    assert model.advance(X[88:], y[88:] + 30 * np.resize([1, 1, -1, -1], 8)) is None


def test_an_entitys_usual_gap_skips_no_lag():
    # Each entity comes every fifth step, so its next row has its last target as lag 1.
    t = np.arange(100)
    X = pd.DataFrame({"t": t, "id": t % 5})
    y = np.random.default_rng(0).normal(size=(20, 5)).cumsum(axis=0).ravel()
    model = PenalizedRegressor("t", entity="id", lags=1, static="all").fit(X[:95], y[:95])
    intercept, slope = model.weights_.values[-1]
    expected = intercept + slope * y[90:95] + model.entity_effects_.values
    assert_allclose(model.predict(X[95:]), expected)
    # One visit further on, a simulated visit stands between.
    further = intercept + slope * expected + model.entity_effects_.values
    assert_allclose(model.predict(X[95:].assign(t=t[95:] + 5)), further)


def test_draws_in_pieces_are_the_joint_draws(monkeypatch):
    X, y, _ = make_random_walk(12, 8, 1, random_state=0)
    model = RandomWalkRegressor("time", lags=1, chains=1, tune=50, draws=50, random_state=0)
    model.fit(X[:64], y[:64])
    monkeypatch.setattr("bayes_wtk.bayes.prediction._CHUNK_NUMBERS", 150)
    rows, draws = zip(*model.iter_draws(X[80:]), strict=True)
    assert max(map(len, rows)) == 3
    assert sorted(np.concatenate(rows)) == list(range(16))
    assert_allclose(np.hstack(draws), model.predict_draws(X[80:])[0][:, np.concatenate(rows)])
