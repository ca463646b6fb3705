"""Summaries of fitted weights: the largest move of each, and the static ones' values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import is_classifier

from bayes_wtk.data.design import INTERCEPT, Design
from bayes_wtk.data.estimator import COUNT_FAMILIES


def link(estimator: Any) -> str:
    """Return the scale of an estimator's weights: "identity", "log" or "logit"."""
    if is_classifier(estimator):
        return "logit"
    return "log" if getattr(estimator, "family", None) in COUNT_FAMILIES else "identity"


def predicts_counts(estimator: Any) -> bool:
    return link(estimator) == "log" or estimator.exposure is not None


def comparable_weights(estimators: Mapping[str, Any]) -> dict[str, Any]:
    """Return the estimators with weights on the scale of the first posterior, that one first."""
    weighted = [(name, fit) for name, fit in estimators.items() if hasattr(fit, "weights_")]
    weighted.sort(key=lambda item: not hasattr(item[1], "idata_"))
    return {name: fit for name, fit in weighted if link(fit) == link(weighted[0][1])}


def weight_path(weights: xr.DataArray, design: Design, feature: str) -> xr.DataArray:
    """Return one feature's weights. The intercept's is the level at the features' means.

    The intercept itself describes a row of zeros, and mostly mirrors the other weights.
    """
    if feature != INTERCEPT:
        return weights.sel(feature=feature, drop=True)
    return weights.isel(feature=0, drop=True).copy(data=weights.values @ design.mean)


def largest_moves(posterior: Any) -> pd.DataFrame:
    """Return each drifting weight's move between its lowest and highest posterior mean.

    The drift table compares two given times, and so misses a weight that left and came back.
    `probability` is that of a move in this direction beyond the drift table's threshold.
    """
    design, draws = posterior.design_, posterior.idata_["posterior"]["weights"]
    drift = posterior.drift_table().reset_index()
    records = []
    for feature, rows in drift.groupby("feature", sort=False):
        first = design.first_varied[design.features.index(feature)]
        paths = weight_path(draws, design, feature).isel(time=slice(first, None))
        for label, threshold in zip(rows.get("class", [None]), rows["threshold"], strict=True):
            path = paths if label is None else paths.sel({"class": label})
            values = path.values.reshape(-1, path.sizes["time"])
            mean = values.mean(axis=0)
            start, end = sorted((mean.argmin(), mean.argmax()))
            change = values[:, end] - values[:, start]
            records.append(
                (
                    *(label, feature, *design.grid.labels[first:][[start, end]]),
                    *(mean[start], mean[end], *np.quantile(change, [0.05, 0.95])),
                    np.mean(np.sign(change.mean()) * change > threshold),
                    abs(change.mean()) / threshold,
                )
            )
    columns = ["class", "feature", "start", "end", "weight_start", "weight_end", "lower", "upper"]
    moves = pd.DataFrame(records, columns=[*columns, "probability", "size"])
    return moves.sort_values(["probability", "size"], ascending=False, ignore_index=True)


def static_weights(estimators: Mapping[str, Any]) -> pd.DataFrame:
    """Return each method's value for the weights that the first holds static, with its bounds."""
    first = next(iter(estimators.values()))
    design = first.design_
    varies = design.first_varied < len(design.grid)
    names = np.array(design.features)[~design.drifts & varies]
    table = {
        name: fit.weights_.isel(time=-1, drop=True).reindex(feature=names).to_series()
        for name, fit in estimators.items()
    }
    if hasattr(first, "idata_") and len(names):
        draws = first.idata_["posterior"]["weights"].isel(time=-1, drop=True).sel(feature=names)
        for bound, level in {"lower": 0.05, "upper": 0.95}.items():
            table[bound] = draws.quantile(level, ("chain", "draw")).to_series()
    return pd.DataFrame(table)
