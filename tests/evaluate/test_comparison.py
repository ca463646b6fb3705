import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayes_wtk import RandomWalkRegressor, backtest
from bayes_wtk.evaluate import holdout
from bayes_wtk.evaluate.comparison import TableResults
from bayes_wtk.evaluate.future import predict_future


def test_held_out_scores_are_those_of_the_backtest(mean, shuffled_table):
    X, y = shuffled_table(n_steps=24)
    methods = {"mean": mean("t")}
    results = TableResults.fit(methods, X, y)
    assert results.backtest.identical(backtest(methods, X, y))
    assert results.summary().index.tolist() == ["mean", "Static", "Naive"]
    assert_allclose(results.summary(), results.backtest["scores"])
    assert_allclose(results.static.weights_[-1], np.polyfit(X["x"], y, 1)[::-1], atol=1e-7)


def test_the_horizon_follows_the_future_and_each_row_is_held_out_once(mean, shuffled_table):
    X, y = shuffled_table(n_steps=24)
    future = X[X["t"] < 3].assign(t=lambda rows: rows["t"] + 24)
    results = TableResults.fit({"mean": mean("t")}, X, y, future=future)
    assert results.backtest["horizon"].max() == 3
    assert sorted(results.held_out["row"].values) == X.index[X["t"] >= 18].tolist()


@pytest.mark.filterwarnings("ignore:The sampler did not converge")
def test_a_large_posterior_is_scored_from_two_short_fits(shuffled_table, monkeypatch):
    monkeypatch.setattr(holdout, "_SAMPLED_WEIGHTS", 100)
    X, y = shuffled_table(n_steps=28)
    model = RandomWalkRegressor("t", family="poisson", chains=2, draws=400, random_state=0)
    results = TableResults.fit({"m": model}, X, np.exp(y).round())
    assert results.backtest["fits"].sel(model="m") == 2
    assert sorted(results.held_out["row"].values) == X.index[X["t"] >= 21].tolist()
    assert list(results.convergence) == ["m"]
    assert results.estimators["m"].idata_["posterior"].sizes["draw"] == 400


def test_a_method_that_refuses_can_be_skipped(mean, shuffled_table):
    methods = {"fine": mean("t"), "broken": mean("t", shift=np.nan)}
    results = TableResults.fit(methods, *shuffled_table(n_steps=8), skip_failures=True)
    assert results.skipped == {"broken": "With the rows up to 5: no shift"}
    assert "broken" not in results.summary().index


def test_a_fitted_estimator_forecasts_as_it_did_in_the_comparison(mean, shuffled_table):
    X, y = shuffled_table(n_steps=8)
    future = pd.DataFrame({"t": [9, 8, 9], "x": 0.0})
    results = TableResults.fit({"m": mean("t")}, X, y, future=future)
    assert results.forecast["row"].values.tolist() == [1, 0, 2]
    assert predict_future(results.estimators, future).identical(results.forecast)
