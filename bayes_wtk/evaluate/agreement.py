"""Where point estimates of the weights change, and where they leave the posterior's band."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate.weights import comparable_weights, weight_path

_MAX_CHANGES = 3
# Beside the path's whole range. Many smaller steps are a slope, and no change point.
_SMALLEST_CHANGE = 0.2


def main_changes(fit: Any) -> pd.DataFrame:
    """Return a penalized fit's few largest changes of each weight, the largest effect first."""
    changes = fit.change_points_.sort_values("effect", ascending=False, kind="stable")
    keys = [changes[name] for name in changes.columns.intersection(["class", "feature"])]
    values = changes[["before", "after"]]
    spread = values.max(axis="columns").groupby(keys).transform("max")
    spread -= values.min(axis="columns").groupby(keys).transform("min")
    is_main = changes.groupby(keys).cumcount() < _MAX_CHANGES
    return changes[is_main & (changes["change"].abs() >= _SMALLEST_CHANGE * spread)]


def outside_band(estimators: Mapping[str, Any], feature: str) -> dict[str, xr.DataArray]:
    """Return, by method, the steps at which its weight is outside the posterior's 90% interval.

    Steps before the feature first varies do not count. Without a posterior, the result is empty.
    """
    (_, first), *others = comparable_weights(estimators).items()
    if not hasattr(first, "idata_"):
        return {}
    design, labels = first.design_, first.design_.grid.labels
    draws = weight_path(first.idata_["posterior"]["weights"], design, feature).values
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
    start = design.first_varied[design.features.index(feature)]
    paths = {
        name: weight_path(fit.weights_, fit.design_, feature).reindex(time=labels)
        for name, fit in others
        if feature in fit.design_.features
    }
    return {name: ((p < lower) | (p > upper))[..., start:] for name, p in paths.items()}


def longest_run(flags: pd.Series) -> tuple[Any, Any]:
    """Return the first and last label of the longest run of True."""
    run = (~flags).cumsum()[flags]
    labels = run.index[run == run.mode()[0]]
    return labels[0], labels[-1]
