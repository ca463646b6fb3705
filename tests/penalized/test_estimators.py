"""The estimators as a user meets them: defaults, units, outputs and bad input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from bayes_wtk import PenalizedClassifier, PenalizedRegressor, RollingOrigin, make_random_walk
from bayes_wtk.penalized.penalties import PENALTIES


def small(**options):
    return make_random_walk(15, 20, 3, step_scale=[0.3], random_state=1, **options)


def spread(model, features):
    return np.ptp(model.weights_.sel(feature=features).to_numpy(), axis=0)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_default_follows_walks_and_keeps_constant_weights_flat(penalty):
    X, y, truth = make_random_walk(random_state=3)
    model = PenalizedRegressor("time", penalty=penalty).fit(X, y)
    assert not spread(model, [f"x{j}" for j in range(3, 10)]).any()
    assert abs(model.weights_ - truth).drop_sel(feature="intercept").max() < 0.2


def test_default_dates_a_jump_with_one_row_a_step():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), pd.date_range("2020", periods=300), [*"abc"])
    y = np.where(np.arange(300) < 120, 1, 4) * X.a + 5 * X.b + rng.normal(size=300)
    model = PenalizedRegressor().fit(X, y)
    assert not spread(model, ["b", "c"]).any()
    largest = model.change_points_.nlargest(1, "effect").iloc[0]
    assert largest["feature"] == "a"
    assert abs(largest["time"] - X.index[120]) <= pd.Timedelta(days=3)
    assert_allclose(model.weights_.sel(feature="a")[[0, -1]], [1, 4], atol=0.4)


@pytest.mark.parametrize("noise", [1.0, 0.0])
def test_default_is_least_squares_when_nothing_moves(noise):
    X, y, _ = make_random_walk(60, 2, 3, step_scale=0.0, noise_scale=noise, random_state=0)
    model = PenalizedRegressor("time").fit(X, y)
    peer = LinearRegression().fit(X.drop(columns="time"), y)
    assert_allclose(model.weights_[-1], [peer.intercept_, *peer.coef_], atol=1e-7)
    assert model.sparsity_ == 1
    assert model.change_points_.empty


def test_default_follows_walks_without_noise():
    X, y, truth = small(noise_scale=0.0)
    assert_allclose(PenalizedRegressor("time").fit(X, y).weights_, truth, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "family", "scale"),
    [
        (PenalizedClassifier("time"), "bernoulli", 0.2),
        (PenalizedRegressor("time", family="poisson"), "poisson", 0.04),
        (PenalizedRegressor("time", family="poisson"), "negative_binomial", 0.04),
    ],
)
def test_default_for_other_families(model, family, scale):
    X, y, truth = make_random_walk(
        30, 100, 3, step_scale=[scale], initial_scale=0.2, family=family, random_state=0
    )
    model.fit(X, y)
    assert not spread(model, ["x1", "x2"]).any()
    moving = truth.sel(feature="x0")
    assert (model.weights_.sel(feature="x0") - moving).std() < 0.6 * moving.std()


@pytest.mark.parametrize("settings", [{}, {"alpha": 0.003}, {"penalty": "group_step"}])
def test_units_and_row_order_change_nothing_but_the_units(settings):
    X, y, _ = small()
    model = PenalizedRegressor("time", **settings).fit(X, y)
    order = np.random.default_rng(0).permutation(len(X))
    other = X.assign(time=1990 + X.time / 12, x0=1e6 * X.x0 + 3e7, x1=-1e-6 * X.x1)
    refit = clone(model).fit(other.iloc[order], 1e9 + 1e4 * y.iloc[order])
    assert_allclose((refit.predict(other) - 1e9) / 1e4, model.predict(X), atol=1e-6)
    assert_allclose(refit.weights_[:, 1:] * [1e2, -1e-10, 1e-4], model.weights_[:, 1:], atol=1e-6)
    assert refit.sparsity_ == model.sparsity_ < 1


def test_the_chosen_settings_repeat_the_fit():
    X, y, _ = small()
    model = PenalizedRegressor("time").fit(X, y)
    chosen = {name: getattr(model, f"{name}_") for name in ("alpha", "l1_ratio", "penalty_factor")}
    assert_allclose(PenalizedRegressor("time", **chosen).fit(X, y).weights_, model.weights_)


@pytest.mark.parametrize("horizon", [1, 3])
def test_validation_curve_equals_refitting_on_each_fold(horizon):
    X, y, _ = small()
    cv = RollingOrigin("time", n_splits=3, horizon=horizon)
    model = PenalizedRegressor(
        "time", alpha=[0.01, 0.1, 1.0], l1_ratio=[0, 1], cv=cv, standardize=False
    ).fit(X, y)
    curve = model.validation_curve_
    for fold, (train, test) in enumerate(cv.split(X)):
        assert curve["origin"][fold] == X.time[test[0]]
        for l1_ratio, candidate in np.ndindex(2, 3):
            point = curve.sel(l1_ratio=l1_ratio).isel(candidate=candidate, origin=fold)
            alpha = float(point["alpha"]) * len(X) / len(train)
            refit = clone(model).set_params(alpha=alpha, l1_ratio=l1_ratio)
            error = refit.fit(X.iloc[train], y[train]).predict(X.iloc[test]) - y[test]
            assert point["fold_loss"] == pytest.approx(np.mean(error**2) / 2, rel=0.02)
    best = curve.isel(curve["loss"].argmin(...))
    assert (model.alpha_, model.l1_ratio_) == (best["alpha"], best["l1_ratio"])


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_path_equals_separate_fits(penalty):
    X, y, _ = small()
    model = PenalizedRegressor("time", l1_ratio=1, penalty=penalty)
    path = model.path(X, y, np.geomspace(1e-4, 1, 12))
    assert not hasattr(model, "design_")
    for alpha in path["alpha"].to_numpy():
        separate = clone(model).set_params(alpha=alpha).fit(X, y)
        assert_allclose(path.sel(alpha=alpha), separate.weights_, atol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "bernoulli"])
def test_lags_beyond_the_data_are_the_models_own_predictions(family):
    X, y, _ = make_random_walk(
        80, 1, 1, step_scale=0.02, initial_scale=0.3, family=family, random_state=0
    )
    settings = {"time": "time", "lags": 1, "alpha": 0.01}
    if family == "bernoulli":
        model, link = PenalizedClassifier(**settings), expit
    else:
        model = PenalizedRegressor(family=family, **settings)
        link = np.exp if family == "poisson" else np.positive
    weights = model.fit(X[:76], y[:76]).weights_[-1].to_numpy()
    expected = [y[75]]
    for x in X.x0[76:]:
        lag = np.log(expected[-1] + 0.5) if family == "poisson" else expected[-1]
        expected.append(link(weights @ [1, x, lag]))
    future = model.predict_proba(X[76:])[:, 1] if family == "bernoulli" else model.predict(X[76:])
    assert_allclose(future, expected[1:])


def test_default_does_not_inflate_nearly_separated_weights():
    X, y, truth = make_random_walk(step_scale=(1, 2, 1), family="bernoulli", random_state=0)
    fitted = PenalizedClassifier("time", l1_ratio=1).fit(X, y).weights_
    assert 0.75 < (fitted * truth).sum() / (truth**2).sum() < 1.25


def test_gaps_interpolate_and_the_ends_stay_level():
    X, y, _ = small()
    X["time"] *= 4
    model = PenalizedRegressor("time", alpha=1e-3).fit(X, y)
    new = pd.DataFrame({"time": [-9, 8, 9, 99], "x0": 2.0, "x1": 0.0, "x2": 0.0})
    seen = model.weights_.to_numpy() @ [1, 2, 0, 0]
    assert_allclose(model.predict(new), [seen[0], seen[2], 0.75 * seen[2] + seen[3] / 4, seen[-1]])


@pytest.mark.parametrize("settings", [{}, {"alpha": 1e-4}, {"alpha": 1e-4, "l1_ratio": 0}])
def test_no_change_is_dated_before_a_feature_varies(settings):
    X, y, _ = small(intercept_step_scale=2.0)
    X["law"] = 1.0 * (X.time >= 3) * (X.x2 > -4)
    model = PenalizedRegressor("time", **settings).fit(X, y + X.law * X.time)
    changes = model.change_points_.query("feature == 'law'").set_index("time")
    assert changes.index.min() > 3
    assert_allclose(changes["change"], model.increments_.sel(feature="law", time=changes.index))
    assert_allclose(changes["after"], model.weights_.sel(feature="law", time=changes.index))


@pytest.mark.parametrize("n_entities", [5, 1500])
def test_entities_equal_the_within_estimator(n_entities):
    X, y, _ = make_random_walk(6, 1500, 2, step_scale=0.0, random_state=0)
    unit = np.arange(len(X)) % n_entities
    effect = np.random.default_rng(0).normal(size=n_entities)
    X, y = X.assign(unit=unit, x0=X.x0 + 3 * effect[unit]), y + 4 * effect[unit]
    model = PenalizedRegressor("time", entity="unit", alpha=1e3).fit(X, y)
    features = X[["x0", "x1"]]
    within = LinearRegression().fit(*(v - v.groupby(unit).transform("mean") for v in (features, y)))
    assert_allclose(model.weights_[0, 1:], within.coef_, atol=1e-3)
    seen, new = model.predict(X[:1]), model.predict(X[:1].assign(unit=-1))
    assert seen - new == pytest.approx(float(model.entity_effects_.sel(entity=0)))


def test_sample_weights_and_trials_equal_repeated_rows():
    X, _, _ = small()
    rng = np.random.default_rng(0)
    trials = rng.integers(0, 5, len(X))
    successes = rng.binomial(trials, expit(X.x0 * np.sin(X.time / 3)))
    model = PenalizedClassifier("time", alpha=1e-3)
    both, counts = pd.concat([X, X]), np.append(successes, trials - successes)
    labels = np.repeat([1, 0], len(X))
    repeated = clone(model).fit(
        both.iloc[np.arange(len(both)).repeat(counts)], labels.repeat(counts)
    )
    assert repeated.sparsity_ < 1
    assert_allclose(model.fit(both, labels, counts).weights_, repeated.weights_, atol=1e-7)
    model.set_params(trials="n").fit(X.assign(n=trials), successes)
    assert_allclose(model.weights_, repeated.weights_, atol=1e-7)
    assert model.n_left_out_ == np.sum(trials == 0)


@pytest.mark.parametrize("settings", [{}, {"alpha": 1e-3, "l1_ratio": 1}])
def test_relabelling_classes_changes_nothing(settings):
    X, y, _ = make_random_walk(12, 60, 2, step_scale=[0.5], noise_scale=2, random_state=1)
    codes = pd.qcut(y, 4, labels=False)
    first, second = (
        PenalizedClassifier("time", **settings).fit(X, np.array([*names])[codes])
        for names in ("abcd", "cadb")
    )
    assert first.weights_.dims == ("class", "time", "feature")
    assert_allclose(first.predict_proba(X), second.predict_proba(X)[:, [2, 0, 3, 1]], atol=1e-6)
    assert_allclose(first.weights_, second.weights_.sel({"class": [*"cadb"]}), atol=1e-4)
    assert set(first.change_points_["class"]) <= {*"abcd"}
    assert len(first.change_points_)


@pytest.mark.parametrize("n_steps", [1, 2, 3])
@pytest.mark.parametrize("rows", [1, 30])
def test_tiny_tables_and_constant_columns(n_steps, rows):
    X, y, _ = make_random_walk(n_steps, rows, 2, random_state=0)
    X["constant"] = 7.0
    model = PenalizedRegressor("time").fit(X, y)
    assert np.mean((model.predict(X) - y) ** 2) < 2
    assert not model.weights_.sel(feature="constant").any()
    assert_allclose(model.fit(X, np.full(len(X), 0.1)).predict(X), 0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": np.nan}, "alpha must be"),
        ({"alpha": "auto"}, "alpha must be"),
        ({"l1_ratio": 1.5}, "l1_ratio must be"),
        ({"penalty": "scad"}, "penalty must be"),
        ({"gamma": 0}, "gamma must be"),
        ({"family": "gamma"}, "family must be"),
        ({"family": "poisson"}, "Counts are whole"),
        ({"exposure": "size"}, "exposure is for counts"),
        ({"penalty_factor": {"x9": 2}}, "no 'x9'"),
        ({"penalty_factor": 0}, "penalty_factor must be"),
        ({"cv": "kfold"}, "cv must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, y, _ = small()
    with pytest.raises(ValueError, match=message):
        PenalizedRegressor("time", **settings).fit(X.assign(size=1.0), y)


def test_a_problem_too_large_for_memory_is_refused():
    X = pd.DataFrame({"time": np.arange(3000), "store": pd.Categorical(np.arange(3000) % 400)})
    with pytest.raises(ValueError, match="Make some weights static"):
        PenalizedRegressor("time").fit(X, np.arange(3000.0))
