"""What the table estimators share: their description of the data, and checks of the target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bayes_wtk.data.columns import Column, as_frame, distinct_labels, finite_numbers, label_codes
from bayes_wtk.data.design import Design, Rows, TrainingRows

MAX_CLASSES = 50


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
    """

    time: Column | None = field(default=None, kw_only=False)
    static: Column | Sequence[Column] | None = None
    entity: Column | None = None
    exposure: Column | None = None

    def _fit_design(self, X: Any, y: Any, **options: Any) -> tuple[TrainingRows, pd.Series]:
        """Set `design_`; return the usable rows, sorted by time, and their targets."""
        frame = as_frame(X)
        target = as_target(y, len(frame))
        self.design_, training = Design.fit(
            frame,
            time=self.time,
            static=self.static,
            entity=self.entity,
            exposure=self.exposure,
            **options,
        )
        self.n_features_in_ = frame.shape[1]
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        self.n_left_out_ = training.n_left_out
        return training, target.iloc[training.index]

    def _encode(self, X: Any) -> Rows:
        check_is_fitted(self, "design_")
        return self.design_.encode(X)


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


def class_target(target: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them."""
    target = pd.Series(np.asarray(target), target.index, name="y")
    classes = distinct_labels(target)
    codes = label_codes(target, classes)
    if classes.dtype.kind == "f" and (numeric_target(target) % 1 != 0).any():
        raise ValueError("Unknown label type: the target is continuous. Use a regressor.")
    if len(classes) < 2:
        raise ValueError(f"The target has one class only, {str(classes[0])!r}; it needs two.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"The target has {len(classes)} classes; the limit is {MAX_CLASSES}.")
    return classes.to_numpy(), codes


def as_target(y: Any, n_rows: int) -> pd.Series:
    """Return `y` as a Series with one value for each of `n_rows`."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    target = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True), copy=False)
    if len(target) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(target)}.")
    return target
