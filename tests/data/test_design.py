import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayes_wtk import RollingOrigin, make_random_walk
from bayes_wtk.data import Design
from bayes_wtk.data.lags import Lags


@pytest.fixture
def table():
    return pd.DataFrame(
        {
            "year": [2003, 2000, 2001, 2000, 2003, 2004],
            "price": [5.0, 1, 2, 3, 8, 4],
            "shop": list("abcbca"),
            "law": [0, 0, 0, 0, 1, 1],
        }
    )


@given(st.integers(0, 99), st.sampled_from([None, "intercept", "all", ["x0"]]))
def test_weights_in_the_users_units_predict_the_same(seed, static):
    rng = np.random.default_rng(seed)
    X = make_random_walk(4, 3, 2, random_state=seed).X * [1, 1e3, 1e-3] + [0, 50, -1]
    design, training = Design.fit(X.sample(frac=1, random_state=seed), time="time", static=static)
    weights = rng.normal(size=3)
    assert_allclose(X.assign(time=1) @ design.to_user_units(weights), design.encode(X).x @ weights)
    assert_array_equal(training.starts, [0, 3, 6, 9, 12])


def test_encoding_and_what_counts_as_evidence(table):
    design, training = Design.fit(table.assign(one=1), time="year", static="shop")
    assert design.features == ("intercept", "price", "shop=b", "shop=c", "law", "one")
    assert_array_equal(design.drifts, [True, True, False, False, True, False])
    # The reference, "a", first occurs at step 2.
    assert_array_equal(design.first_varied, [0, 0, 2, 2, 2, 4])
    assert_array_equal(training.index, [1, 3, 2, 0, 4, 5])
    assert_array_equal(design.grid.gaps, [1, 2, 1])


def test_drifting_features_are_not_centred_under_a_static_intercept(table):
    design, _ = Design.fit(
        table[["year", "price", "law"]], time="year", static=["intercept", "law"]
    )
    assert_allclose(design.center, [0, 0, 1 / 3])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"time": None}, "Name the time column"),
        ({}, {"time": "yaer"}, "Did you mean 'year'"),
        ({}, {"static": "prize"}, "Did you mean 'price'"),
        ({"price": [1, 2, np.nan, 4, 5, 6]}, {}, "'price'.* row 2"),
        ({"price": ["1", "2", "1", "?", "2", "1"]}, {}, "numbers and the text '\\?'"),
        ({"shop": ["a", None, "a", "b", "b", "b"]}, {}, "'shop' is missing .* row 1"),
        ({"year": list("uvwxyz")}, {}, "Cannot read 'u' as a time"),
        ({"price": -1}, {"exposure": "price"}, "is negative"),
        ({"trend": [1, 2, 3, 4, 5, 6]}, {"trend": True}, "named 'trend'"),
        ({}, {"season": 1}, "at least 2 time steps"),
    ],
)
def test_bad_tables_name_their_cause(table, change, options, message):
    with pytest.raises(ValueError, match=message):
        Design.fit(table.assign(**change), **{"time": "year", **options})


def test_a_full_set_of_harmonics_spans_the_month_dummies():
    X = pd.DataFrame(index=pd.period_range("2020-01", periods=30, freq="M"))
    design, training = Design.fit(X, season="auto")
    dummies = np.eye(12)[X.index.month - 1]
    assert len(design.features) == 12
    assert_allclose(
        training.rows.x @ np.linalg.lstsq(training.rows.x, dummies)[0], dummies, atol=1e-12
    )
    assert not design.drifts[1:].any()
    assert Design.fit(X, season={12: 1}, drifting_season=True)[0].drifts.all()


@given(st.integers(0, 99))
def test_lags_equal_a_shift_within_each_entity(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"t": np.arange(36) // 3, "unit": np.arange(36) % 3}).sample(
        28, random_state=seed
    )
    y = pd.Series(rng.normal(size=28), X.index)
    lags = Lags.empty([1, 3], is_log=False), y.to_numpy()
    design, training = Design.fit(X, time="t", entity="unit", lags=lags, standardize=False)
    expected = pd.concat([y.sort_index().groupby(X.unit).shift(n) for n in (1, 3)], axis=1)
    assert_allclose(training.rows.x[:, 1:], expected.loc[X.index[training.index]])
    assert training.n_left_out == expected[1].isna().sum()
    assert design.unroll(training.rows) is None


def test_rolling_origin_keeps_steps_whole_and_in_order():
    X = make_random_walk(10, 3, 1, random_state=0).X.sample(frac=1, random_state=0)
    splitter, time = RollingOrigin("time", n_splits=3, horizon=2), X.time.to_numpy()
    folds = [(set(time[train]), len(train), set(time[test])) for train, test in splitter.split(X)]
    assert folds == [(set(range(o)), 3 * o, {o, o + 1}) for o in (5, 6, 8)]
    assert splitter.get_n_splits(X) == 3


def test_simulated_weights_move_as_asked():
    X, y, weights = make_random_walk(2000, 1, 2, step_scale=[0.5], noise_scale=0.1, random_state=0)
    assert_allclose(weights.diff("time").std("time"), [0, 0.5, 0], atol=0.02)
    assert np.std(y - (X.assign(time=1) * weights.values).sum(axis=1)) == pytest.approx(
        0.1, rel=0.05
    )
