"""A table in time order, as several methods share it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import is_classifier

from bayes_wtk.data.design import Design
from bayes_wtk.data.estimator import (
    TableEstimator,
    as_rows,
    class_target,
    numeric_target,
    successes_target,
)
from bayes_wtk.evaluate.folds import default_span
from bayes_wtk.evaluate.predictions import class_outcomes, numeric_outcomes

_SHARED_ROLES = ("time", "exposure", "trials")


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
            if not isinstance(estimator, TableEstimator):
                raise ValueError(f"{name} is not a table estimator, and so has no `time`.")
            if is_classifier(estimator) != is_classifier(first):
                raise ValueError("A comparison takes classifiers or regressors, not both.")
            for role, column in roles.items():
                if getattr(estimator, role, None) != column:
                    raise ValueError(f"Give every method the same `{role}`: {name} has another.")
        frame, target = as_rows(X, y)
        design, training = Design.fit(frame, entity=first.entity, **roles)
        target, trials = target.iloc[training.index], training.rows.trials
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
        """Return the first step at or after `test_from`; by default, of the last quarter."""
        grid = self.design.grid
        if len(grid) < 2:
            raise ValueError("The table has one time step only, so none can be held out.")
        if test_from is None:
            return len(grid) - default_span(len(grid))
        origin = int(np.searchsorted(grid.positions, grid.locate([test_from])[0]))
        if not 0 < origin < len(grid):
            raise ValueError(
                f"test_from must be after {grid.labels[0]} and no later than {grid.labels[-1]}, "
                f"not {test_from}."
            )
        return origin

    def span(self, start: int, stop: int) -> slice:
        """Return the rows of the steps from `start` to just before `stop`."""
        return slice(self.starts[start], self.starts[stop])

    def between(self, start: int, stop: int) -> tuple[pd.DataFrame, pd.Series]:
        """Return the X and y of a `span`."""
        return self.X.iloc[self.span(start, stop)], self.y.iloc[self.span(start, stop)]
