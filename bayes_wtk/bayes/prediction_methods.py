"""The methods through which a posterior predicts a table's rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.bayes.prediction import Predictive
from bayes_wtk.data.contract import check_same_order
from bayes_wtk.data.design import Design, Rows
from bayes_wtk.data.estimator import as_target, numeric_target
from bayes_wtk.data.parameters import check_parameters


class PredictionMethods:
    design_: Design

    def predict_interval(self, X: Any, prob: float = 0.9) -> np.ndarray:
        """Return (rows, 2) equal-tailed bounds that hold the outcome with probability `prob`."""
        check_parameters(prob=prob)
        return self._predictive(X).interval(prob)

    def predict_draws(self, X: Any, of: str = "outcome") -> xr.DataArray:
        """Return (chain, draw, row) draws of the "outcome", or of its "mean".

        A draw follows one walk through all the rows' times, so sums and differences over rows have
        the right spread. Classes are drawn as positions in `classes_`.
        """
        return self._by_row(self._predictive(X).draws(of))

    def iter_draws(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield `predict_draws(X)` in pieces: some rows' positions, and their (draw, row) draws."""
        return self._predictive(X).outcomes_in_pieces()

    def log_predictive_density(self, X: Any, y: Any) -> np.ndarray:
        """Return the log of the predictive density, or probability, of each row's outcome."""
        check_same_order(X, y)
        predictive = self._predictive(X)
        return predictive.log_density(self._outcomes(as_target(y, len(predictive.rows.x))))

    def _outcomes(self, target: pd.Series) -> np.ndarray:
        return numeric_target(target)

    def _encode(self, X: Any) -> Rows:
        return self.design_.encode(X)

    def _predictive(self, X: Any) -> Predictive:
        rows = self._encode(X)
        if rows.entity is not None:
            is_new, labels = rows.entity < 0, self.design_.as_table(X)[self.design_.roles.entity]
            rows.entity[is_new] = -1 - pd.factorize(labels[is_new])[0]
        return self._predictive_of(rows)

    def _predictive_of(self, rows: Rows) -> Predictive:
        raise NotImplementedError

    def _by_row(self, values: np.ndarray) -> xr.DataArray:
        dims = ("chain", "draw", "row", "class")[: values.ndim]
        coords = {dim: np.arange(size) for dim, size in zip(dims, values.shape, strict=True)}
        if "class" in dims:
            coords["class"] = vars(self)["classes_"]
        return xr.DataArray(values, coords, dims)
