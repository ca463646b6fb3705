"""A classifier of series, with a weight for each position and a penalty on its increments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayes_wtk.data.contract import LikeliestClassMixin, fresh_fit
from bayes_wtk.data.estimator import estimator_parameters, series_classes
from bayes_wtk.data.parameters import is_whole
from bayes_wtk.data.series import as_equal_length, deviation
from bayes_wtk.data.splits import dealt_folds
from bayes_wtk.data.work import progress
from bayes_wtk.kernels.threads import single_blas_thread
from bayes_wtk.penalized.families import class_outcomes, class_probabilities
from bayes_wtk.penalized.validation import checked_grid
from bayes_wtk.penalized.working_set import static_path

# The automatic alphas, as shares of the least one that leaves every weight at zero.
_GRID = np.geomspace(1, 1e-5, 16)
# Validation ends once this many alphas in a row have not lowered the loss by `_LEAST_GAIN`.
_PATIENCE = 4
_LEAST_GAIN = 1e-3


@estimator_parameters
class PenalizedSeriesClassifier(LikeliestClassMixin, BaseEstimator):
    """Logistic regression on series of equal length, whose weight changes at few positions.

        logit = intercept + Σ_t β_t x_t = intercept + Σ_s δ_s Σ_{t>=s} x_t,    β_t = δ_1 + ... + δ_t

    It minimises mean log loss + alpha·l1_ratio·‖δ‖₁ + ½·alpha·(1 - l1_ratio)·‖δ‖², with each
    channel standardized as a whole. The first weight is penalized too, because a z-normalised
    series does not determine it. With more than two classes, each has its own weights.

    Parameters
    ----------
    alpha : a number, several to cross-validate by log loss, or None to propose them.
    l1_ratio : a number from 0 to 1.
    cv : the number of stratified folds.

    Attributes
    ----------
    weights_ : β over (channel, position), in the series' units; with more than two classes,
        "class" comes first.
    intercept_ : (1,) or (classes,).
    alpha_ : the alpha used.
    validation_curve_ : the held-out log loss over "alpha", or None if there was no choice.
    """

    alpha: float | Sequence[float] | None = None
    l1_ratio: float = 0.9
    cv: int = 5

    @fresh_fit
    @single_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        """Fit (series, time) or (series, channel, time) values."""
        alphas = checked_grid(self.alpha, self.l1_ratio)[0]
        if np.ndim(self.l1_ratio) or self.l1_ratio is None:
            raise ValueError(f"l1_ratio must be one number from 0 to 1, not {self.l1_ratio!r}.")
        if alphas is not None and alphas[-1] == 0:
            raise ValueError(
                "alpha must be positive: without a penalty the weights are not unique."
            )
        if not (is_whole(self.cv) and self.cv >= 2):
            raise ValueError(f"cv must be a whole number of at least 2, not {self.cv!r}.")
        series = as_equal_length(X)
        self.classes_, codes = series_classes(y, len(series))
        self.n_features_in_ = series.shape[-1]
        mean = series.mean(axis=0)
        # Taking off one series first makes the deviation of a constant channel exactly zero.
        moved = series - series[0]
        scale = deviation(moved - moved.mean(axis=0), (0, 2))[:, None]
        sums = np.flip(np.flip((series - mean) / scale, -1).cumsum(-1), -1)
        x = np.vstack([np.ones(len(series)), sums.reshape(len(series), -1).T])
        family, outcome = class_outcomes(codes, len(self.classes_))

        if alphas is None:
            pull = x[1:] @ (outcome - outcome.mean(axis=1, keepdims=True)).T / len(series)
            alphas = _GRID * (np.abs(pull).max() or 1.0) / max(self.l1_ratio, 1e-3)
        self.validation_curve_ = None if len(alphas) == 1 else self._validate(x, codes, alphas)
        best = 0 if self.validation_curve_ is None else np.argmin(self.validation_curve_.data)
        self.alpha_ = float(alphas[best])
        *_, theta = static_path(family, x, outcome, alphas[: best + 1], self.l1_ratio)

        weights = theta[1:].T.reshape(-1, *mean.shape).cumsum(axis=-1) / scale
        self.intercept_ = theta[0] - np.einsum("kct,ct->k", weights, mean)
        coords = {"channel": np.arange(len(mean)), "position": np.arange(mean.shape[1])}
        if len(weights) > 1:
            coords = {"class": self.classes_, **coords}
            self.intercept_ -= self.intercept_.mean()
        values = weights if len(weights) > 1 else weights[0]
        self.weights_ = xr.DataArray(values, coords=coords, dims=list(coords), name="weights")
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (series, classes) probabilities."""
        check_is_fitted(self)
        series = as_equal_length(X, self.weights_.shape[-2:])
        weights = self.weights_.to_numpy().reshape(len(self.intercept_), -1)
        return class_probabilities(
            self.intercept_[:, None] + weights @ series.reshape(len(series), -1).T
        )

    def _validate(self, x: np.ndarray, codes: np.ndarray, alphas: np.ndarray) -> xr.DataArray:
        tests = dealt_folds(codes, self.cv)
        if not tests:
            raise ValueError("Every class has one series, so alpha cannot be validated. Give one.")
        family, y = class_outcomes(codes, len(self.classes_))
        by_fold = [static_path(family, x[:, ~t], y[:, ~t], alphas, self.l1_ratio) for t in tests]
        paths = zip(*by_fold, strict=True)
        losses: list[float] = []
        for thetas in progress(paths, "Validating", len(alphas)):
            held_out = [
                family.loss(theta.T @ x[:, test], y[:, test])
                for theta, test in zip(thetas, tests, strict=True)
            ]
            losses.append(np.concatenate(held_out).mean())
            stalled = (
                min(losses[-_PATIENCE:]) > min(losses[:-_PATIENCE], default=np.inf) - _LEAST_GAIN
            )
            if self.alpha is None and stalled and len(losses) > len(alphas) // 3:
                break
        return xr.DataArray(losses, coords={"alpha": alphas[: len(losses)]}, name="loss")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
