"""Predictions of rows whose outcomes are not known yet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.data.columns import as_frame, finite_numbers
from bayes_wtk.data.design import Roles, time_values
from bayes_wtk.data.timegrid import parse_times
from bayes_wtk.evaluate.fitting import Fits, fit_each
from bayes_wtk.evaluate.predictions import predict_table, stack_methods, with_fan
from bayes_wtk.evaluate.timed_table import TimedTable


def predict_future(fits: Mapping[str, Any], future: Any) -> xr.Dataset:
    """Return what fitted estimators predict for the rows of `future`, in order of time."""
    first = next(iter(fits.values()))
    X, rows = _describe(future, first.design_.roles, getattr(first, "classes_", None))
    predictions = {name: predict_table(fit, X, rows) for name, fit in fits.items()}
    return with_fan(stack_methods(predictions, rows))


def fit_and_forecast(
    estimators: Mapping[str, Any], table: TimedTable, future: Any, skip_failures: bool
) -> Fits:
    """Fit on every row, and predict the rows of `future`, if there are any."""
    if future is None:
        return fit_each(estimators, table.X, table.y, lambda _: {}, xr.Dataset(), skip_failures)
    X, rows = _describe(future, table.design.roles, table.rows.indexes.get("class"))
    return fit_each(
        estimators, table.X, table.y, lambda fit: predict_table(fit, X, rows), rows, skip_failures
    )


def _describe(future: Any, roles: Roles, classes: Any) -> tuple[pd.DataFrame, xr.Dataset]:
    X = as_frame(future)
    times = parse_times(time_values(X, roles.time))
    order = np.argsort(times, kind="stable")
    X, trials = X.iloc[order], np.ones(len(X))
    if roles.trials in X:
        trials = finite_numbers(X[roles.trials], f"Column {roles.trials!r}")
    rows = xr.Dataset({"trials": ("row", trials)}, {"row": order, "time": ("row", times[order])})
    if roles.entity in X:
        rows.coords["entity"] = "row", X[roles.entity].to_numpy()
    if classes is not None:
        rows.coords["class"] = classes
    return X, rows
