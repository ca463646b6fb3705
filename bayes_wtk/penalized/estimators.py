"""The penalized regressor and classifier."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from bayes_wtk.data.columns import Column
from bayes_wtk.data.contract import LikeliestClassMixin
from bayes_wtk.data.design import Rows
from bayes_wtk.data.estimator import (
    class_target,
    count_target,
    estimator_parameters,
    numeric_target,
    successes_target,
)
from bayes_wtk.data.parameters import check_choice
from bayes_wtk.penalized.base import Outcome, PenalizedEstimator
from bayes_wtk.penalized.families import (
    Binomial,
    Gaussian,
    Poisson,
    class_outcomes,
    class_probabilities,
)
from bayes_wtk.penalized.relevance import Noise

# Beside the target's variance. Sums of squares cannot resolve a noise variance much below it.
_LEAST_VARIANCE = 1e-12


@estimator_parameters
class PenalizedRegressor(RegressorMixin, PenalizedEstimator):
    """Regression whose weights β_t = δ_1 + ... + δ_t drift, with a penalty on their increments.

        1/(2n) Σ (y_i - x_iᵀβ_t(i))² + alpha·l1_ratio·‖δ‖₁ + ½·alpha·(1 - l1_ratio)·‖δ‖²

    For counts, the first term is half the mean deviance of y ~ Poisson(exposure·exp(xᵀβ_t)). See
    `PenalizedEstimator` for the other penalties, parameters and attributes.

    Parameters
    ----------
    family : "gaussian" or "poisson".
    """

    family: str = "gaussian"

    def predict(self, X: Any) -> np.ndarray:
        """Return the expected outcome. A time in a gap interpolates; a later one keeps the last."""
        return self._expected(self._encode_recursively(X, self._expected))

    def _expected(self, rows: Rows) -> np.ndarray:
        eta = self._predictor(rows)
        if self.family == "gaussian":
            return eta[0]
        return np.exp(eta[0]) * (1.0 if rows.exposure is None else rows.exposure)

    def _outcome(self, target: pd.Series, rows: Rows, weight: np.ndarray) -> Outcome:
        check_choice("family", self.family, ("gaussian", "poisson"))
        if self.family == "poisson":
            counts = count_target(target)
            if not counts.any():
                raise ValueError("Every count is zero, so there is no rate to estimate.")
            return Outcome(Poisson(), counts[None], weight, Noise(_size(weight), len(counts)))
        if self.exposure is not None:
            raise ValueError('exposure is for counts: pass family="poisson" with it.')
        y = numeric_target(target)
        center = y[0] + np.average(y - y[0], weights=weight)
        largest = np.abs(y - center).max() or 1.0
        spread = largest * np.sqrt(np.average(((y - center) / largest) ** 2, weights=weight)) or 1.0
        scale = spread if self.standardize else 1.0
        noise = Noise(_size(weight), len(y), _LEAST_VARIANCE * (spread / scale) ** 2)
        return Outcome(Gaussian(), (y[None] - center) / scale, weight, noise, center, scale)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags


@estimator_parameters
class PenalizedClassifier(LikeliestClassMixin, PenalizedEstimator):
    """Logistic regression whose weights β_t = δ_1 + ... + δ_t drift, with penalized increments.

        mean log loss + alpha·l1_ratio·‖δ‖₁ + ½·alpha·(1 - l1_ratio)·‖δ‖²

    With two classes, xᵀβ_t is the log odds of the second. With more, each class has its own
    weights, under a softmax. See `PenalizedEstimator` for the other parameters and attributes.

    Parameters
    ----------
    trials : the column of trials, of which y counts the successes. The classes are then 0 and 1.
    """

    trials: Column | None = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) probabilities."""
        return class_probabilities(self._predictor(self._encode_recursively(X, self._expected)))

    def _expected(self, rows: Rows) -> np.ndarray:
        chance = class_probabilities(self._predictor(rows))[:, 1]
        return chance if rows.trials is None else chance * rows.trials

    def _outcome(self, target: pd.Series, rows: Rows, weight: np.ndarray) -> Outcome:
        if self.exposure is not None:
            raise ValueError("exposure is for counts; a classifier takes `trials`.")
        if rows.trials is None:
            self.classes_, codes = class_target(target)
            family, y = class_outcomes(codes, len(self.classes_))
            return Outcome(family, y, weight, Noise(_size(weight), 0))
        self.classes_ = np.array([0, 1])
        rate = successes_target(target, rows.trials) / rows.trials
        if not rate.any() or (rate == 1).all():
            raise ValueError("The trials have one class only: all failed, or all succeeded.")
        n_trials = _size(weight) * np.average(rows.trials, weights=weight)
        noise = Noise(n_trials, len(rate) if rows.trials.max() > 1 else 0)
        return Outcome(Binomial(), rate[None], weight * rows.trials, noise)

    def _leading(self) -> dict[str, np.ndarray]:
        return {"class": self.classes_} if len(self.classes_) > 2 else {}

    def _trials(self) -> Column | None:
        return self.trials


def _size(weight: np.ndarray) -> float:
    """Whole weights are frequencies. Others are relative, and worth Kish's effective size."""
    if (weight == np.round(weight)).all():
        return float(weight.sum())
    return float(weight.sum() ** 2 / (weight @ weight))
