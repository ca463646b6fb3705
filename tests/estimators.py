"""Every public estimator with quick settings, and small data for each."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.utils import get_tags

import bayes_wtk as bw

SHORT_CHAIN = {"chains": 1, "draws": 20, "tune": 20, "random_state": 0}
ON_TABLES = [
    bw.RandomWalkRegressor(0, **SHORT_CHAIN),
    bw.RandomWalkClassifier(0, **SHORT_CHAIN),
    bw.PenalizedRegressor(0, alpha=1e-3),
    bw.PenalizedClassifier(0, alpha=1e-3),
    bw.KreinHistoryRegressor(0, history=2, C=3.0, n_jobs=1),
    bw.KreinHistoryClassifier(0, history=2, C=3.0, n_jobs=1),
    bw.MaskedDesign(0),
]
ON_SERIES = [
    bw.WTKClassifier(n_jobs=1),
    bw.WTKFeatures(n_jobs=1),
    bw.BayesianWTKClassifier(n_components=10, n_jobs=1, **SHORT_CHAIN),
    bw.RandomWalkSeriesClassifier(**SHORT_CHAIN),
    bw.PenalizedSeriesClassifier(alpha=0.01),
]
ESTIMATORS = [*ON_TABLES, *ON_SERIES, bw.KreinSVC(), bw.KreinSVR()]


def name_of(estimator):
    return type(estimator).__name__


def for_each(estimators):
    return pytest.mark.parametrize("estimator", list(estimators), ids=name_of)


def example(estimator):
    """Return a copy of the estimator, and a pandas X and y that it takes."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(24, 4))
    signal = pd.Series(values[:, 0] + 0.5 * rng.normal(size=24), name="y")
    y = signal if is_regressor(estimator) else signal.gt(0).map({True: "up", False: "down"})
    if get_tags(estimator).input_tags.pairwise:
        return clone(estimator), pd.DataFrame(values @ values.T).add_prefix("case"), y
    if estimator in ON_SERIES:
        return clone(estimator), pd.DataFrame(values).add_prefix("step"), y
    X = pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=8).repeat(3),
            "price": values[:, 0],
            "region": np.tile(["west", "east"], 12),
            "size": pd.Categorical(np.tile(["s", "m", "l"], 8)),
        }
    )
    return clone(estimator), X, y


def output(estimator, X):
    """Return the numbers that a fitted estimator gives for X."""
    method = next(
        m
        for m in ("predict_proba", "decision_function", "predict", "transform")
        if hasattr(estimator, m)
    )
    values = getattr(estimator, method)(X)
    return values.toarray() if hasattr(values, "toarray") else values
