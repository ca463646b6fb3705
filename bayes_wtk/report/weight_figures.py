"""Weights over time, or along a series: the posterior's band, with other estimates over it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_wtk.data.columns import find_name
from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.evaluate.predictions import QUANTILES
from bayes_wtk.evaluate.weights import comparable_weights, weight_path
from bayes_wtk.report.style import GREY, SHADE, colors, panels, plain, styled, thinned, time_axis


@styled
def plot_weights(estimators: Mapping[str, Any], features: Sequence[str] | None = None) -> Figure:
    """Draw each weight over time, for fitted table estimators given by name.

    The first posterior gives the 50% and 90% bands. Steps before a feature first varies are
    greyed: the data say nothing of its weight there. By default the drifting features are drawn.
    """
    shown = _with_weights(estimators)
    design = next(iter(shown.values())).design_
    if features is None:
        features = np.array(design.features)[design.drifts].tolist() or design.features
    figure, all_axes = panels(len(features))
    steps = thinned(len(design.grid))
    labels = design.grid.labels[steps]
    for axes, given in zip(all_axes, features, strict=True):
        feature = find_name(given, design.features, "features")
        times = time_axis(axes, design.grid.labels)
        paths = {
            name: weight_path(_weights(fit, draws=k == 0), fit.design_, feature).reindex(
                time=labels
            )
            for k, (name, fit) in enumerate(shown.items())
            if feature in fit.design_.features
        }
        _draw_paths(axes, times[steps], paths, colors(estimators))
        first = min(design.first_varied[design.features.index(feature)], len(times) - 1)
        if first > 1:  # with one row a step, no feature can vary before the second
            axes.axvspan(times[0], times[first], color=SHADE, alpha=0.8, linewidth=0, zorder=3)
        axes.set_title("Level" if feature == INTERCEPT else plain(feature))
    return figure


@styled
def plot_series_weights(
    estimators: Mapping[str, Any], channel: int = 0, label: Any = None
) -> Figure:
    """Draw the weight of each position in one channel; with many classes, for the class `label`."""
    paths = {}
    for k, (name, fit) in enumerate(_with_weights(estimators).items()):
        weights = _weights(fit, draws=k == 0).isel(channel=channel)
        if "class" in weights.dims:
            label = fit.classes_[0] if label is None else label
            weights = weights.sel({"class": label})
        positions = thinned(weights.sizes["position"])
        paths[name] = weights.isel(position=positions)
    figure, (axes,) = panels()
    _draw_paths(axes, positions, paths, colors(estimators))
    title = f"Toward class {plain(fit.classes_[1] if label is None else label)}"
    axes.set_title(title + (f", channel {channel}" if fit.weights_.sizes["channel"] > 1 else ""))
    axes.set_xlabel("position")
    return figure


def draw_bands(axes: Axes, x: np.ndarray, quantiles: np.ndarray, color: str) -> None:
    """Shade the 90% and 50% intervals of (x, QUANTILES) values; of a lone x, as bars."""
    for lower, upper, alpha in ((0, 4, 0.16), (1, 3, 0.24)):
        shade, width = (axes.fill_between, 0) if len(x) > 1 else (axes.vlines, 12)
        shade(x, quantiles[:, lower], quantiles[:, upper], color=color, alpha=alpha, lw=width)


def _with_weights(estimators: Mapping[str, Any]) -> dict[str, Any]:
    shown = comparable_weights(estimators)
    if not shown:
        raise ValueError("None of these estimators has fitted weights.")
    return shown


def _weights(fit: Any, draws: bool) -> xr.DataArray:
    return fit.idata_["posterior"]["weights"] if draws and hasattr(fit, "idata_") else fit.weights_


def _draw_paths(
    axes: Axes, x: np.ndarray, paths: Mapping[str, xr.DataArray], by_method: Mapping[str, str]
) -> None:
    """Colour by method; with a dimension "class", by class, and dash all but the first method."""
    key: dict[str, Any] = {}
    for k, (name, path) in enumerate(paths.items()):
        by_class = "class" in path.dims
        for label, color in (colors(path["class"].values) if by_class else {name: None}).items():
            values = (path.sel({"class": label}) if by_class else path).values.reshape(-1, len(x))
            color = color or by_method[name]
            if len(values) > 1:
                draw_bands(axes, x, np.quantile(values, QUANTILES, axis=0).T, color)
            style = "--" if by_class and k else "-"
            (line,) = axes.plot(x, values.mean(axis=0), style, color=color)
            key.setdefault(plain(label, 24), line)
    low, high = axes.get_ylim()
    if low < 0 < high:
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.legend(key.values(), key, loc="upper left", ncols=3, borderaxespad=0.1)
    axes.set_ylim(low, high + 0.12 * (high - low) * np.ceil(len(key) / 3))
