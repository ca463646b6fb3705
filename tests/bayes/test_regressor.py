import json
import pickle

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numba.core import event
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from bayes_wtk import Fixed, Prior, RandomWalkRegressor, make_random_walk
from bayes_wtk.bayes import sampling
from bayes_wtk.bayes.densities import collapsed, collapsed_weights
from bayes_wtk.bayes.pilot import find_pilot

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"time": "time", "draws": 100, "tune": 100, "chains": 2, "random_state": 0}
NILE_PRIOR = Prior(
    step_scale=Fixed(1469.1**0.5), noise_scale=Fixed(15099**0.5), initial_scale=1e5
)  # the maximum-likelihood variances of Durbin and Koopman (2012)


@pytest.fixture(scope="module")
def walk():
    return make_random_walk(15, 8, 2, step_scale=[0.5], intercept_step_scale=0.3, random_state=0)


@pytest.fixture(scope="module")
def fitted(walk):
    X = walk.X.assign(x0=walk.X.x0 + 3).sample(frac=1, random_state=0)
    return RandomWalkRegressor(static="x1", **QUICK).fit(X, walk.y[X.index])


def test_nile_level_and_likelihood_at_fixed_scales(nile):
    table = RandomWalkRegressor("year", prior=NILE_PRIOR)._describe(*nile)
    problem, y = table.problem(), nile[1]
    arguments = (*problem.walk, *find_pilot(problem).data)
    level = (
        collapsed_weights(problem.prior.floor, np.zeros(100), *arguments) * table.unit + y.mean()
    )
    assert_allclose(level[[0, 28, 99]], [1111.67, 950.93, 798.37], atol=0.006)

    steps = np.arange(100)
    covariance = 1e10 + 1469.1 * np.minimum.outer(steps, steps) + 15099 * np.eye(100)
    expected = stats.multivariate_normal.logpdf(y - y.mean(), cov=covariance)
    value = collapsed(problem.prior.floor, np.empty(0), *arguments)[0] - 100 * np.log(table.unit)
    assert value == pytest.approx(expected, abs=1e-5)


def test_nile_forecast_at_fixed_scales(nile):
    model = RandomWalkRegressor("year", prior=NILE_PRIOR, draws=5000, random_state=0).fit(*nile)
    draws = model.predict_draws(pd.DataFrame({"year": [1971]}))
    assert float(draws.mean()) == pytest.approx(798.37, abs=4)
    assert float(draws.var()) == pytest.approx(20600.26, rel=0.04)


def test_draws_at_any_times_have_the_dense_joint_distribution():
    rng, seen = np.random.default_rng(0), np.array([0.0, 1, 2, 7, 8, 8, 9])
    new = np.array([12, 3, 5.5, 8, -0.0, 10, 5.5, -2, -1])
    x, y = 4 + rng.normal(size=16), rng.normal(size=7)
    prior = Prior(
        step_scale={"intercept": Fixed(0.5), "x": Fixed(0.8)},
        initial_mean=0.0,
        initial_scale=100.0,
        noise_scale=Fixed(0.3),
    )
    X = pd.DataFrame({"time": np.append(seen, new), "x": x})
    model = RandomWalkRegressor("time", prior=prior, draws=5000, random_state=0).fit(X[:7], y)

    time, x = X.time.to_numpy(), x - x[:7].mean()
    shared = (abs(time[:, None]) + abs(time) - abs(time[:, None] - time)) / 2
    kernel = 1e4 + 0.25 * shared + np.outer(x, x) * (1e4 + 0.64 * shared)
    gain = np.linalg.solve(kernel[:7, :7] + 0.09 * np.eye(7), kernel[:7, 7:]).T
    mean, covariance = gain @ y, kernel[7:, 7:] - gain @ kernel[:7, 7:]
    spread = np.sqrt(covariance.diagonal())

    draws = model.predict_draws(X[7:], of="mean").values.reshape(-1, 9)
    assert_allclose((draws.mean(axis=0) - mean) / spread, 0, atol=0.03)
    assert_allclose((np.cov(draws.T) - covariance) / np.outer(spread, spread), 0, atol=0.04)
    assert_allclose((model.predict(X[7:]) - mean) / spread, 0, atol=0.03)
    outcome = stats.norm(mean, np.hypot(spread, 0.3))
    assert_allclose(
        outcome.cdf(model.predict_interval(X[7:], 0.8).T).T, [[0.1, 0.9]] * 9, atol=0.01
    )
    assert_allclose(
        model.log_predictive_density(X[7:], mean + 0.2), outcome.logpdf(mean + 0.2), atol=0.06
    )


