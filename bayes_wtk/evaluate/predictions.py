"""What a fitted estimator predicts for some rows, in a form that looks alike for all of them.

    prediction (row)              the expected outcome; with two classes, the expected successes
    probability (row, class)      of classifiers
    predicted (row)               the position of the class that they chose
    bounds (row, quantile)        of the outcome
    step_bounds (row, quantile)   of the mean outcome of the row's step, from joint draws
    crps, log_score, pit (row)    where the outcome is known too

The outcomes come as `observed (row)` or `counts (row, class)`, with `trials (row)`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate.scores import crps, pit

type Arrays = dict[str, np.ndarray]

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
_SECOND_DIM = {"probability": "class", "bounds": "quantile", "step_bounds": "quantile"}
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


def has_draws(estimator: Any) -> bool:
    return hasattr(estimator, "predict_draws")


def predict_classes(estimator: Any, X: Any, classes: np.ndarray) -> Arrays:
    """Return the `probability` of each of `classes`, and the position of the `predicted` one."""
    known = pd.Index(classes).get_indexer
    predicted = known(estimator.predict(X))
    probability = np.full((len(predicted), len(classes)), np.nan)
    if hasattr(estimator, "predict_proba"):
        probability[:] = 0.0
        probability[:, known(estimator.classes_)] = estimator.predict_proba(X)
    return {"probability": probability, "predicted": predicted}


def predict_table(estimator: Any, X: pd.DataFrame, rows: xr.Dataset) -> Arrays:
    """Predict `X`. `rows` has each row's `time`, in order, its `trials`, and any outcomes."""
    if "class" in rows.coords:
        found = predict_classes(estimator, X, rows["class"].values)
        if rows.sizes["class"] == 2:
            found["prediction"] = found["probability"][:, 1] * rows["trials"].values
            if has_draws(estimator):
                found["step_bounds"] = _summarize_draws(estimator, X, rows)["step_bounds"]
        return found
    found = {"prediction": estimator.predict(X)}
    if has_draws(estimator):
        found |= _summarize_draws(estimator, X, rows)
        if "observed" in rows:
            found["log_score"] = -estimator.log_predictive_density(X, rows["observed"].values)
    return found


def draw_scores(draws: np.ndarray, observed: np.ndarray) -> Arrays:
    return {"crps": crps(draws, observed), "pit": pit(draws, observed)}


def concatenate(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def stack_methods(predictions: Mapping[str, Arrays], rows: xr.Dataset) -> xr.Dataset:
    """Add the methods' predictions to `rows`, along "model"; what a method lacks is NaN."""
    stacked = rows.assign_coords(model=pd.Index(list(predictions), dtype=object))
    examples = {name: values for own in predictions.values() for name, values in own.items()}
    for name, example in examples.items():
        dims = ("model", "row", _SECOND_DIM.get(name))[: example.ndim + 1]
        missing = np.full(example.shape, np.nan)
        stacked[name] = dims, np.stack([own.get(name, missing) for own in predictions.values()])
    return stacked.assign_coords(quantile=QUANTILES) if "quantile" in stacked.dims else stacked


def with_fan(predictions: xr.Dataset) -> xr.Dataset:
    """Turn `step_bounds` into `fan (model, step, quantile)`. Each time is predicted once."""
    if "step_bounds" not in predictions:
        return predictions
    times = predictions["time"].to_index()
    is_first = ~times.duplicated()
    fan = ("model", "step", "quantile"), predictions["step_bounds"].values[:, is_first]
    steps = times[is_first].rename("step")
    return predictions.drop_vars("step_bounds").assign(fan=fan).assign_coords(step=steps)


def step_means(rows: xr.Dataset, name: str) -> xr.DataArray:
    """Return the mean of a variable over each step's rows; for successes, their share."""
    totals = rows[[name, "trials"]].groupby("time").sum(skipna=False)
    return totals[name] / totals["trials"]


def _summarize_draws(estimator: Any, X: pd.DataFrame, rows: xr.Dataset) -> Arrays:
    step = pd.factorize(rows["time"].to_index())[0]
    # Batches of whole steps: the draws are joint within a call, as a step's mean needs.
    # With lags, each row also depends on those before it.
    size = _BATCH_ROWS if estimator.design_.lags is None else len(step)
    batch, parts = np.searchsorted(step, step) // size, []
    for label in np.unique(batch):
        own = np.flatnonzero(batch == label)
        draws = estimator.predict_draws(X.iloc[own]).values.reshape(-1, len(own))
        draws = draws[:: max(1, len(draws) // _MAX_DRAWS)]
        _, firsts, place = np.unique(step[own], return_index=True, return_inverse=True)
        trials = np.add.reduceat(rows["trials"].values[own], firsts)
        part = {"bounds": _quantiles(draws)}
        part["step_bounds"] = _quantiles(np.add.reduceat(draws, firsts, axis=1) / trials)[place]
        if "observed" in rows:
            part |= draw_scores(draws, rows["observed"].values[own])
        parts.append(part)
    return concatenate(parts)


def _quantiles(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, QUANTILES, axis=0, method="inverted_cdf").T.astype(float)
