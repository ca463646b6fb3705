"""How figures look, and how numbers, times and the user's text are written."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

INK, GREY, SHADE = "#1f2933", "#7b8794", "#e4e7eb"
# Okabe and Ito's colours, which stay apart under colour blindness.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
PANEL_SIZE, SQUARE_SIZE, WIDE_SIZE = (4.6, 2.5), (4.6, 3.4), (9.4, 3.3)

_MAX_POINTS = 500
_MAX_LISTED = 6
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0.01,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}


def styled[F: Callable[..., Any]](draw: F) -> F:
    """Run a drawing function in the report's style."""
    return mpl.rc_context(_STYLE)(draw)


def panels(n: int = 1, size: tuple[float, float] = PANEL_SIZE) -> tuple[Figure, list[Axes]]:
    """Return a figure with `n` panels, two to a row. pyplot does not know of it."""
    n_columns, n_rows = min(n, 2), (n + 1) // 2
    figure = Figure((size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(n)]


def colors(names: Iterable[Any]) -> dict[Any, str]:
    return {name: PALETTE[k % len(PALETTE)] for k, name in enumerate(names)}


def line_styles(predictions: xr.Dataset) -> dict[Any, dict[str, Any]]:
    """Return how to draw each "model": in its colour or, for a baseline, in broken grey."""
    styles = {name: {"color": color} for name, color in colors(predictions["model"].values).items()}
    if "baseline" in predictions.coords:
        baselines = predictions["model"].values[predictions["baseline"].values]
        for name, dashes in zip(baselines, ("--", ":"), strict=False):
            styles[name] = {"color": GREY, "linestyle": dashes}
    return styles


def plain(text: Any, limit: int = 48) -> str:
    """Return the user's text so that matplotlib draws it as it is, and not as mathematics."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return (shown if len(shown) <= limit else shown[: limit - 1] + "…").replace("$", r"\$")


def thinned(n: int, n_sets: int = 1) -> np.ndarray:
    """Return as many of n positions, the ends included, as a figure can show apart."""
    return np.unique(np.linspace(0, n - 1, _MAX_POINTS // n_sets).round().astype(int))


def time_axis(axes: Axes, times: pd.Index) -> np.ndarray:
    """Return `times` as values to plot along `axes`."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if not isinstance(times, pd.DatetimeIndex):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        return times.to_numpy()
    locator = AutoDateLocator(minticks=3, maxticks=8)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return times.tz_localize(None).to_numpy()


def write(value: Any) -> str:
    """Write a number to three or four figures, a time without needless zeros, and text as it is."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value.date() if value == value.normalize() else value)
    if not isinstance(value, float | np.floating):
        return str(value)
    size = abs(float(value))
    if (size.is_integer() or size >= 1000) and size < 1e12:
        text = f"{value + 0:,.0f}"
    else:
        text = f"{value:#.{4 if 100 <= size < 1000 else 3}g}"
    return text.replace("-", "−")


def write_time(time: Any) -> str:
    """Write a time in full: rounded as a number would be, two times could look alike."""
    return f"{time:.12g}" if isinstance(time, float | np.floating) else write(time)


def write_range(lower: Any, upper: Any) -> str:
    return "" if pd.isna(lower) else f"{write(lower)} to {write(upper)}"


def write_percent(share: float) -> str:
    return "" if pd.isna(share) else f"{share:.1%}"


def listed(names: Iterable[Any]) -> str:
    """Write "a, b and c"; of many, the first few and the number of the rest."""
    texts = list(map(str, names))
    if len(texts) > _MAX_LISTED + 1:
        texts[_MAX_LISTED:] = [f"{len(texts) - _MAX_LISTED} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
