import base64
import re
from xml.etree import ElementTree

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import bayes_wtk as bw
from bayes_wtk.report import plot_calibration, plot_scores, plot_weights
from bayes_wtk.report.exports import weights_table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FEW = {"draws": 100, "tune": 150, "chains": 2, "random_state": 0}
AWKWARD = ["<script>alert(1)</script>", r"$x^\oops$", "=1+1", "_価格"]


def regressors():
    return {
        "posterior": bw.RandomWalkRegressor("day", **FEW),
        "penalized": bw.PenalizedRegressor("day"),
        "krein": bw.KreinHistoryRegressor("day"),
    }


@pytest.fixture(scope="module")
def data():
    """The first weight rises and comes back; the last feature is 0 for the first 10 days."""
    rng = np.random.default_rng(0)
    step = np.repeat(np.arange(30), 8)
    X = pd.DataFrame(rng.normal(size=(len(step), 4)), columns=AWKWARD)
    X.loc[step < 10, AWKWARD[3]] = 0
    y = 3 * np.sin(np.pi * step / 29) * X[AWKWARD[0]] + X[AWKWARD[1]] + rng.normal(0, 0.3, len(X))
    X["day"] = pd.date_range("2021-03-10", periods=30, tz="Europe/Paris")[step]
    return X, y.rename("$y$")


@pytest.fixture(scope="module")
def result(data):
    X, y = data
    return bw.compare(
        regressors(), X, y, future=X.tail(2).assign(day=X["day"] + pd.Timedelta("2D"))
    )


def page_of(result, folder):
    """Return the page without its figures, and the text in the figures."""
    result.to_html(folder / "page.html")
    html, figure = (folder / "page.html").read_text(encoding="utf-8"), r"base64,([^\"]+)"
    figures = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(figure, html)]
    return re.sub(figure, "", html), {text for svg in figures for text in svg.itertext()}


def test_idata_holds_every_method_on_the_posteriors_coordinates(result):
    tree = result.idata
    mean = tree["posterior"]["weights"].mean(("chain", "draw"))
    estimates = tree["estimates"]["weights"]
    assert_allclose(estimates.sel(model="posterior") - mean, 0, atol=1e-12)
    assert_allclose(estimates.sel(model="penalized"), result.estimators["penalized"].weights_)
    assert tree["held_out"]["prediction"].sel(model="krein").notnull().all()
    assert len(az.summary(tree, var_names="noise_scale")) == 1
    assert "held_out" not in result.estimators["posterior"].idata_.children


def test_the_findings_name_a_weight_that_left_and_came_back_and_no_other(result):
    (moved,) = (finding.text for finding in result.findings() if finding.topic == "What moved")
    assert [name in moved for name in AWKWARD] == [True, False, False, False]


def test_the_users_text_stays_text_and_the_page_stands_alone(result, tmp_path):
    html, drawn = page_of(result, tmp_path)
    assert "<script" not in html
    assert "&lt;script&gt;alert(1)" in html
    assert {*AWKWARD, "$y$, mean of each step"} <= drawn
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src\w*|href)="(.*?)"', html)
    )


def test_steps_before_a_feature_varies_are_greyed(result):
    always, late = plot_weights(result.estimators, AWKWARD[2:]).axes
    assert not always.patches
    assert late.patches[0].get_width() == 10