@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_units_and_row_order_change_only_the_units(walk, family):
    X, y, _ = walk
    plain = RandomWalkRegressor(family=family, n_jobs=1, **QUICK).fit(X, y)
    other = X.assign(x0=X.x0 * 1e3 + 50, time=X.time * 0.25 + 2000).sample(frac=1, random_state=0)
    converted = RandomWalkRegressor(family=family, n_jobs=2, **QUICK).fit(
        other, y[other.index] * 7 - 3
    )
    assert_allclose(converted.weights_[:, 1:] * [1e3, 1] / 7, plain.weights_[:, 1:], atol=1e-8)
    assert_allclose((converted.predict(other.sort_index()) + 3) / 7, plain.predict(X), atol=1e-7)


def test_a_second_fit_compiles_nothing(fitted):
    X, y, _ = make_random_walk(9, 3, 5, random_state=1)
    with event.install_recorder("numba:compile") as compiles:
        RandomWalkRegressor(**QUICK).fit(X, y)
    assert not compiles.buffer


def test_static_weights_are_flat_and_all_static_is_least_squares(walk, fitted):
    assert np.ptp(fitted.idata_["posterior/weights"].sel(feature="x1").values, axis=2).max() == 0
    X, y, _ = walk
    model = RandomWalkRegressor("time", static="all", random_state=0).fit(X, y)
    expected = np.linalg.lstsq(X.assign(time=1.0), y)[0]
    assert_allclose(model.weights_, np.tile(expected, (15, 1)), atol=0.02)


def test_bands_find_the_moving_weight_and_shrink_the_still_one():
    X, y, truth = make_random_walk(40, 10, 2, step_scale=[2.0], random_state=0)
    model = RandomWalkRegressor("time", random_state=0).fit(X, y)
    assert model.convergence_.ok
    scales = model.idata_["posterior/step_scale"].median(("chain", "draw"))
    assert 1.5 < scales.sel(feature="x0") < 2.6
    assert scales.sel(feature="x1") < 0.02
    assert abs(model.weights_ - truth).sel(feature=["x0", "x1"]).max() < 0.5


def test_pymc_and_arviz_work_on_the_results(fitted):
    idata = fitted.add_pointwise()
    without = idata.drop_nodes(["log_likelihood", "posterior_predictive"])
    theirs = pm.compute_log_likelihood(without.copy(), model=fitted.model_, progressbar=False)
    assert_allclose(idata["log_likelihood/y"], theirs["log_likelihood/y"], atol=1e-9)
    simulated = pm.sample_posterior_predictive(
        without, fitted.model_, random_seed=0, progressbar=False
    )
    means = [tree["posterior_predictive/y"].mean(("chain", "draw")) for tree in (idata, simulated)]
    assert abs(means[0] - means[1]).max() < 0.6
    assert abs(means[0] - idata["observed_data/y"]).max() < 4
    assert 5 < az.loo(idata).p < 40
    assert len(az.summary(idata, var_names=["weights", "noise_scale"])) == 15 * 3 + 1
    assert az.plot_trace(idata, var_names="noise_scale").viz["trace"]["noise_scale"].size == 2
    assert "y" in az.plot_ppc_dist(idata, num_samples=5).viz["observed_dist"]


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2020-01", periods=15, freq="M"),
        pd.date_range("2020", periods=15, freq="MS", tz="Asia/Tokyo"),
    ],
)
def test_arviz_summarises_periods_and_time_zones(walk, times):
    X = walk.X.assign(time=times.repeat(8), shop=["a", "b"] * 60)
    model = RandomWalkRegressor(entity="shop", **QUICK).fit(X, walk.y)
    assert len(az.summary(model.idata_, kind="stats")) == 15 * 3 + 3 + 2 + 2
    assert model.weights_.indexes["time"].equals(times)
    assert model.weights_.sel(time="2020-03").size == 3


def test_generative_model_states_the_prior(fitted):
    draw = fitted.idata_["posterior"].to_dataset().isel(chain=0, draw=0)
    point = {name: draw[name].values for name in draw}
    prior, moves = fitted.prior_, point["weights"].copy()
    moves[:, 0] += moves @ fitted.design_.center
    first = [prior.by_feature("initial_mean"), prior.by_feature("initial_scale")]
    expected = stats.norm.logpdf(moves[0], *first).sum()
    expected += stats.norm.logpdf(
        np.diff(moves, axis=0)[:, :2], scale=point["step_scale"][:2]
    ).sum()
    expected += stats.halfcauchy.logpdf(
        point["step_scale"][:2], scale=prior.by_feature("step_scale")[:2].astype(float)
    ).sum()
    model = fitted.model_
    log_prior = model.compile_logp([model["weights"], model["step_scale"]], mode="FAST_COMPILE")
    assert log_prior(point) == pytest.approx(expected)


