"""The fitted rows beside what the posterior would make of them. See `evaluate.checks.replicate`."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from bayes_wtk.report.style import (
    GREY,
    INK,
    PALETTE,
    PANEL_SIZE,
    panels,
    plain,
    styled,
    thinned,
    time_axis,
)

MAX_CHECKED_ROWS = 2_000
_N_CURVES = 25


@styled
def plot_predictive_check(replicated: xr.Dataset, label: str = "") -> Figure:
    """Draw ArviZ's posterior predictive check, on at most 2,000 rows.

    Two outcomes get a calibration curve; others, their distribution among simulated ones.
    """
    import arviz_plots as azp  # slow, and imports pyplot
    from matplotlib import pyplot

    rows = np.random.default_rng(0).permutation(replicated.sizes["row"])[:MAX_CHECKED_ROWS]
    observed, simulated = (replicated[n].values[..., rows] for n in ("observed", "replicated"))
    groups = {
        "observed_data": xr.Dataset({"y": ("row", observed)}),
        "posterior_predictive": xr.Dataset({"y": (("chain", "draw", "row"), simulated[None])}),
    }
    tree, n_curves = xr.DataTree.from_dict(groups), min(_N_CURVES, len(simulated))
    options: dict[str, Any] = {"backend": "matplotlib", "figure_kwargs": {"layout": "constrained"}}
    visuals: Any
    is_binary = observed.dtype.kind == "i" and simulated.max() <= 1 and observed.max() <= 1
    with pyplot.ioff():
        if is_binary:
            color = {"color": PALETTE[0]}
            visuals = {"lines": color, "credible_interval": color.copy(), "title": False}
            drawn = azp.plot_ppc_pava(tree, ci_prob=0.9, visuals=visuals, **options)
        else:
            visuals = {
                "predictive_dist": {"color": PALETTE[0], "width": 0.6},
                "observed_dist": {"color": INK},
                "title": False,
                "remove_axis": False,
            }
            drawn = azp.plot_ppc_dist(
                tree, kind="ecdf", num_samples=n_curves, visuals=visuals, **options
            )
    figure = drawn.viz["figure"].item()
    pyplot.close(figure)
    FigureCanvasBase(figure)
    figure.set_size_inches(PANEL_SIZE)
    (axes,) = figure.axes
    if is_binary:
        axes.set(xlabel=f"fitted probability of {plain(label, 30)}", ylabel="how often it was")
    else:
        ends = np.quantile(simulated, [0.001, 0.999])
        axes.set_xlim(min(ends[0], observed.min()), max(ends[1], observed.max()))
        axes.set(xlabel=plain(label), ylabel="share of rows at or below")
        axes.legend([axes.lines[-1], axes.lines[0]], ["observed", "simulated"])
    axes.set_title("Predictive check")
    return figure


@styled
def plot_residuals(replicated: xr.Dataset) -> Figure:
    """Draw one posterior draw's residuals over time. They should be an even cloud about zero."""
    figure, (axes,) = panels()
    shown = replicated.isel(draw=-1, row=thinned(replicated.sizes["row"]))
    times = time_axis(axes, shown["time"].to_index())
    for level in (-1.96, 0, 1.96):
        axes.axhline(level, color=GREY, linewidth=0.6, linestyle=":" if level else "-")
    axes.plot(times, shown["residual"], ".", color=PALETTE[0], ms=3.5, mew=0)
    axes.set(title="Residuals", ylabel="normal score")
    return figure
