"""Fitting several methods on the same rows, and predicting the same others."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import clone, is_classifier
from tqdm import tqdm

from bayes_wtk.data.columns import as_frame, finite_numbers
from bayes_wtk.data.design import Design, time_values
from bayes_wtk.data.estimator import as_target, class_target, numeric_target, successes_target
from bayes_wtk.data.timegrid import parse_times
from bayes_wtk.evaluate.predictions import (
    class_outcomes,
    numeric_outcomes,
    predict_table,
    stack_methods,
)

_MAX_HELD_OUT_STEPS = 50
_SHARED_ROLES = ("time", "exposure", "trials")


@dataclass(frozen=True)
class Fits:
    """The fitted estimators by name, their stacked predictions, and why any were skipped."""

    estimators: dict[str, Any]
    predictions: xr.Dataset
    skipped: dict[str, str]


def fit_each(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    predict: Callable[[Any], xr.Dataset],
    rows: xr.Dataset,
    skip_failures: bool,
) -> Fits:
    """Fit a copy of each estimator on (X, y), and `predict` the `rows` with it.

    With `skip_failures`, a method that refuses the data is left out, unless it is the first.
    """
    fitted, predictions, skipped = {}, {}, {}
    progress = tqdm(estimators.items(), unit="method", leave=False, disable=None)
    for name, estimator in progress:
        progress.set_description(f"Fitting {name}")
        try:
            copy = clone(estimator).fit(X, y)
            fitted[name], predictions[name] = copy, predict(copy)
        except ValueError as error:
            if not (skip_failures and fitted):
                raise ValueError(f"{name}: {error}") from error
            skipped[name] = str(error)
    return Fits(fitted, stack_methods(predictions, rows), skipped)


@dataclass(frozen=True)
class TimedTable:
    """The usable rows of a table in time order, ready to be cut at any step.

    Attributes
    ----------
    design : of the whole table. It places rows in time; no fit sees it.
    starts : step t holds the rows starts[t]:starts[t + 1].
    rows : each row's position in the user's table, its time and its outcome.
    """

    X: pd.DataFrame
    y: pd.Series
    design: Design
    starts: np.ndarray
    rows: xr.Dataset

    @classmethod
    def describe(cls, estimators: Mapping[str, Any], X: Any, y: Any) -> TimedTable:
        """Read the table as the estimators do. They must agree on what its rows mean."""
        first = next(iter(estimators.values()))
        roles: dict[str, Any] = {role: getattr(first, role, None) for role in _SHARED_ROLES}
        for name, estimator in estimators.items():
            if is_classifier(estimator) != is_classifier(first):
                raise ValueError("A comparison takes classifiers or regressors, not both.")
            for role, column in roles.items():
                if getattr(estimator, role, None) != column:
                    raise ValueError(f"Give every method the same `{role}`: {name} has another.")
        frame = as_frame(X)
        design, training = Design.fit(frame, entity=first.entity, **roles)
        target, trials = as_target(y, len(frame)).iloc[training.index], training.rows.trials
        if trials is not None:
            successes = successes_target(target, trials)
            rows = class_outcomes(np.column_stack([trials - successes, successes]), np.arange(2))
        elif is_classifier(first):
            classes, codes = class_target(target)
            rows = class_outcomes(np.eye(len(classes))[codes], classes)
        else:
            rows = numeric_outcomes(numeric_target(target))
        time = design.grid.labels[training.step]
        rows = rows.assign_coords(row=training.index, time=("row", time))
        return cls(frame.iloc[training.index], target, design, training.starts, rows)

    def origin(self, test_from: Any = None) -> int:
        """Return the first step at or after `test_from`; by default, that of the last tenth."""
        grid = self.design.grid
        if len(grid) < 2:
            raise ValueError("The table has one time step only, so none can be held out.")
        if test_from is None:
            return len(grid) - min(max(round(len(grid) / 10), 1), _MAX_HELD_OUT_STEPS)
        origin = int(np.searchsorted(grid.positions, grid.locate([test_from])[0]))
        if not 0 < origin < len(grid):
            raise ValueError(
                f"test_from must be after {grid.labels[0]} and no later than {grid.labels[-1]}, "
                f"not {test_from}."
            )
        return origin

    def hold_out(self, estimators: Mapping[str, Any], origin: int, skip_failures: bool) -> Fits:
        """Fit on the steps before `origin`, and predict all the others from there."""
        train, test = slice(self.starts[origin]), slice(self.starts[origin], None)
        X, rows = self.X.iloc[test], self.rows.isel(row=test)
        return fit_each(
            estimators,
            self.X.iloc[train],
            self.y.iloc[train],
            lambda estimator: predict_table(estimator, X, rows),
            rows,
            skip_failures,
        )

    def fit_all(self, estimators: Mapping[str, Any], future: Any, skip_failures: bool) -> Fits:
        """Fit on every row, and predict the rows of `future`, if there are any."""
        if future is None:
            nothing = xr.Dataset()
            return fit_each(estimators, self.X, self.y, lambda _: nothing, nothing, skip_failures)
        X, roles = as_frame(future), self.design.roles
        times = parse_times(time_values(X, roles.time))
        order = np.argsort(times, kind="stable")
        X, trials = X.iloc[order], np.ones(len(X))
        if roles.trials in X:
            trials = finite_numbers(X[roles.trials], f"Column {roles.trials!r}")
        rows = xr.Dataset(
            {"trials": ("row", trials)}, {"row": order, "time": ("row", times[order])}
        )
        if roles.entity in X:
            rows.coords["entity"] = "row", X[roles.entity].to_numpy()
        if "class" in self.rows.coords:
            rows.coords["class"] = self.rows["class"]
        return fit_each(
            estimators,
            self.X,
            self.y,
            lambda estimator: predict_table(estimator, X, rows),
            rows,
            skip_failures,
        )

    def unexplained_share(self) -> float:
        """Return the share of the target's variance that a static least-squares fit leaves."""
        x, target = self.design.encode(self.X).x, self.rows["observed"].values
        target = target - target.mean()
        if len(target) < 2 * x.shape[1] + 5 or not target.any():
            return np.nan
        residual = target - x @ np.linalg.lstsq(x, target)[0]
        return float(residual @ residual / (target @ target))
