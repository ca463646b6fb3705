"""Bad input and oversized work get a message that names the cause, from every estimator."""

import signal
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

import bayes_wtk as bw
from bayes_wtk.data import work
from bayes_wtk.data.parameters import RULES
from bayes_wtk.kernels import krein
from bayes_wtk.transport import tiles
from tests.estimators import ESTIMATORS, ON_SERIES, ON_TABLES, example, for_each, output

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@for_each(ESTIMATORS)
def test_silly_parameters_are_named(estimator):
    for name in estimator.get_params().keys() & RULES.keys():
        for value in ("no", -0.5, np.nan, np.inf, [1]):
            model, X, y = example(estimator)
            with pytest.raises(ValueError, match=f"{name} must be"):
                model.set_params(**{name: value}).fit(X, y)


@for_each(ESTIMATORS)
def test_an_infinite_value_is_located(estimator):
    model, X, y = example(estimator)
    X.iloc[5, 1] = np.inf
    with pytest.raises(ValueError, match=r"'price'.* row 5|Series 5 .* step 1|row 5, column 1"):
        model.fit(X, y)


@for_each(filter(is_classifier, ESTIMATORS))
def test_one_class_is_refused(estimator):
    model, X, y = example(estimator)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, ["up"] * len(y))


@for_each([ON_TABLES[2], ON_TABLES[4]])
def test_a_point_estimate_of_a_constant_target_is_that_constant(estimator):
    model, X, y = example(estimator)
    assert_allclose(model.fit(X, np.full(len(y), 2.5)).predict(X), 2.5)


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_units_whose_squares_a_float_cannot_hold_change_nothing(unit):
    model, X, y = example(ON_TABLES[4])
    assert_allclose(model.fit(X, y * unit).predict(X) / unit, model.fit(X, y).predict(X))
    for model, X, y in map(example, ON_SERIES[-2:]):
        assert_allclose(output(model.fit(X * unit, y), X * unit), output(model.fit(X, y), X))


def test_a_table_is_refused_by_column_and_row():
    model, X, y = example(ON_TABLES[2])
    X.index = y.index = X.index + 100
    cases = [
        (X.assign(day=X["day"].mask(X.index == 102)), y, "time column 'day' is missing .* row 102"),
        (X.assign(day=[0, np.inf] * 12), y, "time column 'day' .* row 101 holds 'inf'"),
        (X, y.mask(y.index == 103).to_numpy(), "target y .* row 103"),
        (X, X["day"], "holds dates"),
        (np.ma.masked_equal(np.arange(48.0).reshape(24, 2), 7), y, "'x1' .* row 3"),
    ]
    for table, target, message in cases:
        with pytest.raises(ValueError, match=message):
            model.fit(table, target)
    with pytest.raises(TypeError, match="'region' holds values of type list"):
        model.fit(X.assign(region=[[1]] * 24), y)
    with pytest.raises(ValueError, match="Did you mean 'PRICE'"):
        model.fit(X, y).predict(X.rename(columns={"price": "PRICE"}))
    with pytest.raises(ValueError, match="given as time and entity"):
        model.set_params(entity="day").fit(X, y)


def fit(estimator, n_rows, **columns):
    return estimator.fit(pd.DataFrame({"t": np.arange(n_rows), **columns}), np.arange(n_rows) % 2)


def short_series(n):
    return np.zeros((n, 3)), np.arange(n) % 2