def test_prior_predictive_draws_follow_the_overrides(walk):
    prior = Prior(
        step_scale={"x0": Fixed(0.7), "x1": 0.1}, initial_mean={"x0": 5}, initial_scale={"x0": 0.2}
    )
    estimator = RandomWalkRegressor("time", prior=prior, random_state=0)
    draws = estimator.sample_prior_predictive(walk.X, walk.y, 1000)
    path = draws["prior/weights"].sel(feature="x0")
    assert_allclose(
        [path[..., 0].mean(), path[..., 0].std(), path.diff("time").std()], [5, 0.2, 0.7], atol=0.02
    )
    assert float(draws["prior/step_scale"].sel(feature="x1").median()) == pytest.approx(
        0.1, rel=0.15
    )
    assert draws["prior_predictive/y"].shape == (1, 1000, 120)
    assert not hasattr(estimator, "design_")


def test_a_prior_is_plain_data(fitted):
    assert Prior.from_dict(json.loads(json.dumps(fitted.prior_.to_dict()))) == fitted.prior_
    assert "step_scale x1 fixed at 0" in " ".join(str(fitted.prior_).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": Prior(step_scale={"x00": 1.0})}, "no 'x00'. Did you mean 'x0'"),
        ({"prior": Prior(step_scale=-1.0)}, "above 0"),
        ({"prior": Prior(nu=5.0)}, "has no nu"),
        ({"prior": {"step": 1.0}}, "no 'step'"),
        ({"family": "gamma"}, "family must be"),
        ({"family": "poisson"}, "Counts are whole"),
        ({"exposure": "x0"}, "exposure is for counts"),
        ({"draws": 0}, "draws must be"),
    ],
)
def test_bad_settings_name_their_cause(walk, options, message):
    with pytest.raises(ValueError, match=message):
        RandomWalkRegressor("time", **options).fit(walk.X, walk.y)


def test_a_short_run_says_that_it_did_not_converge(walk):
    with pytest.warns(ConvergenceWarning, match="too few effective draws"):
        model = RandomWalkRegressor("time", draws=20, chains=1, random_state=0).fit(walk.X, walk.y)
    assert not model.convergence_.ok
    assert "did not converge" in model.idata_.attrs["convergence"]


def test_large_posteriors_keep_fewer_draws_and_say_so(walk, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_KEPT_NUMBERS", 45 * 2 * 30)
    with pytest.warns(UserWarning, match="one draw in 4 is kept"):
        model = RandomWalkRegressor(**QUICK).fit(walk.X, walk.y)
    assert (
        model.idata_["posterior"].sizes["draw"] == model.idata_["sample_stats"].sizes["draw"] == 25
    )


def test_pickle_keeps_the_predictions(walk, fitted):
    assert fitted.model_ is not None
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(copy.predict_interval(walk.X), fitted.predict_interval(walk.X))


def test_rows_without_exposure_are_left_out_and_counted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"time": np.repeat(np.arange(10), 10), "people": rng.uniform(100, 900, 100)})
    y = rng.poisson(0.2 * X.people).astype(float)
    X.loc[:2, "people"], y[1] = [0, np.nan, 0], np.nan
    model = RandomWalkRegressor(family="poisson", exposure="people", **QUICK).fit(X, y)
    assert model.n_left_out_ == 3
    new = pd.DataFrame({"time": 5, "people": [0, 1000]})
    assert_allclose(model.predict(new), [0, 200], rtol=0.05)
    assert_array_equal(model.predict_interval(new)[0], [0, 0])


def test_entities_separate_a_slope_from_differences_between_units():
    rng, unit = np.random.default_rng(0), np.tile(np.arange(20), 10)
    wealth = rng.normal(size=20)[unit]
    X = pd.DataFrame({"time": np.repeat(np.arange(10), 20), "unit": unit})
    X["x"] = wealth + 0.5 * rng.normal(size=200)
    y = X.x + 5 * wealth + 0.3 * rng.normal(size=200)
    model = RandomWalkRegressor(entity="unit", **QUICK).fit(X, y)
    assert_allclose(model.weights_.sel(feature="x"), 1, atol=0.2)
    draws = model.predict_draws(
        pd.DataFrame({"time": 9, "unit": [0, 50, 50, 51], "x": 0.0}), of="mean"
    )
    draws = draws.values.reshape(-1, 4)
    assert draws[:, 0].std() < 0.5 < 3 < draws[:, 1].std()
    assert_array_equal(draws[:, 1], draws[:, 2])
    assert abs(np.corrcoef(draws[:, 1], draws[:, 3])[0, 1]) < 0.4


def test_an_exact_fit_recovers_its_weights(walk):
    model = RandomWalkRegressor("time", random_state=0).fit(walk.X, 2 * walk.X.x0 - walk.X.x1)
    assert_allclose(model.weights_, np.tile([0, 2, -1], (15, 1)), atol=1e-5)
