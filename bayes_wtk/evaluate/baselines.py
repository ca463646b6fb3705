"""What a method has to beat: the same regression without drift, and the last value."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, is_classifier

from bayes_wtk.data.columns import Column
from bayes_wtk.data.contract import LikeliestClassMixin
from bayes_wtk.data.design import Design, Roles, Rows
from bayes_wtk.data.estimator import (
    TableEstimator,
    class_target,
    estimator_parameters,
    numeric_target,
)
from bayes_wtk.data.lags import Records
from bayes_wtk.evaluate.weights import predicts_counts
from bayes_wtk.penalized import PenalizedClassifier, PenalizedRegressor

STATIC, NAIVE = "Static", "Naive"


def make_baselines(like: Any, roles: Roles) -> dict[str, Any]:
    """Return the baselines for the estimator `like`. The static one has its terms."""
    columns: dict[str, Any] = {role: name for role, name in vars(roles).items() if name is not None}
    terms = {term: getattr(like, term) for term in ("season", "trend", "lags")}
    # With nothing left to penalize, any alpha gives the maximum-likelihood fit.
    static = {**columns, **terms, "static": "all", "alpha": 1.0}
    if is_classifier(like):
        return {STATIC: PenalizedClassifier(**static), NAIVE: LastShares(**columns)}
    family = "poisson" if predicts_counts(like) else "gaussian"
    return {STATIC: PenalizedRegressor(family=family, **static), NAIVE: LastValue(**columns)}


@estimator_parameters
class _LastStep(TableEstimator):
    trials: Column | None = None

    def _rows(self, X: pd.DataFrame, y: pd.Series) -> tuple[Rows, pd.Series]:
        roles = {role: getattr(self, role) for role in ("time", "entity", "exposure", "trials")}
        self.design_, training = Design.fit(X.filter(roles.values()), **roles)
        return training.rows, y.iloc[training.index]

    def _remember(self, rows: Rows, outcomes: np.ndarray, pull: float) -> None:
        """Average each record's (rows, outputs), with `pull` more trials at the overall mean."""
        self._records, record = Records.of(rows.entity, rows.position)
        overall = outcomes.sum(axis=0) / rows.sizes.sum()
        totals = np.column_stack([np.bincount(record, column) for column in outcomes.T])
        means = (totals + pull * overall) / (np.bincount(record, rows.sizes)[:, None] + pull)
        self._means = np.vstack([means, overall])

    def _latest(self, rows: Rows) -> np.ndarray:
        return self._means[self._records.before(rows.entity, rows.position, [1])[0]]


@estimator_parameters
class LastValue(RegressorMixin, _LastStep):
    """Repeats the mean, or the rate, of the entity's last step. A new entity gets the overall."""

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        rows, target = self._rows(X, y)
        self._remember(rows, numeric_target(target)[:, None], pull=0.0)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        rows = self._encode(X)
        return self._latest(rows)[:, 0] * rows.sizes


@estimator_parameters
class LastShares(LikeliestClassMixin, _LastStep):
    """Repeats the class shares of the entity's last step, with one more case at the overall."""

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        rows, target = self._rows(X, y)
        if rows.trials is None:
            self.classes_, codes = class_target(target)
            counts = np.eye(len(self.classes_))[codes]
        else:
            self.classes_, successes = np.arange(2), numeric_target(target)
            counts = np.column_stack([rows.trials - successes, successes])
        self._remember(rows, counts, pull=1.0)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._latest(self._encode(X))
