import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import LinearRegression, PoissonRegressor

from bayes_wtk import (
    PenalizedClassifier,
    PenalizedRegressor,
    backtest,
    leave_future_out,
    scoreboard,
)
from bayes_wtk.evaluate.backtesting import latest
from bayes_wtk.evaluate.predictions import with_fan


@pytest.mark.parametrize("window", [None, 7])
def test_every_fold_matches_a_loop_over_the_raw_table(mean, shuffled_table, window):
    X, y = shuffled_table(n_steps=30)
    found = backtest({"mean": mean("t")}, X, y, 3, origins=4, test_from=17.5, window=window)
    assert np.unique(found["origin"]).tolist() == [17, 20, 23, 26]
    assert_array_equal(found["time"], X["t"][found["row"].values])
    assert_array_equal(found["observed"], y[found["row"].values])
    assert_array_equal(found["horizon"], found["time"] - found["origin"])
    for origin, fold in found.groupby("origin"):
        train, rows = X["t"].between(origin + 1 - (window or 99), origin), fold["row"].values
        assert sorted(rows) == X.index[X["t"].between(origin + 1, origin + 3)].tolist()
        static = LinearRegression().fit(X[["x"]][train], y[train]).predict(X[["x"]].iloc[rows])
        expected = np.broadcast_arrays(y[train].mean(), static, y[X["t"] == origin].mean())
        assert_allclose(fold["prediction"], expected, atol=1e-7)


def test_scores_overall_and_by_group_are_means_over_the_right_rows(normal, shuffled_table):
    found = backtest({"normal": normal("t")}, *shuffled_table(), 2, origins=12, baselines=False)
    error = (found["prediction"] - found["observed"])[0]
    board = scoreboard(found).loc["normal"]
    assert_allclose(found["scores"].sel(model="normal", score=list(board.index)), board)
    assert_allclose(board[["RMSE", "MAE"]], [np.sqrt(np.mean(error**2)), np.mean(abs(error))])
    assert_allclose(board["log score"], (np.mean(error**2) + np.log(2 * np.pi)) / 2)
    assert board["90% coverage"] == pytest.approx(np.mean(abs(error.values) < 1.645), abs=0.05)
    for by in ("horizon", "time", "origin"):
        expected = abs(error).groupby(by).mean().to_series()
        by_group = scoreboard(found, by)["MAE"].xs("normal", level="method")
        pd.testing.assert_series_equal(by_group, expected, check_names=False)


def test_the_fan_of_a_steps_mean_keeps_the_error_that_its_rows_share(normal, shuffled_table):
    X, y = shuffled_table(n_steps=5, rows_per_step=1500)
    found = latest(backtest({"normal": normal("t")}, X, y, 3, test_from=1, baselines=False))
    assert_array_equal(found["horizon"], np.repeat([1, 1, 2, 3], 1500))
    fan = with_fan(found)["fan"][0]
    assert_allclose(fan[:, -1] - fan[:, 0], [2 * 1.645] * 4, rtol=0.05)


def test_count_baselines_follow_exposure_and_each_entity():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.repeat(np.arange(12), 3), "shop": list("abc") * 12})
    X["hours"] = rng.uniform(1, 9, 36)
    y = rng.poisson(X["hours"] * np.tile([1, 5, 20], 12))
    model = PenalizedRegressor("t", family="poisson", exposure="hours", entity="shop", alpha=1.0)
    naive = backtest({"p": model}, X, y, origins=1).sel(model="Naive")
    assert_allclose(naive["prediction"], (y / X["hours"])[-6:-3] * X["hours"].values[-3:])

    X["shop"] = rng.normal(size=36)
    found = backtest({"p": model.set_params(entity=None)}, X, y, origins=1)
    past, hours = X[:-3], X["hours"].values
    glm = PoissonRegressor(alpha=0, tol=1e-9).fit(past[["shop"]], (y / hours)[:-3], hours[:-3])
    expected = glm.predict(X[["shop"]][-3:]) * hours[-3:]
    assert_allclose(found["prediction"].sel(model="Static"), expected, rtol=1e-4)


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_class_scores_match_scikit_learn(shuffled_table, labels):
    X, noise = shuffled_table(n_steps=16, rows_per_step=12)
    y = np.array(list(labels))[pd.qcut(X["x"] + noise, len(labels), labels=False)]
    found = backtest({"p": PenalizedClassifier("t", alpha=0.1)}, X, y)
    for name, board in scoreboard(found).iterrows():
        own, truth = found.sel(model=name), y[found["row"].values]
        said = own["class"].values[own["predicted"]]
        average = {"pos_label": "b"} if len(labels) == 2 else {"average": "macro"}
        expected = [
            metrics.accuracy_score(truth, said),
            metrics.log_loss(truth, own["probability"].values),
            metrics.brier_score_loss(truth, own["probability"].values, scale_by_half=True),
            metrics.f1_score(truth, said, **average),
        ]
        assert_allclose(board[["accuracy", "log loss", "Brier", "F1"]], expected)
        assert_allclose(leave_future_out(found)[name].elpd, -expected[1] * len(truth))


