"""What a fitted estimator predicts for some rows, as a Dataset that looks alike for all of them.

    prediction (row)            the expected outcome; with two classes, the expected successes
    probability (row, class)    of classifiers
    bounds (row, quantile)      of the outcome, from estimators that draw it
    fan (step, quantile)        the same for each step's mean outcome
    crps, log_score (row)       where the outcome is known too

The outcomes come as `observed (row)` or `counts (row, class)`, with `trials (row)`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate.scores import crps

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
_BATCH_ROWS = 2_000
_MAX_DRAWS = 2_000


def numeric_outcomes(observed: np.ndarray) -> xr.Dataset:
    return xr.Dataset({"observed": ("row", observed), "trials": ("row", np.ones(len(observed)))})


def class_outcomes(counts: np.ndarray, classes: np.ndarray) -> xr.Dataset:
    """Describe (rows, classes) counts. Of two classes, the second is the success."""
    outcomes = xr.Dataset(
        {"counts": (("row", "class"), counts), "trials": ("row", counts.sum(axis=1))},
        {"class": classes},
    )
    return outcomes.assign(observed=("row", counts[:, 1])) if len(classes) == 2 else outcomes


def predict_classes(estimator: Any, X: Any, classes: np.ndarray) -> xr.Dataset:
    """Return the `probability` of each of `classes`, and the position of the `predicted` one."""
    known = pd.Index(classes).get_indexer
    predicted = known(estimator.predict(X))
    probability = np.full((len(predicted), len(classes)), np.nan)
    if hasattr(estimator, "predict_proba"):
        probability[:] = 0.0
        probability[:, known(estimator.classes_)] = estimator.predict_proba(X)
    return xr.Dataset(
        {"probability": (("row", "class"), probability), "predicted": ("row", predicted)},
        {"class": classes},
    )


def predict_table(estimator: Any, X: pd.DataFrame, rows: xr.Dataset) -> xr.Dataset:
    """Predict `X`. `rows` has each row's `time`, in order, its `trials`, and any outcomes."""
    if "class" not in rows.coords:
        predicted = xr.Dataset({"prediction": ("row", estimator.predict(X))})
    else:
        predicted = predict_classes(estimator, X, rows["class"].values)
        if rows.sizes["class"] > 2:
            return predicted
        success = predicted["probability"].isel({"class": 1}, drop=True)
        predicted["prediction"] = success * rows["trials"].variable
    if not hasattr(estimator, "predict_draws"):
        return predicted
    predicted = predicted.merge(_summarize_draws(estimator, X, rows))
    if "class" in rows.coords:
        return predicted.drop_vars(["bounds", "crps"], errors="ignore")
    if "observed" in rows:
        density = estimator.log_predictive_density(X, rows["observed"].values)
        predicted["log_score"] = "row", -density
    return predicted


def stack_methods(predictions: Mapping[str, xr.Dataset], rows: xr.Dataset) -> xr.Dataset:
    """Join the methods' predictions along "model"; what a method does not give is NaN."""
    methods = pd.Index(list(predictions), name="model", dtype=object)
    return xr.concat(list(predictions.values()), methods, data_vars="all", join="exact").merge(
        rows, compat="equals", join="exact"
    )


def step_means(rows: xr.Dataset, name: str) -> xr.DataArray:
    """Return the mean of a variable over each step's rows; for successes, their share."""
    totals = rows[[name, "trials"]].groupby("time").sum(skipna=False)
    return totals[name] / totals["trials"]


def _summarize_draws(estimator: Any, X: pd.DataFrame, rows: xr.Dataset) -> xr.Dataset:
    step, times = pd.factorize(rows["time"].to_index())
    starts = np.searchsorted(step, np.arange(len(times)))
    parts = []
    # Batches of whole steps: the draws are joint within a call, as a step's mean needs.
    # With lags, each row also depends on those before it.
    size = _BATCH_ROWS if estimator.lags is None else len(step)
    for _, batch in pd.Series(step).groupby(starts[step] // size):
        draws = estimator.predict_draws(X.iloc[batch.index]).values.reshape(-1, len(batch))
        draws = draws[:: max(1, len(draws) // _MAX_DRAWS)]
        firsts = np.unique(batch, return_index=True)[1]
        trials = np.add.reduceat(rows["trials"].values[batch.index], firsts)
        part = {"bounds": _quantiles(draws)}
        part["fan"] = _quantiles(np.add.reduceat(draws, firsts, axis=1) / trials)
        if "observed" in rows:
            part["crps"] = crps(draws, rows["observed"].values[batch.index])
        parts.append(part)
    dims = {"bounds": ("row", "quantile"), "fan": ("step", "quantile"), "crps": ("row",)}
    return xr.Dataset(
        {name: (dims[name], np.concatenate([part[name] for part in parts])) for name in parts[0]},
        {"quantile": QUANTILES, "step": times},
    )


def _quantiles(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, QUANTILES, axis=0, method="inverted_cdf").T.astype(float)
