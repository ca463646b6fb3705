"""Forecasts and weights as flat tables, for spreadsheets and databases."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def forecast_table(forecast: xr.Dataset, future: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `future` once for each method, with what it predicted.

    `lower` and `upper` bound the outcome with probability 90%, where a method gives them.
    """
    parts = []
    for name in forecast["model"].values:
        own = forecast.sel(model=name).sortby("row")
        columns: dict[str, Any] = {"method": name}
        if "class" in own.coords:
            classes = own["class"].values
            columns["predicted"] = classes[own["predicted"].values]
            columns |= {f"P({k})": p for k, p in zip(classes, own["probability"].T, strict=True)}
        else:
            columns["prediction"] = own["prediction"].values
            if "bounds" in own:
                columns["lower"], columns["upper"] = own["bounds"].values[:, [0, -1]].T
        parts.append(pd.concat([future, pd.DataFrame(columns, future.index)], axis="columns"))
    return pd.concat(parts, ignore_index=True)


def weights_table(estimators: Mapping[str, Any]) -> pd.DataFrame:
    """Return a row for each method, [class,] time and feature, with a posterior's 90% bounds."""
    parts = {}
    for name, fit in estimators.items():
        if hasattr(fit, "weights_"):
            parts[name] = fit.weights_.to_series().to_frame("weight")
            if hasattr(fit, "idata_"):
                draws = fit.idata_["posterior"]["weights"].values
                bounds = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
                parts[name][["lower", "upper"]] = bounds.reshape(2, -1).T
    return pd.concat(parts, names=["method"]).reset_index() if parts else pd.DataFrame()
