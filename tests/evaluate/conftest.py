import numpy as np
import pandas as pd
import pytest
from sklearn.base import RegressorMixin

from bayes_wtk.data.estimator import TableEstimator, estimator_parameters


@estimator_parameters
class Mean(RegressorMixin, TableEstimator):
    """Predicts the training mean, plus `shift`."""

    shift: float = 0.0

    def fit(self, X, y):
        if np.isnan(self.shift):
            raise ValueError("no shift")
        self._fit_design(X, y)
        self.mean_ = np.mean(y) + self.shift
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@estimator_parameters
class NormalMean(Mean):
    """Predicts N(mean, 1), with one draw shared by all rows."""

    def iter_draws(self, X):
        draws = self.predict(X) + np.random.default_rng(0).normal(size=(2000, 1))
        for rows in np.array_split(np.arange(len(X)), 2)[::-1]:  # pieces that cut through a step
            if len(rows):
                yield rows, draws[:, rows]

    def log_predictive_density(self, X, y):
        return -((y - self.mean_) ** 2 + np.log(2 * np.pi)) / 2


@pytest.fixture
def mean():
    return Mean


@pytest.fixture
def normal():
    return NormalMean


@pytest.fixture
def shuffled_table():
    def make(n_steps=60, rows_per_step=3):
        rng = np.random.default_rng(0)
        t = rng.permutation(np.repeat(np.arange(n_steps), rows_per_step))
        return pd.DataFrame({"t": t, "x": rng.normal(size=len(t))}), rng.normal(size=len(t))

    return make