@pytest.fixture(scope="module")
def jump():
    """The slope of x steps from 0 to 3 at time 20."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.arange(400) // 10, "x": rng.normal(size=400)})
    y = 3 * (X["t"] >= 20) * X["x"] + rng.normal(0, 0.5, 400)
    methods = {"P": bw.RandomWalkRegressor("t", **FEW), "Q": bw.PenalizedRegressor("t")}
    return bw.compare(methods, X, y, test_from=34)


def test_the_end_of_a_brief_dip_is_not_given_the_credit_for_a_slow_rise():
    t = np.arange(400) // 10
    y = t / 10 - 3 * np.isin(t, [33, 34]) + np.random.default_rng(0).normal(0, 0.2, 400)
    methods = {"P": bw.RandomWalkRegressor("t", **FEW), "Q": bw.PenalizedRegressor("t")}
    result = bw.compare(methods, pd.DataFrame({"t": t}), y, test_from=38)
    moved = next(finding.text for finding in result.findings() if finding.topic == "What moved")
    assert result.estimators["Q"].change_points_.nlargest(1, "change")["time"].item() == 35
    assert moved.startswith("The level rose")
    assert "puts most" not in moved


def test_a_jump_is_dated_marked_and_set_against_the_static_estimate(jump, tmp_path):
    said = {finding.topic: finding.text for finding in jump.findings()}
    assert "Q puts most of that at 20." in said["What moved"]
    assert "P did better than a model without drift, beyond chance" in said["Best forecast"]
    assert "found nothing" in said["Could pose as drift"]
    (axes,) = plot_weights(jump.with_static, ["x"]).axes
    (dots,) = (line for line in axes.lines if line.get_marker() == "o" and len(line.get_xdata()))
    assert dots.get_xdata().tolist() == [20]
    (static,) = (line for line in axes.lines if line.get_linestyle() == "--")
    assert_allclose(
        static.get_ydata(), np.polyfit(jump.table.X["x"], jump.table.y, 1)[0], rtol=1e-6
    )
    cells = " ".join(re.findall(r"<td.*?>(.*?)</td>", page_of(jump, tmp_path)[0]))
    assert "x Static 0 to 39 100%" in cells


def test_the_score_and_calibration_figures_draw_the_backtests_numbers(jump):
    own = jump.held_out.sel(model="P")
    errors = abs(own["prediction"] - own["observed"]).groupby("time").mean()
    assert_allclose(plot_scores(jump.held_out).axes[0].lines[0].get_ydata(), errors)
    levels, held = plot_calibration(jump.held_out).axes[0].lines[1].get_data()
    assert np.interp(0.9, levels, held) == pytest.approx(jump.summary()["90% coverage"]["P"], 0.03)


def test_exported_bounds_belong_to_their_time_and_feature(jump):
    row = weights_table(jump.weighted).set_index(["method", "time", "feature"]).loc["P", 25, "x"]
    draws = jump.idata["posterior"]["weights"].sel(time=25, feature="x")
    assert_allclose(row, [draws.mean(), *np.quantile(draws, [0.05, 0.95])])


def test_a_target_that_is_a_sum_of_features_is_called_a_leak(data, result):
    X, _ = data
    leaky = bw.compare({"p": bw.PenalizedRegressor("day", alpha=1.0)}, X, X[AWKWARD].sum(axis=1))
    assert leaky.findings()[0].topic == "Likely leak"
    assert "Likely leak" not in [finding.topic for finding in result.findings()]


def test_successes_out_of_trials_score_as_their_single_trials_do(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.arange(20), "n": rng.integers(1, 9, 20)})
    y = rng.binomial(X["n"], 0.3)
    single = np.concatenate([np.arange(n) < k for n, k in zip(X["n"], y, strict=True)])
    grouped = bw.compare({"p": bw.PenalizedClassifier("t", trials="n", static="all")}, X, y)
    spread = X.loc[X.index.repeat(X["n"]), ["t"]]
    expected = bw.compare({"p": bw.PenalizedClassifier("t", static="all")}, spread, single)
    assert_allclose(grouped.summary(), expected.summary(), rtol=1e-6)
    assert "Calibration" in page_of(grouped, tmp_path)[1]


def test_a_page_for_three_classes_draws_and_forecasts_each(data, tmp_path):
    X, y = data[0][["day", AWKWARD[1]]], pd.qcut(data[1], 3, labels=["$a$", "<b>", "_c"])
    methods = {
        "posterior": bw.RandomWalkClassifier("day", **FEW),
        "p": bw.PenalizedClassifier("day"),
    }
    result = bw.compare(methods, X, y, future=X.tail(3))
    html, drawn = page_of(result, tmp_path)
    assert {"$a$", "<b>", "_c"} <= drawn
    assert "in percentage points" in html
    assert_allclose(result.forecast["probability"].sum("class"), 1)


@pytest.fixture(scope="module")
def series():
    rng = np.random.default_rng(0)
    labels = np.tile(["flat", "wave"], 20)
    return rng.normal(0, 0.3, (40, 24)) + np.outer(labels == "wave", np.sin(range(24))), labels


def test_series_are_split_by_class_and_scored_as_scikit_learn_would(series, tmp_path):
    X, y = series
    methods = {
        "wtk": bw.WTKClassifier(),
        "posterior": bw.RandomWalkSeriesClassifier(**FEW),
        "penalized": bw.PenalizedSeriesClassifier(),
        "weak": LogisticRegression().set_params(fit_intercept=False),
    }
    result = bw.compare(methods, X, y)
    held = result.held_out["row"].values
    assert sorted(y[held]) == ["flat"] * 6 + ["wave"] * 6
    weak = methods["weak"].fit(np.delete(X, held, axis=0), np.delete(y, held))
    assert result.summary().loc["weak", "accuracy"] == weak.score(X[held], y[held])
    assert_allclose(result.probabilities()["weak: P(wave)"], weak.predict_proba(X[held])[:, 1])
    assert {"Toward class wave", "Spectrum: wtk", "Transport plan"} <= page_of(result, tmp_path)[1]


def test_ragged_series_leave_out_the_methods_that_need_equal_lengths(series):
    X, y = series
    ragged = [values[: 20 + k % 4] for k, values in enumerate(X)]
    methods = {"wtk": bw.WTKClassifier(), "penalized": bw.PenalizedSeriesClassifier()}
    result = bw.compare(methods, ragged, y, skip_failures=True)
    assert result.summary().index.tolist() == ["wtk"]
    assert "equal length" in result.findings()[-1].text


def test_the_summary_covers_every_origin_at_the_horizon_that_was_asked_for():
    X, y, _ = bw.make_random_walk(24, 3, 1, random_state=0)
    result = bw.compare({"Q": bw.PenalizedRegressor("time")}, X, y, horizon=3)
    tested = result.backtest.sel(model="Q")
    assert np.bincount(tested["horizon"]).tolist() == [0, 12, 12, 12]
    error = abs(tested["prediction"] - tested["observed"]).mean()
    assert result.summary().loc["Q", "MAE"] == pytest.approx(float(error))


def test_series_may_have_more_classes_than_a_table():
    labels = np.repeat(np.arange(60), 2)
    series = labels[:, None] + np.random.default_rng(0).normal(0, 0.01, (120, 4))
    result = bw.compare(
        {"near": KNeighborsClassifier(1)}, series, labels, X_test=series, y_test=labels
    )
    assert result.summary().loc["near", "accuracy"] == 1
