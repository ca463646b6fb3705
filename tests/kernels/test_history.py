import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from bayes_wtk import KreinHistoryClassifier, KreinHistoryRegressor
from bayes_wtk.kernels.panel import Panel


def wave(n_steps=120, rows_per_step=1):
    rng = np.random.default_rng(0)
    time = np.repeat(np.arange(n_steps), rows_per_step)
    X = pd.DataFrame({"t": time, "x": rng.normal(size=len(time))})
    return X, 3 * np.sin(time * np.pi / 6) + X["x"].to_numpy() + 0.1 * rng.normal(size=len(time))


def test_histories_hold_only_earlier_records_of_the_same_entity():
    entity, position = np.array([1, 0, 0, 0, 1]), np.array([0.0, 0, 1, 1, 5])
    panel, _ = Panel.of(entity, position, np.array([[7.0], [1], [2], [4], [8]]))
    histories = panel.histories(np.array([0, 0, 1, 1, -1]), np.array([1, 9, 5, 5.5, 9]), 2)
    assert_array_equal(histories[:, 0], [[0, 1], [1, 3], [0, 7], [7, 8], [0, 0]])


@pytest.mark.parametrize("rows_per_step", [1, 30])
def test_recursive_forecast_follows_a_cycle_and_a_feature(rows_per_step):
    X, y = wave(rows_per_step=rows_per_step)
    past = X["t"] < 108
    model = KreinHistoryRegressor("t", n_landmarks=150).fit(X[past], y[past])
    assert model.score(X[~past], y[~past]) > 0.8


def test_lags_only_lengthen_the_history():
    X, y = wave(40)
    expected = KreinHistoryRegressor("t", history=15).fit(X, y).predict(X)
    assert_array_equal(KreinHistoryRegressor("t", lags=[1, 15]).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("terms", [{}, {"season": 2 * np.pi, "trend": True}])
def test_skipped_steps_are_forecast_on_the_way(terms):
    model = KreinHistoryRegressor("t", **terms)
    model.fit(pd.DataFrame({"t": range(60)}), np.sin(np.arange(60)))
    path = model.forecast(6)["prediction"].to_numpy()
    assert_allclose(model.predict(pd.DataFrame({"t": [65, 62]})), path[[5, 2]], atol=1e-9)
    assert_allclose(path, np.sin(np.arange(60, 66)), atol=0.25)


def test_a_prediction_reads_no_target_from_its_own_time_or_later():
    X, y = wave(60)
    model = KreinHistoryRegressor("t").fit(X, y)
    queries = pd.DataFrame({"t": [-5, 20, 29.5, 30, 31], "x": 0.0})
    before = model.predict(queries)
    model.panel_.values[30:, -1] += 5
    after = model.predict(queries)
    assert_array_equal(after[:-1], before[:-1])
    assert after[-1] != before[-1]


def test_later_rows_do_not_change_an_earlier_forecast():
    X, y = wave(70)
    model = KreinHistoryRegressor("t").fit(X[:60], y[:60])
    assert_allclose(model.predict(X[60:])[:3], model.predict(X[60:63]))


@pytest.mark.parametrize("n_landmarks", [300, 40])
def test_units_and_row_order_change_nothing(n_landmarks):
    X, y = wave(40, 3)
    future = pd.DataFrame({"t": [10, 40, 41], "x": [0.5, -1, 1]})
    model = KreinHistoryRegressor("t", n_landmarks=n_landmarks)
    expected = model.fit(X, y).predict(future)
    order = np.random.default_rng(0).permutation(len(y))
    model.fit(7 * X.iloc[order] + 100, 1000 * y[order] - 3)
    assert_allclose((model.predict(7 * future + 100) + 3) / 1000, expected, atol=5e-3)


def test_entities_keep_their_own_rates_and_counts_follow_exposure():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.repeat(range(25), 3), "unit": ["a", "b", "c"] * 25})
    X["size"] = rng.uniform(500, 1500, 75)
    y = rng.poisson(X["size"] * np.tile([0, 0.3, 1], 25))
    model = KreinHistoryRegressor("t", entity="unit", exposure="size").fit(X, y)
    future = pd.DataFrame({"t": 26, "unit": ["a", "b", "c", "c", "new"], "size": 1000.0})
    future.loc[3, "size"] = 10
    counts = model.predict(future)
    assert_allclose(counts[:3], [0, 300, 1000], atol=60)
    assert counts[3] == pytest.approx(counts[2] / 100)
    assert counts.min() >= 0


@pytest.mark.parametrize(("edges", "rows_per_step"), [([2.5], 20), ([-1.5, 1.5], 2)])
def test_classifier_beats_the_base_rate(edges, rows_per_step):
    X, score = wave(rows_per_step=rows_per_step)
    y, past = np.array(["low", "mid", "top"])[np.digitize(score, edges)], X["t"] < 108
    model = KreinHistoryClassifier("t").fit(X[past], y[past])
    probabilities = model.predict_proba(X[~past])
    base = np.tile(np.unique(y[past], return_counts=True)[1] / past.sum(), (np.sum(~past), 1))
    assert log_loss(y[~past], probabilities) < 0.6 * log_loss(y[~past], base)
    assert_array_equal(model.predict(X[~past]), model.classes_[probabilities.argmax(axis=1)])


def test_tiny_and_degenerate_tables():
    X = pd.DataFrame({"t": [0, 0, 0, 0], "x": [0.0, 1, 2, 3]})
    assert_allclose(KreinHistoryRegressor("t").fit(X, [2.5] * 4).predict(X + 1), 2.5)
    probabilities = KreinHistoryClassifier("t").fit(X, [0, 0, 0, 1]).predict_proba(X + 1)
    assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "options", [{"history": 0}, {"history": 10**6}, {"window": 13}, {"n_landmarks": 0}, {"C": 0}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KreinHistoryRegressor("t", **options).fit(*wave(20))
