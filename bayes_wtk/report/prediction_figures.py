"""Predictions beside what happened: the forecast fan, calibration and confusion."""

from __future__ import annotations

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayes_wtk.evaluate.predictions import step_means
from bayes_wtk.evaluate.scores import confusion, reliability
from bayes_wtk.report.style import (
    GREY,
    INK,
    SQUARE_SIZE,
    WIDE_SIZE,
    colors,
    line_styles,
    panels,
    plain,
    styled,
    thinned,
    time_axis,
)
from bayes_wtk.report.weight_figures import draw_bands

_LEVELS = np.linspace(0, 1, 11)
_MAX_ZOOM_OUT = 2
_MAX_WRITTEN_CLASSES = 12


@styled
def plot_forecast(predictions: xr.Dataset, observed: xr.Dataset, label: str = "") -> Figure:
    """Draw each method's mean prediction by step, the first posterior's fan, and the outcomes.

    `predictions` is a comparison's `held_out` or `forecast`, and `observed` its `observed`.
    """
    figure, (axes,) = panels(size=WIDE_SIZE)
    predicted, actual = step_means(predictions, "prediction"), step_means(observed, "observed")
    ahead = time_axis(axes, predicted.indexes["time"])
    times = time_axis(axes, actual.indexes["time"])
    n_before = int(np.sum(times < ahead[0]))
    start = max(0, n_before - max((1 if "observed" in predictions else 3) * len(ahead), 24))
    recent = start + thinned(len(times) - start)
    key = {"observed": axes.plot(times[recent], actual[recent], ".-", c=INK, lw=0.6, ms=3.5)[0]}

    steps, by_method = thinned(len(ahead)), colors(predictions["model"].values)
    marker = "o" if len(ahead) < 6 else ""
    for name, color in by_method.items():
        line = predicted.sel(model=name)[steps]
        key[plain(name)] = axes.plot(ahead[steps], line, color=color, marker=marker, ms=4)[0]
    if "fan" in predictions:
        fan = predictions["fan"].dropna("model", how="all").isel(model=0)
        draw_bands(axes, ahead[steps], fan.values[steps], by_method[fan["model"].item()])
    if n_before > 1:  # one wild interval must not flatten all else
        low, high = np.quantile(actual[recent], [0, 1])
        room, limits = _MAX_ZOOM_OUT * (high - low) or np.inf, axes.get_ylim()
        typical = np.nanmedian(predicted, axis=0)
        low, high = min(low, typical.min()), max(high, typical.max())
        axes.set_ylim(max(limits[0], low - room), min(limits[1], high + room))
    if n_before:
        axes.axvline(times[n_before - 1], color=GREY, linewidth=0.8, linestyle=":")
    if "class" in predictions.coords:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel(plain(label))
    axes.margins(x=0.02)
    figure.legend(key.values(), key, loc="outside upper left", ncols=4, columnspacing=1)
    return figure


@styled
def plot_calibration(held_out: xr.Dataset) -> Figure:
    """Draw how often each method's intervals held, or its events happened, against its claim."""
    figure, (axes,) = panels(size=SQUARE_SIZE)
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.5)
    key = {}
    for name, style in line_styles(held_out).items():
        own = held_out.sel(model=name)
        if "class" not in own.coords:
            needed = abs(2 * own["pit"].dropna("row").values - 1)
            if len(needed):
                held = np.mean(needed[:, None] <= _LEVELS, axis=0)
                (key[plain(name)],) = axes.plot(_LEVELS, held, **style)
        elif own["probability"].notnull().all():
            bins = reliability(own["probability"].values, own["counts"].values)
            axes.vlines(bins["stated"], bins["lower"], bins["upper"], style["color"], alpha=0.3)
            line = axes.plot(bins["stated"], bins["happened"], marker="o", ms=4, **style)
            key[plain(name)] = line[0]
    if "class" in held_out.coords:
        classes = held_out["class"].values
        event = f"class {plain(classes[1], 20)}" if len(classes) == 2 else "the likeliest class"
        axes.set(xlabel=f"probability given to {event}", ylabel="how often it was")
    else:
        axes.set(xlabel="level of the interval", ylabel="how often it held")
    axes.set_title("Calibration")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(key.values(), key, loc="outside lower center", ncols=3)
    return figure


@styled
def plot_confusion(held_out: xr.Dataset, method: str) -> Figure:
    """Draw how one method classed the cases of each true class."""
    totals = confusion(held_out["predicted"].sel(model=method).values, held_out["counts"].values)
    shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1)
    figure, (axes,) = panels(size=SQUARE_SIZE)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolor="white", linewidth=0.5)
    if len(totals) <= _MAX_WRITTEN_CLASSES:
        for (true, said), total in np.ndenumerate(totals):
            color = "white" if shares[true, said] > 0.6 else INK
            axes.text(said + 0.5, true + 0.5, f"{total:,.0f}", c=color, ha="center", va="center")
    middles = np.arange(len(totals)) + 0.5
    labels = [plain(label, 14) for label in held_out["class"].values]
    axes.set_xticks(middles, labels, rotation=90 if sum(map(len, labels)) > 30 else 0)
    axes.set_yticks(middles, labels)
    axes.set(title=f"Confusion: {plain(method)}", xlabel="predicted", ylabel="true")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure
