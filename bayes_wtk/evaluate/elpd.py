"""A backtest's log predictive densities, in the form that `arviz.compare` takes."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.utils import ELPDDataLFO

from bayes_wtk.evaluate import scores
from bayes_wtk.evaluate.scoreboard import row_scores, time_blocks


def leave_future_out(backtest: xr.Dataset, horizon: int = 1) -> dict[str, Any]:
    """Return, for `arviz.compare`, each method that gave probabilities or a predictive density.

    A point is one row, predicted `horizon` steps ahead. `se` allows for dependence over time, but
    ArviZ's `dse` takes the points as independent: `differences` does not.
    """
    ahead = backtest.isel(row=backtest["horizon"].values == horizon)
    if not ahead.sizes["row"]:
        raise ValueError(f"The backtest has no predictions at a horizon of {horizon}.")
    found = row_scores(ahead)
    losses = found.get("log loss", found.get("log score"))
    if losses is None:
        raise ValueError("No method of this backtest has a predictive density: add a posterior.")
    block, results = time_blocks(ahead), {}
    for name, loss in losses.dropna("model").to_pandas().iterrows():
        pointwise = -loss.to_numpy() * ahead["trials"].values
        n_points, n_fits = len(pointwise), int(ahead["fits"].sel(model=name))
        results[name] = ELPDDataLFO(
            elpd=pointwise.sum(),
            se=n_points * scores.standard_error(pointwise, np.ones(n_points), block)[0],
            p=np.nan,
            n_samples=0,
            n_data_points=n_points,
            scale="log",
            warning=False,
            good_k=None,  # type: ignore[arg-type]  # as ArviZ marks results without PSIS
            elpd_i=xr.DataArray(pointwise, {"row": ahead["row"].values}),
            forecast_horizon=horizon,
            min_observations=backtest.attrs["first_training_steps"],
            refits=np.empty(0, int),
            n_refits=n_fits - 1,
        )
    return results
