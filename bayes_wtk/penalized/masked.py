"""The masked design, which lets any linear model fit the increments of drifting weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayes_wtk.data.columns import Column
from bayes_wtk.data.contract import fresh_fit
from bayes_wtk.data.design import Design
from bayes_wtk.data.estimator import estimator_parameters, note_columns

# About 6 GB, and within the 32-bit indices that scikit-learn's solvers take.
MAX_ENTRIES = 500_000_000


@estimator_parameters
class MaskedDesign(TransformerMixin, BaseEstimator):
    """Expand a table so that a linear model's coefficients are increments (Stitch Fix's recipe).

        xᵀβ_t = Σ_{s<=t} xᵀδ_s,   so column (s, j) is x_j for the rows at step s or later, else 0.

    The first columns are each feature's first weight, and then come each later step's drifting
    features. The first intercept has no column: it is the linear model's own. A time in a gap
    takes its share of the next increment, and a later time takes them all.

    The result is a sparse matrix with about rows x steps x features / 2 entries, which
    `PenalizedRegressor` and `PenalizedClassifier` never need.

    Parameters
    ----------
    time : the column of numbers, dates or periods; None takes a date or period index.
    static : the columns or features that get no increments, or "all".
    standardize : whether to standardize the features first.
    """

    time: Column | None = field(default=None, kw_only=False)
    static: Column | Sequence[Column] | None = None
    standardize: bool = False

    @fresh_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the steps, the categories and the scaling."""
        self.design_, _ = Design.fit(
            X, time=self.time, static=self.static, standardize=self.standardize
        )
        note_columns(self, X)
        return self

    def transform(self, X: Any) -> sparse.csc_array:
        """Return the (rows, columns) masked design."""
        check_is_fitted(self)
        design = self.design_
        rows, positions = design.encode(X), design.grid.positions
        moving = rows.x[:, design.drifts]
        n_entries = np.searchsorted(positions[:-1], rows.position).sum() * moving.shape[1]
        if n_entries > MAX_ENTRIES:
            raise ValueError(
                f"The masked design would have {n_entries:,} entries, and the limit is "
                f"{MAX_ENTRIES:,}. PenalizedRegressor and PenalizedClassifier do without it."
            )
        blocks = [sparse.csc_array(rows.x[:, 1:])]
        for start, gap in zip(positions[:-1], np.diff(positions), strict=True):
            elapsed = np.clip((rows.position - start) / gap, 0, 1)
            blocks.append(sparse.csc_array(elapsed[:, None] * moving))
        return sparse.hstack(blocks, format="csc")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return "feature" for a first weight, and "feature@time" for an increment."""
        check_is_fitted(self)
        features, times = np.array(self.design_.features), self.design_.grid.labels[1:].astype(str)
        later = [f"{name}@{time}" for time in times for name in features[self.design_.drifts]]
        return np.array([*features[1:], *later], dtype=object)

    def weights(self, coef: Any, intercept: Any = 0.0) -> xr.DataArray:
        """Turn a linear model's `coef_` and `intercept_` into (time, feature) weights."""
        check_is_fitted(self)
        design, coef = self.design_, np.ravel(coef)
        increments = np.zeros((len(design.grid), len(design.features)))
        first, later = np.split(coef, [len(design.features) - 1])
        if len(coef) != len(self.get_feature_names_out()):
            raise ValueError(f"coef has {len(coef)} values, not one for each column of the design.")
        increments[0] = np.append(intercept, first)
        increments[1:, design.drifts] = later.reshape(len(increments) - 1, design.drifts.sum())
        return design.label(design.to_user_units(increments.cumsum(axis=0)))