def test_a_class_first_seen_after_an_origin_counts_as_missed():
    X = pd.DataFrame({"t": np.arange(8)})
    found = backtest({"p": PenalizedClassifier("t", alpha=1.0)}, X, list("cbcccbca"), 3, origins=1)
    expected = metrics.brier_score_loss(list("bca"), [[0, 0.2, 0.8]] * 3, scale_by_half=True)
    board = scoreboard(found).loc["Static"]
    assert_allclose(board[["accuracy", "Brier"]], [1 / 3, expected], rtol=1e-4)


def test_arviz_ranks_the_methods_that_have_a_density(mean, normal, shuffled_table):
    methods = {"off": normal("t", shift=1), "right": normal("t"), "point": mean("t")}
    found = backtest(methods, *shuffled_table(), 2, origins=15, baselines=False)
    table = az.compare(leave_future_out(found, horizon=2), round_to="none")
    assert table.index.tolist() == ["right", "off"]
    expected = -45 * scoreboard(found, "horizon").loc[2, "log score"][table.index]
    assert_allclose(table["elpd"], expected)
    assert az.compare(leave_future_out(found)).loc["right", "weight"] > 0.8
    with pytest.raises(ValueError, match="no predictions at a horizon of 3"):
        leave_future_out(found, horizon=3)


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2001Q1", periods=12, freq="Q"),
        pd.date_range("2021-03-22", periods=12, tz="Europe/Paris"),
    ],
)
def test_origins_keep_the_users_labels_and_actual_features_are_declared(mean, times):
    X, y = pd.DataFrame(index=times), np.arange(12.0)
    found = backtest({"mean": mean(trend=True)}, X, y)
    assert scoreboard(found, "origin").index.levels[0].tolist() == times[8:11].tolist()
    assert_allclose(found["scores"].sel(score="MAE", model=["Static", "Naive"]), [0, 1], atol=1e-6)
    assert found.attrs["features"].startswith("No feature")
    assert "actual features" in backtest({"m": mean()}, X.assign(x=y % 2), y).attrs["features"]


def test_a_dask_cluster_gives_the_same_backtest(shuffled_table):
    from distributed import Client, LocalCluster
    from joblib import parallel_config

    def run():
        return backtest({"p": PenalizedRegressor("t")}, *shuffled_table(n_steps=16), origins=3)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with parallel_config(backend="dask"):
            spread = run()
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    xr.testing.assert_identical(spread, run())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_from": 0}, "test_from must be after 0"),
        ({"test_from": 60}, "no later than 59"),
        ({"test_from": 58, "horizon": 3}, "no room"),
        ({"origins": 60}, "no room"),
        ({"horizon": 0}, "horizon must be a whole number"),
        ({"origins": 2.5}, "origins must be a whole number"),
        ({"window": -1}, "window must be a whole number"),
    ],
)
def test_impossible_folds_are_refused(mean, shuffled_table, options, message):
    with pytest.raises(ValueError, match=message):
        backtest({"mean": mean("t")}, *shuffled_table(), **options)


def test_methods_that_do_not_fit_together_or_fail_are_named(mean, shuffled_table):
    for other, message in [
        (PenalizedClassifier("t"), "classifiers or regressors"),
        (mean("x"), "same `time`"),
        (LinearRegression(), "other is not a table estimator"),
        (mean("t", shift=np.nan), "other: With the rows up to 44: no shift"),
    ]:
        with pytest.raises(ValueError, match=message):
            backtest({"mean": mean("t"), "other": other}, *shuffled_table())
