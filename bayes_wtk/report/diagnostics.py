"""Whether a posterior sample can be trusted: ArviZ's statistics, and the chains themselves."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from matplotlib.figure import Figure

from bayes_wtk.report.style import PALETTE, panels, plain, styled, thinned


def scale_draws(idata: xr.DataTree) -> dict[str, np.ndarray]:
    """Return the (chain, draw) draws of each sampled scale and shape parameter, by name."""
    found = {}
    for name, variable in idata["posterior"].data_vars.items():
        if variable.ndim == 2:
            found[str(name)] = variable.values
        elif str(name).endswith("_scale") and variable.ndim == 3:
            for label in variable[variable.dims[2]].values:
                found[f"{name}: {label}"] = variable.sel({variable.dims[2]: label}).values
    return {name: draws for name, draws in found.items() if np.ptp(draws) > 0}


def diagnostics_table(idata: xr.DataTree) -> pd.DataFrame:
    """Return each scale's median and 90% bounds, with ArviZ's R-hat and effective sample sizes."""
    rows = {
        name: (
            *np.quantile(draws, [0.5, 0.05, 0.95]),
            float(array_stats.rhat(draws)),
            float(array_stats.ess(draws)),
            float(array_stats.ess(draws, method="tail", prob=(0.05, 0.95))),
        )
        for name, draws in scale_draws(idata).items()
    }
    columns = ["median", "lower", "upper", "r_hat", "ess_bulk", "ess_tail"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


@styled
def plot_trace(idata: xr.DataTree, name: str) -> Figure:
    """Draw the chains of one row of `diagnostics_table`. Healthy chains overlap, and look flat."""
    figure, (axes,) = panels(size=(4.6, 1.8))
    draws = scale_draws(idata)[name]
    shown = thinned(draws.shape[1])
    axes.set_prop_cycle(color=PALETTE)
    axes.plot(shown, draws[:, shown].T, linewidth=0.5, alpha=0.7)
    axes.set(title=plain(name), xlabel="draw")
    return figure
