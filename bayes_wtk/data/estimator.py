"""What the table estimators share: their description of the data, and checks of the target."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, dataclass_transform

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bayes_wtk.data.columns import Column, as_frame, distinct_labels, finite_numbers, label_codes
from bayes_wtk.data.contract import check_same_order
from bayes_wtk.data.design import Design, Rows, TrainingRows, time_values
from bayes_wtk.data.lags import Lags, lag_orders
from bayes_wtk.data.parameters import check_parameters
from bayes_wtk.data.time_terms import Season
from bayes_wtk.data.timegrid import parse_times

MAX_CLASSES = 50
COUNT_FAMILIES = ("poisson", "negative_binomial")


@dataclass_transform(eq_default=False, kw_only_default=True)
def estimator_parameters[T](cls: type[T]) -> type[T]:
    """Write a scikit-learn constructor from the annotated attributes, inherited ones included."""
    return dataclass(repr=False, eq=False, kw_only=True)(cls)


@estimator_parameters
class TableEstimator(BaseEstimator):
    """Base of the estimators that fit a table with a time column.

    Parameters
    ----------
    time : the column of numbers, dates or periods; None takes a date or period index.
    static : the columns or features whose weights stay constant, or "all".
    entity : the column naming the unit that is followed over time; each gets a static intercept.
    exposure : for counts, the column that the expected count is proportional to. Rows where it is
        zero or missing are left out, and counted in `n_left_out_`.
    season : periods in time steps (12, or [7, 365.25]), each fitted by up to six harmonics; a dict
        from periods to numbers of harmonics; or "auto", for the calendar's cycles that the table
        spans twice.
    drifting_season : whether the season's weights drift.
    trend : whether to add a static slope in time.
    lags : add the target's last so many values as features, or the listed ones. Rows too early to
        have them are left out. Beyond the last known target, they are the model's own predictions.
    """

    time: Column | None = field(default=None, kw_only=False)
    static: Column | Sequence[Column] | None = None
    entity: Column | None = None
    exposure: Column | None = None
    season: Season = None
    drifting_season: bool = False
    trend: bool = False
    lags: int | Sequence[int] | None = None

    def forecast(self, future: Any, prob: float = 0.9) -> xr.Dataset:
        """Predict the next `future` steps, a table of future rows, or a dict of such tables.

        The result has `prediction` (for classes, `probability`) over "time", or over "row" if
        times repeat. A dict's tables, which share their times, lie along "scenario". Posterior
        estimators add `lower` and `upper` at `prob`, and joint draws of the `outcome` and of its
        `expected` value; scenarios share their random numbers.
        """
        check_is_fitted(self, "design_")
        check_parameters(prob=prob)
        if isinstance(future, Mapping):
            if not future or any(
                isinstance(rows, list) and np.ndim(rows) == 1 for rows in future.values()
            ):
                raise ValueError("A dict holds a table for each scenario; it is not a table.")
            forecasts = [self.forecast(rows, prob) for rows in future.values()]
            names = pd.Index(list(future), name="scenario", dtype=object)
            return xr.concat(forecasts, names, join="exact", coords="minimal", compat="equals")
        is_horizon = isinstance(future, Real)
        X = self.design_.future(future) if is_horizon else future
        result, roles = self._forecast(X, prob), self.design_.roles
        frame = self.design_.as_table(X)
        times = parse_times(time_values(frame, roles.time)).rename(None)
        result = result.drop_vars("row", errors="ignore").assign_coords(time=("row", times))
        if roles.entity is not None:
            result.coords["entity"] = "row", frame[roles.entity].to_numpy()
        return result.swap_dims(row="time") if times.is_unique else result

    def _forecast(self: Any, X: Any, prob: float) -> xr.Dataset:
        if is_classifier(self):
            probability = ("row", "class"), self.predict_proba(X)
            return xr.Dataset({"probability": probability}, {"class": self.classes_})
        return xr.Dataset({"prediction": ("row", self.predict(X))})

    def _fit_design(self, X: Any, y: Any, **options: Any) -> tuple[TrainingRows, pd.Series]:
        """Set `design_`; return the usable rows, sorted by time, and their targets."""
        frame, target = as_rows(X, y)
        self.design_, training = Design.fit(
            frame,
            time=self.time,
            entity=self.entity,
            exposure=self.exposure,
            season=self.season,
            drifting_season=self.drifting_season,
            trend=self.trend,
            lags=self._lags(target, options.get("trials")),
            **{"static": self.static, **options},
        )
        note_columns(self, X)
        self.n_left_out_ = training.n_left_out
        return training, target.iloc[training.index]

    def _encode(self, X: Any) -> Rows:
        check_is_fitted(self, "design_")
        return self.design_.encode(X)

    def _lags(self, target: pd.Series, trials: Column | None) -> tuple[Lags, np.ndarray] | None:
        if not lag_orders(self.lags):
            return None
        is_count = getattr(self, "family", None) in COUNT_FAMILIES
        if is_classifier(self) and trials is None:
            classes, values = class_target(target)
            if len(classes) > 2:
                raise ValueError("lags need a number or two classes as the target.")
        else:  # A target may be missing where the exposure is, and such rows are never read.
            known = target.fillna(0) if self.exposure is not None or trials is not None else target
            values = count_target(known) if is_count else numeric_target(known)
        return Lags.empty(self.lags, is_count), values

    def _encode_recursively(self, X: Any, expected: Callable[[Rows], np.ndarray]) -> Rows:
        """Encode `X`, with future lags taken from the `expected` targets of the rows before."""
        rows, design = self._encode(X), self.design_
        recursion = design.unroll(rows)
        if recursion is None or design.lags is None:
            return rows
        unrolled, totals = recursion.rows, np.zeros(len(recursion.size))
        future = np.flatnonzero(recursion.record >= 0)
        for _, group in pd.Series(future).groupby(unrolled.position[future]):
            some = group.to_numpy()
            for j, source in enumerate(recursion.source[:, some], -len(design.lags.orders)):
                value = design.lags.value(totals[source], recursion.size[source])
                scaled = (value - design.center[j]) / design.scale[j]
                unrolled.x[some, j] = np.where(source >= 0, scaled, unrolled.x[some, j])
            np.add.at(totals, recursion.record[some], expected(unrolled.take(some)))
        return unrolled.take(np.arange(len(rows.x)))


def note_columns(estimator: Any, X: Any) -> None:
    """Set scikit-learn's attributes for the columns of `X`, from the estimator's `design_`."""
    estimator.n_features_in_ = len(estimator.design_.columns)
    if hasattr(X, "columns"):
        estimator.feature_names_in_ = np.asarray(estimator.design_.columns, dtype=object)


def numeric_target(target: pd.Series) -> np.ndarray:
    """Return the target as finite floats."""
    return finite_numbers(target, "The target y")


def count_target(target: pd.Series) -> np.ndarray:
    """Return the target as floats that are whole and not negative."""
    counts = numeric_target(target)
    wrong = (counts < 0) | (counts != np.round(counts))
    if wrong.any():
        row = int(np.argmax(wrong))
        raise ValueError(
            f"Counts are whole and not negative, but row {target.index[row]} of the target "
            f"holds {counts[row]:g}."
        )
    return counts


def successes_target(target: pd.Series, trials: np.ndarray) -> np.ndarray:
    """Return the target as counts of successes, each out of a whole number of `trials`."""
    successes = count_target(target)
    wrong = (successes > trials) | (trials != np.round(trials))
    if wrong.any():
        row = int(np.argmax(wrong))
        raise ValueError(
            f"Row {target.index[row]} has {successes[row]:g} successes out of {trials[row]:g} "
            "trials. Trials are whole, and no fewer than the successes."
        )
    return successes


def class_target(target: pd.Series, most: float = MAX_CLASSES) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them."""
    target = pd.Series(np.asarray(target), target.index, name="y").infer_objects()
    classes = distinct_labels(target)
    codes = label_codes(target, classes)
    if classes.dtype.kind == "f" and (numeric_target(target) % 1 != 0).any():
        raise ValueError("Unknown label type: the target is continuous. Use a regressor.")
    if len(classes) < 2:
        raise ValueError(f"The target has one class only, {str(classes[0])!r}; it needs two.")
    if len(classes) > most:
        raise ValueError(f"The target has {len(classes)} classes; the limit is {most}.")
    return classes.to_numpy(), codes


def series_classes(y: Any, n_series: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `class_target` for a collection, which may have any number of classes."""
    return class_target(as_target(y, n_series), most=np.inf)


def as_rows(X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Return a table and its target, paired by position, under the table's index."""
    check_same_order(X, y)
    frame = as_frame(X)
    return frame, as_target(y, len(frame)).set_axis(frame.index)


def as_target(y: Any, n_rows: int) -> pd.Series:
    """Return `y` as a Series with one value for each of `n_rows`."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    target = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True), copy=False)
    if len(target) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(target)}.")
    return target
