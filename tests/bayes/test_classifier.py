import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from bayes_wtk import RandomWalkClassifier, RandomWalkRegressor, make_random_walk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"time": "time", "draws": 250, "tune": 150, "chains": 2, "random_state": 0}


@pytest.fixture(scope="module")
def campaign():
    """The effect of "email" rises by 2 logits, and "sms" first occurs at step 6."""
    rng, time = np.random.default_rng(0), np.repeat(np.arange(12), 400)
    channel = rng.choice(["call", "email", "sms"], len(time))
    channel[(channel == "sms") & (time < 6)] = "call"
    X = pd.DataFrame({"time": time, "channel": channel, "age": rng.normal(40, 10, len(time))})
    p = expit(-1 + (channel == "email") * time * 2 / 11 + 0.05 * (X.age - 40))
    y = np.where(rng.random(len(time)) < p, "yes", "no")
    return X, p, RandomWalkClassifier(**QUICK).fit(X, y)


def test_probabilities_follow_the_truth_under_any_labels(campaign):
    X, p, model = campaign
    assert list(model.classes_) == ["no", "yes"]
    assert np.abs(model.predict_proba(X)[:, 1] - p).mean() < 0.03
    assert np.mean((model.predict(X) == "yes") == (p > 0.5)) > 0.9


def test_a_row_is_predicted_alike_in_any_company(campaign):
    X, _, model = campaign
    future = X[:20].assign(time=np.arange(20) * 1.5)
    assert_allclose(model.predict_proba(future)[17], model.predict_proba(future[17:18])[0])


def test_a_new_category_is_the_average_one(campaign):
    rows = pd.DataFrame({"time": 11, "channel": ["call", "fax", "email"], "age": 40})
    with pytest.warns(UserWarning, match="'fax'"):
        call, fax, email = campaign[2].predict_proba(rows)[:, 1]
    assert call < fax < email


def test_drift_table_finds_the_move_and_skips_steps_without_evidence(campaign):
    model = campaign[2]
    table = model.drift_table(threshold={"channel": 1.0})
    email = table.loc["channel=email"]
    assert (email.column, email.reference, email.start, email.end) == ("channel", "call", 0, 11)
    assert email.lower < 2 < email.upper
    draws = model.idata_["posterior/weights"].sel(feature="channel=email")
    assert email.probability == float((abs(draws[..., -1] - draws[..., 0]) > 1).mean()) > 0.95
    assert email.points_lower < 100 * (expit(1) - expit(-1)) < email.points_upper
    assert table.loc["channel=sms", "start"] == 6
    assert table.loc["age", "lower"] < 0 < table.loc["age", "upper"]
    assert "channel=sms" not in model.drift_table(1, 5.5).index
    with pytest.raises(ValueError, match="is after end"):
        model.drift_table(5, 1)


def test_drift_of_counts_is_a_rate_ratio():
    X = pd.DataFrame({"time": pd.date_range("2020-01", periods=12, freq="MS").repeat(30)})
    y = np.random.default_rng(0).poisson(np.geomspace(20, 60, 12).repeat(30))
    model = RandomWalkRegressor(family="poisson", **QUICK).fit(X, y)
    assert model.drift_table("2020-01", "2020-12").rate_ratio.item() == pytest.approx(3, rel=0.1)


def test_successes_out_of_trials_equal_their_rows():
    X, y, _ = make_random_walk(6, 200, 1, step_scale=0.1, family="bernoulli", random_state=0)
    X["x0"] = X.x0.round()
    counts = y.groupby([X.time, X.x0]).agg(["sum", "size"]).reset_index()
    rows = RandomWalkClassifier(**QUICK).fit(X, y)
    merged = RandomWalkClassifier(trials="size", **QUICK).fit(
        counts.drop(columns="sum"), counts["sum"]
    )
    assert_allclose(merged.predict_proba(X), rows.predict_proba(X), atol=0.02)
    with pytest.raises(ValueError, match="successes out of"):
        merged.fit(counts.drop(columns="sum"), counts["size"] + 1)


def test_multiclass_treats_classes_alike_and_works_in_pymc():
    X, y, _ = make_random_walk(5, 40, 1, step_scale=0.3, random_state=0)
    X["shop"], codes = np.arange(200) % 4, np.digitize(y, np.quantile(y, [0.2, 0.6]))
    one, other = (
        RandomWalkClassifier("time", entity="shop", draws=500, random_state=0).fit(X, labels[codes])
        for labels in (np.array(["a", "b", "c"]), np.array(["c", "a", "b"]))
    )
    assert one.weights_.dims == ("class", "time", "feature")
    assert_allclose(one.weights_.sum("class"), 0, atol=1e-12)
    future = X.assign(time=X.time + 2)
    assert_allclose(one.predict_proba(future), other.predict_proba(future)[:, [2, 0, 1]], atol=0.04)
    assert len(one.drift_table()) == 6
    theirs = pm.compute_log_likelihood(one.idata_.copy(), model=one.model_, progressbar=False)
    assert_allclose(one.add_pointwise()["log_likelihood/y"], theirs["log_likelihood/y"], atol=1e-9)
    prior = one.sample_prior_predictive(X, codes, 5)["prior"]
    assert_allclose(prior["weights"].sum("class"), 0, atol=1e-9)


def awkward(name, family):
    shapes = {"no features": (12, 20, 0), "two steps": (2, 60, 2), "square": (4, 30, 4)}
    shape = shapes.get(name, (100, 1, 1) if name == "a time for each row" else (8, 20, 1))
    X, y, _ = make_random_walk(
        *shape, step_scale=0.03, initial_scale=0.3, family=family, random_state=0
    )
    if name == "constant and duplicated":
        X = X.assign(constant=7.0, copy=X.x0)
    if name == "a step with one class":
        y[X.time == 3] = 0
    if name == "a time for each row":
        X["time"] = np.random.default_rng(0).exponential(size=100).cumsum()
    return X, y


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize(
    "name",
    ["one feature", "no features", "two steps", "square", "constant and duplicated",
     "a step with one class", "a time for each row"],
)  # fmt: skip
def test_awkward_tables_converge(name, family):
    X, y = awkward(name, family)
    kind = RandomWalkRegressor if family == "gaussian" else RandomWalkClassifier
    model = kind("time", random_state=0).fit(X, y)
    assert model.convergence_.ok, model.convergence_
    low, high = model.predict_interval(X).T
    assert np.mean((low <= y) & (y <= high)) > 0.8
