"""Every estimator beside pandas, polars, pickle and scikit-learn's tools, and when fitted again."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

import bayes_wtk as bw
from bayes_wtk.bayes import sampling
from bayes_wtk.transport import tiles
from tests.estimators import ESTIMATORS, ON_SERIES, ON_TABLES, example, for_each, name_of, output

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def in_polars(X):
    frame = pl.DataFrame(X.to_dict("list"))
    if "day" not in X:
        return frame
    return frame.cast({"day": pl.Date, "size": pl.Categorical})


@for_each(ESTIMATORS)
def test_polars_and_pickle_give_what_pandas_gives(estimator):
    model, X, y = example(estimator)
    expected = output(model.fit(X, y), X)
    assert_array_equal(output(pickle.loads(pickle.dumps(model)), X), expected)
    assert_allclose(output(model, in_polars(X)), expected)
    model.fit(in_polars(X), pl.Series(y.tolist()))
    assert_allclose(output(model, X), expected, atol=1e-9)


def test_polars_times_categories_and_forecasts():
    model, X, y = example(ON_TABLES[2])
    frame = in_polars(X).cast({"day": pl.Datetime, "size": pl.Enum(["m", "s", "l"])})
    frame = frame.with_columns(pl.col("day").dt.replace_time_zone("Europe/Paris"))
    model.fit(frame, pl.Series(y.tolist()))
    assert model.design_.features == ("intercept", "price", "region=west", "size=s", "size=l")
    assert str(model.design_.grid.labels.tz) == "Europe/Paris"
    assert_allclose(model.forecast(frame[-3:])["prediction"], model.predict(frame)[-3:])


def test_a_polars_column_of_lists_is_a_ragged_collection():
    ragged = [[0.0, 1.0, 3.0], [2.0, 1.0, 0.0, 5.0]]
    assert_array_equal(*(bw.pairwise_wtk(X, window=2) for X in (pl.Series(ragged), ragged)))


def test_a_backtest_and_a_comparison_take_polars():
    model, X, y = example(ON_TABLES[2])
    expected = bw.backtest({"model": model}, X, y)["prediction"]
    found = bw.backtest({"model": model}, in_polars(X), pl.Series(y.tolist()))["prediction"]
    assert_allclose(found, expected)
    summaries = [
        bw.compare({"model": model}, *table).summary()
        for table in [(X, y), (in_polars(X), pl.Series("y", y.tolist()))]
    ]
    assert str(summaries[0]) == str(summaries[1])


@for_each(ESTIMATORS)
def test_a_grid_search_over_a_pipeline_scores_as_a_loop_does(estimator):
    model, X, y = example(estimator)
    first = [] if get_tags(model).input_tags.pairwise else [FunctionTransformer()]
    X = X if first else X.to_numpy()  # scikit-learn cuts a kernel as an array
    last = [RidgeClassifier()] if hasattr(model, "transform") else []
    pipeline = make_pipeline(*first, model, *last)
    name, values = next(
        (name, values)
        for name, values in {
            "static": [None, "all"],
            "C": [1.0, 9.0],
            "signal": [1.0, 9.0],
            "l1_ratio": [0.1, 0.9],
            "n_components": [2, 4],
        }.items()
        if name in model.get_params()
    )
    cv = (
        bw.RollingOrigin("day", n_splits=1, horizon=3)
        if estimator in ON_TABLES
        else [next(KFold(3).split(X))]
    )
    grid = {f"{name_of(model).lower()}__{name}": values}
    search = GridSearchCV(pipeline, grid, cv=cv, error_score="raise", refit=False).fit(X, y)

    [(train, test)] = cv.split(X) if estimator in ON_TABLES else cv
    X = X if first else pd.DataFrame(X[:, train])
    best = clone(pipeline).set_params(**search.best_params_).fit(X.iloc[train], y[train])
    assert best.score(X.iloc[test], y[test]) == pytest.approx(search.best_score_)


@for_each(ON_SERIES[1:3])
def test_pandas_output_changes_no_number(estimator):
    model, X, y = example(estimator)
    expected = output(model.fit(X, y), X)
    with sklearn.config_context(transform_output="pandas"):
        assert_allclose(output(model.fit(X, y), X), expected)


@for_each([each for each in ESTIMATORS if "n_jobs" in each.get_params()])
def test_a_seed_gives_the_same_result_whatever_n_jobs_is(estimator, monkeypatch):
    # Work this small would otherwise stay on one thread.
    monkeypatch.setattr(sampling, "_SHORTEST_PARALLEL_CALL", 0.0)
    monkeypatch.setattr(tiles, "_MAX_SIDE", 6 if estimator in ON_TABLES else 12)
    model, X, y = example(estimator)
    if "chains" in model.get_params():
        model.set_params(chains=2)
    assert_array_equal(*(output(model.set_params(n_jobs=n).fit(X, y), X) for n in (1, 2)))


class Interrupting:
    def __array__(self, *args, **kwargs):
        raise KeyboardInterrupt


@for_each(ESTIMATORS)
def test_a_refit_that_fails_leaves_nothing_to_predict_with(estimator, tmp_path):
    model, X, y = example(estimator)
    bad = (
        (X.assign(price=np.nan), y) if estimator is ON_TABLES[-1] else (X, np.full(len(y), np.nan))
    )
    bad = (X * np.inf, y) if estimator is ON_SERIES[1] else bad
    for arguments, error in [(bad, ValueError), ((Interrupting(), y), KeyboardInterrupt)]:
        model.fit(X, y)
        with pytest.raises(error):
            model.fit(*arguments)
        with pytest.raises(NotFittedError):
            output(model, X)
        with pytest.raises(NotFittedError):
            bw.save(model, tmp_path / "model.nc")


@for_each(ON_TABLES)
def test_a_refit_keeps_nothing_of_the_fit_before(estimator):
    model, X, y = example(estimator)
    entity = {"entity": "size"} if "entity" in model.get_params() else {}
    model.set_params(**entity).fit(X, y).set_params(**dict.fromkeys(entity))
    array = np.column_stack([np.arange(len(X)) // 3, X["price"]])
    assert vars(model.fit(array, y)).keys() == vars(clone(model).fit(array, y)).keys()


@for_each(ESTIMATORS)
def test_labels_in_another_order_are_not_paired_by_position(estimator):
    model, X, y = example(estimator)
    with pytest.raises(ValueError, match="different orders"):
        model.fit(X, y[::-1])


def test_rows_pair_by_position_where_labels_say_nothing():
    model, X, y = example(ON_TABLES[2])
    expected = model.fit(X, y).predict(X)
    assert_array_equal(model.fit(X, y.set_axis(y.index + 1)).predict(X), expected)
    assert_allclose(model.fit(in_polars(X), y.set_axis(y.index[::-1])).predict(X), expected)
    with pytest.raises(ValueError, match="different orders"):
        model.fit(X, y, sample_weight=pd.Series(1.0, X.index[::-1]))
