import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin
from xarray import DataArray

from bayes_wtk.data.estimator import TableEstimator, estimator_parameters
from bayes_wtk.evaluate.holdout import TimedTable
from bayes_wtk.evaluate.scoreboard import lead, scoreboard


@estimator_parameters
class Mean(RegressorMixin, TableEstimator):
    """Predicts N(training mean + shift, 1), with one draw shared by all rows."""

    shift: float = 0.0

    def fit(self, X, y):
        if np.isnan(self.shift):
            raise ValueError("no shift")
        self.times_, self.mean_ = X["t"], np.mean(y) + self.shift
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)

    def predict_draws(self, X):
        z = np.random.default_rng(0).normal(size=(2, 1000, 1))
        return DataArray(self.predict(X) + z)

    def log_predictive_density(self, X, y):
        return -((y - self.mean_) ** 2 + np.log(2 * np.pi)) / 2


@estimator_parameters
class Shares(ClassifierMixin, TableEstimator):
    def fit(self, X, y):
        self.classes_, self.counts_ = np.unique(y, return_counts=True)
        return self

    def predict_proba(self, X):
        return np.tile(self.counts_ / self.counts_.sum(), (len(X), 1))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def shuffled_table(n_steps=60, rows_per_step=3):
    rng = np.random.default_rng(0)
    t = rng.permutation(np.repeat(np.arange(n_steps), rows_per_step))
    return pd.DataFrame({"t": t, "x": rng.normal(size=len(t))}), rng.normal(size=len(t))


def hold_out(methods, X, y, test_from=None, skip_failures=False):
    table = TimedTable.describe(methods, X, y)
    return table.hold_out(methods, table.origin(test_from), skip_failures)


@pytest.mark.parametrize(("test_from", "origin"), [(None, 54), (40, 40), (39.5, 40)])
def test_methods_are_fitted_before_the_origin_and_scored_from_it(test_from, origin):
    X, y = shuffled_table()
    fits = hold_out({"mean": Mean("t")}, X, y, test_from)
    assert fits.estimators["mean"].times_.max() == origin - 1
    is_test = X["t"] >= origin
    assert sorted(fits.predictions["row"].values) == X.index[is_test].tolist()
    error = y[is_test] - y[~is_test].mean()
    board = scoreboard(fits.predictions).loc["mean"]
    assert_allclose(board[["RMSE", "MAE"]], [np.sqrt(np.mean(error**2)), np.mean(abs(error))])
    assert_allclose(board["log score"], (np.mean(error**2) + np.log(2 * np.pi)) / 2)
    assert board["90% coverage"] == pytest.approx(np.mean(abs(error) < 1.645), abs=0.06)


def test_the_fan_of_a_steps_mean_keeps_the_error_that_its_rows_share():
    X, y = shuffled_table(n_steps=4, rows_per_step=1500)
    fan = hold_out({"mean": Mean("t")}, X, y, test_from=1).predictions["fan"][0]
    assert_allclose(fan[:, -1] - fan[:, 0], [2 * 1.645] * 3, rtol=0.05)


@pytest.mark.parametrize(("shift", "test_from", "is_clear"), [(3, 30, True), (3, 58, None)])
def test_a_lead_is_clear_only_with_enough_steps(shift, test_from, is_clear):
    methods = {"off": Mean("t", shift=shift), "right": Mean("t")}
    found = lead(hold_out(methods, *shuffled_table(), test_from).predictions)
    assert found == ("RMSE", "right", "off", is_clear)


def test_a_lead_that_comes_from_one_stretch_of_time_is_not_clear():
    X, y = shuffled_table(rows_per_step=50)
    y[X["t"] >= 54] += 8
    methods = {"low": Mean("t"), "high": Mean("t", shift=1)}
    assert lead(hold_out(methods, X, y, 30).predictions) == ("RMSE", "high", "low", False)


def test_a_class_first_seen_after_the_origin_counts_as_missed():
    X = pd.DataFrame({"t": np.arange(8)})
    board = scoreboard(hold_out({"shares": Shares("t")}, X, list("cbcccbca"), 5).predictions)
    expected = metrics.brier_score_loss(list("bca"), [[0, 0.2, 0.8]] * 3, scale_by_half=True)
    assert_allclose(board.loc["shares", ["accuracy", "Brier"]], [1 / 3, expected])


def test_a_method_that_refuses_is_named_or_skipped():
    methods = {"fine": Mean("t"), "broken": Mean("t", shift=np.nan)}
    with pytest.raises(ValueError, match="broken: no shift"):
        hold_out(methods, *shuffled_table())
    assert hold_out(methods, *shuffled_table(), skip_failures=True).skipped == {
        "broken": "no shift"
    }


@pytest.mark.parametrize(
    ("other", "test_from", "message"),
    [
        (Shares("t"), None, "classifiers or regressors"),
        (Mean("x"), None, "same `time`"),
        (Mean("t"), 0, "test_from must be after 0"),
        (Mean("t"), 60, "no later than 59"),
    ],
)
def test_an_unfair_or_empty_split_is_refused(other, test_from, message):
    with pytest.raises(ValueError, match=message):
        hold_out({"mean": Mean("t"), "other": other}, *shuffled_table(), test_from)
