"""Weights over time, or along a series: the posterior's band, with other estimates over it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import expit

from bayes_wtk.data.columns import find_name
from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.data.time_terms import TimeTerms
from bayes_wtk.evaluate.agreement import main_changes, outside_band
from bayes_wtk.evaluate.predictions import QUANTILES
from bayes_wtk.evaluate.weights import comparable_weights, link, weight_path
from bayes_wtk.report.style import (
    GREY,
    PALETTE,
    SHADE,
    colors,
    panels,
    plain,
    styled,
    thinned,
    time_axis,
)

_WIDE_RATIO = 30


@styled
def plot_weights(estimators: Mapping[str, Any], features: Sequence[str] | None = None) -> Figure:
    """Draw each weight over time, for fitted table estimators given by name.

    The first posterior gives the 50% and 90% bands. A penalized path has dots at its main change
    points, and a bar along the foot where it leaves the band. A fit without drift is broken grey.
    Steps before a feature first varies are greyed: the data say nothing of its weight there. By
    default the drifting features are drawn; the intercept is drawn as the level.
    """
    design = next(iter(_with_weights(estimators).values())).design_
    if features is None:
        features = np.array(design.features)[design.drifts].tolist() or design.features
    figure, all_axes = panels(len(features))
    for axes, given in zip(all_axes, features, strict=True):
        _draw_weight(axes, estimators, find_name(given, design.features, "features"))
    return figure


@styled
def plot_season(estimators: Mapping[str, Any], period: float) -> Figure:
    """Draw what the season of `period` steps adds, over the cycle that ends with the data."""
    shown = _with_weights(estimators)
    first = next(iter(shown.values()))
    grid, terms = first.design_.grid, first.design_.terms
    terms = TimeTerms(waves=tuple(wave for wave in terms.waves if wave[0] == period))
    if not terms.waves or "class" in first.weights_.dims:
        raise ValueError(f"The fit has no season of {period!r} steps, or has over two classes.")
    steps = np.flatnonzero(grid.positions >= grid.positions[-1] - period)
    steps, names = steps[thinned(len(steps))], terms.groups["season"]
    waves = xr.DataArray(terms.encode(grid.positions[steps]), dims=("feature", "step"))
    paths = {
        name: _weights(fit, draws=k == 0).isel(time=-1).sel(feature=names).dot(waves)
        for k, (name, fit) in enumerate(shown.items())
        if fit.design_.terms.waves == first.design_.terms.waves
    }
    figure, (axes,) = panels()
    _draw_paths(axes, time_axis(axes, grid.labels[steps]), paths, _method_colors(estimators))
    scale = {"identity": "", "log": ", log scale", "logit": ", log odds"}[link(first)]
    axes.set_title(f"Season of {period:.5g} steps{scale}")
    return figure


def level_units(fit: Any) -> Callable[[Any], Any]:
    """Return the way from a fit's level to the outcome's units. Many classes stay in log odds."""
    scale = "identity" if "class" in fit.weights_.dims else link(fit)
    return {"identity": np.positive, "log": np.exp, "logit": expit}[scale]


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


def _method_colors(estimators: Mapping[str, Any]) -> dict[str, str]:
    """Grey a static fit that is there for comparison."""
    by_method = colors(estimators)
    for name, fit in list(_with_weights(estimators).items())[1:]:
        if not fit.design_.drifts.any():
            by_method[name] = GREY
    return by_method


def _draw_weight(axes: Axes, estimators: Mapping[str, Any], feature: str) -> None:
    shown, by_method = _with_weights(estimators), _method_colors(estimators)
    first = next(iter(shown.values()))
    design, mean = first.design_, first.weights_.sel(feature=feature)
    labels, chosen = design.grid.labels, {}
    if mean.sizes.get("class", 0) > len(PALETTE):  # those that moved most
        chosen = {"class": np.sort(np.argsort(-np.ptp(mean.values, axis=1))[: len(PALETTE)])}
    times = time_axis(axes, labels)
    steps = thinned(len(labels), min(mean.sizes.get("class", 1), len(PALETTE)))
    units: Any = level_units(first) if feature == INTERCEPT else np.positive
    whole = {
        name: units(weight_path(_weights(fit, draws=k == 0), fit.design_, feature)).isel(chosen)
        for k, (name, fit) in enumerate(shown.items())
        if feature in fit.design_.features
    }
    paths = {name: path.reindex(time=labels[steps]) for name, path in whole.items()}
    if units is expit:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif units is np.exp and np.ptp(weight_path(first.weights_, design, feature).values) > np.log(
        _WIDE_RATIO
    ):
        axes.set_yscale("log")
    _draw_paths(axes, times[steps], paths, by_method)

    outside = {} if "class" in mean.dims else outside_band(shown, feature)
    for name, fit in shown.items():
        if name in whole and hasattr(fit, "change_points_") and "class" not in mean.dims:
            changes = main_changes(fit)
            at = labels.intersection(pd.Index(changes["time"][changes["feature"] == feature]))
            height = whole[name].to_series()[at]
            axes.plot(times[labels.get_indexer(at)], height, "o", c=by_method[name], ms=6, mec="w")
            if name in outside and by_method[name] != GREY:
                flags = outside[name].to_series().reindex(labels[steps], fill_value=False)
                foot, color = axes.get_xaxis_transform(), by_method[name]
                axes.fill_between(times[steps], 0, 0.025, flags, transform=foot, color=color, lw=0)
    start = min(design.first_varied[design.features.index(feature)], len(times) - 1)
    if start > 1:  # with one row a step, no feature can vary before the second
        axes.axvspan(times[0], times[start], color=SHADE, alpha=0.8, linewidth=0, zorder=3)
    axes.set_title("Level" if feature == INTERCEPT else plain(feature))


def _draw_paths(
    axes: Axes, x: np.ndarray, paths: Mapping[str, xr.DataArray], by_method: Mapping[str, str]
) -> None:
    """Colour by method; with a dimension "class", by class, and break all but the first method."""
    key: dict[str, Any] = {}
    for k, (name, path) in enumerate(paths.items()):
        by_class, is_static = "class" in path.dims, by_method[name] == GREY
        style = ["-", "--", ":"][(by_class and k > 0) + is_static]
        for label, color in (colors(path["class"].values) if by_class else {name: None}).items():
            values = (path.sel({"class": label}) if by_class else path).values.reshape(-1, len(x))
            color = color or by_method[name]
            if len(values) > 1:
                draw_bands(axes, x, np.quantile(values, QUANTILES, axis=0).T, color)
            width = 1.0 if is_static else None
            (line,) = axes.plot(x, values.mean(axis=0), style, color=color, linewidth=width)
            key.setdefault(plain(label, 24), line)
    scale = axes.yaxis.get_transform()
    low, high = scale.transform(axes.get_ylim())
    if low < 0 < high and axes.get_yscale() == "linear":
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.legend(key.values(), key, loc="upper left", ncols=3, borderaxespad=0.1, columnspacing=1)
    high += 0.12 * (high - low) * np.ceil(len(key) / 3)
    axes.set_ylim(*scale.inverted().transform([low, high]))