REFUSED = {
    "horizon must be .* whole": lambda: fit(bw.PenalizedRegressor("t", alpha=1), 9).forecast(2.5),
    "each scenario": lambda: fit(bw.PenalizedRegressor("t", alpha=1), 9).forecast({"t": [9, 10]}),
    "lags takes a count": lambda: fit(bw.PenalizedRegressor("t", lags=10**12), 9),
    "cv must be": lambda: fit(bw.PenalizedRegressor("t", alpha=[1, 2], cv=0), 9),
    "prior: .* Did you mean 'step_scale'": lambda: bw.Prior.from_dict({"stepscale": 1}),
    "n_splits must be": lambda: bw.RollingOrigin(n_splits=2.5).origins(9),
    "step_scale must be": lambda: bw.make_random_walk(step_scale=[1, np.nan]),
    "landmarks must give": lambda: bw.KreinSVR().fit(np.eye(3)[:, :2], [1, 2, 3], [0, 3]),
    "limited to 16,384.* such as 7": lambda: bw.pairwise_wtk(np.zeros((2, 100_000)), window=2),
    "99,999 subsequences": lambda: bw.rconvolution_kernel(
        np.zeros((2, 100_000)), window=2, base="rbf"
    ),
}
OVERSIZED = {
    "40,000 x 40,000": lambda: bw.pairwise_wtk(short_series(40_000)[0], window=2),
    "50,000 x 50,000": lambda: bw.rconvolution_kernel(short_series(50_000)[0], window=2),
    "of 50,000 points": lambda: bw.rconvolution_kernel(np.zeros((1, 100_000)), window=0.5),
    "Padding 1,001 series": lambda: bw.pairwise_wtk([np.zeros(10**6), *[[0]] * 1000], window=1),
    "kernel of 20,000 cases": lambda: bw.WTKClassifier("paper").fit(*short_series(20_000)),
    "5,000 landmarks": lambda: bw.WTKClassifier(n_landmarks=5000).fit(*short_series(5000)),
    "20,000 landmarks": lambda: fit(bw.KreinHistoryRegressor("t", n_landmarks=10**6), 20_000),
    "400,000 histories": lambda: fit(bw.KreinHistoryRegressor("t", history=1000), 400_000),
    "300,000 rows of 2,": lambda: fit(
        bw.MaskedDesign("t"),
        300_000,
        **dict.fromkeys("abcde", pd.Categorical(np.arange(300_000) % 500)),
    ),
    "weights that are not zero": lambda: bw.PenalizedSeriesClassifier(l1_ratio=0).fit(
        np.eye(4, 20_000), [0, 1, 0, 1]
    ),
    "Simulate fewer": lambda: bw.make_random_walk(10**6, 10**6),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_argument_is_named(message):
    with pytest.raises(ValueError, match=message):
        REFUSED[message]()


@pytest.mark.parametrize("message", OVERSIZED)
def test_work_that_memory_cannot_hold_is_refused(message):
    with pytest.raises(ValueError, match="GB, and the limit is 8 GB") as refusal:
        OVERSIZED[message]()
    assert message in str(refusal.value)


@pytest.mark.parametrize("machine", [bw.KreinSVC, bw.KreinSVR])
def test_an_svm_that_does_not_converge_raises(machine, monkeypatch):
    monkeypatch.setattr(krein, "_MAX_ITERATIONS", 1000)
    x = np.random.default_rng(0).normal(size=24)
    with pytest.raises(ValueError, match="Lower C"):
        machine(1e15).fit(np.outer(x, x), np.arange(24) % 2)


def test_ctrl_c_does_not_wait_for_a_long_pair():
    released, solvers = threading.Event(), []

    def tile(A, B, upper):
        solvers.append(threading.current_thread())
        signal.raise_signal(signal.SIGINT)
        released.wait(60)

    with pytest.raises(KeyboardInterrupt):
        tiles.pairwise(tile, np.zeros((1, 1, 1)), None, 10**7, 1)
    assert solvers[0] is not threading.current_thread()
    assert solvers[0].is_alive()
    released.set()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr(work, "_QUIET_SECONDS", 0)
    bw.pairwise_wtk(np.eye(3), window=2)
    fit(bw.PenalizedRegressor("t", alpha=[1, 2]), 9)
    shown = capsys.readouterr().err
    assert ("Distances" in shown, "Validating" in shown) == (is_terminal, is_terminal)
