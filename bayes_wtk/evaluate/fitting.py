"""Fitting several methods on the same rows, and predicting the same others."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr
from sklearn.base import clone
from tqdm import tqdm

from bayes_wtk.evaluate.predictions import Arrays, stack_methods


@dataclass(frozen=True)
class Fits:
    """The fitted estimators by name, their stacked predictions, and why any were skipped."""

    estimators: dict[str, Any]
    predictions: xr.Dataset
    skipped: dict[str, str]


def by_name(estimators: Any) -> dict[str, Any]:
    """Return the user's dict of estimators, with names that are text."""
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError("estimators must be a dict of names and estimators, and not empty.")
    return {str(name): estimator for name, estimator in estimators.items()}


def fit_each(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    predict: Callable[[Any], Arrays],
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
