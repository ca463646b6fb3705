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

from bayes_wtk.data.contract import LikeliestClassMixin
from bayes_wtk.evaluate.scores import crps, pit

type Arrays = dict[str, np.ndarray]

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
_SECOND_DIM = {"probability": "class", "bounds": "quantile", "step_bounds": "quantile"}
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
    return hasattr(estimator, "iter_draws")


def predict_classes(estimator: Any, X: Any, classes: np.ndarray) -> Arrays:
    """Return the `probability` of each of `classes`, and the position of the `predicted` one."""
    known = pd.Index(classes).get_indexer
    if not hasattr(estimator, "predict_proba"):
        predicted = known(estimator.predict(X))
        probability = np.full((len(predicted), len(classes)), np.nan)
        return {"probability": probability, "predicted": predicted}
    own = estimator.predict_proba(X)
    probability = np.zeros((len(own), len(classes)))
    probability[:, known(estimator.classes_)] = own
    is_likeliest = isinstance(estimator, LikeliestClassMixin)  # spares a second pass
    labels = estimator.classes_[own.argmax(axis=1)] if is_likeliest else estimator.predict(X)
    return {"probability": probability, "predicted": known(labels)}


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
    step, times = pd.factorize(rows["time"].to_index())
    parts: list[Arrays] = []
    totals = np.empty(0)
    for own, draws in estimator.iter_draws(X):
        draws = draws[:: max(1, len(draws) // _MAX_DRAWS)]
        totals = totals if parts else np.zeros((len(times), len(draws)))
        firsts = np.flatnonzero(np.diff(step[own], prepend=-1))
        totals[step[own[firsts]]] += np.add.reduceat(draws, firsts, axis=1).T
        parts.append({"row": own, "bounds": _quantiles(draws)})
        if "observed" in rows:
            parts[-1] |= draw_scores(draws, rows["observed"].values[own])
    found = concatenate(parts)
    order, means = np.argsort(found.pop("row")), totals.T / np.bincount(step, rows["trials"].values)
    return {name: own[order] for name, own in found.items()} | {
        "step_bounds": _quantiles(means)[step]
    }


def _quantiles(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, QUANTILES, axis=0, method="inverted_cdf").T.astype(float)
