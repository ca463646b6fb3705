"""Held-out predictions, summed up by method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate import scores

# Neighbouring steps share their errors, so a lead must hold across a few long stretches of time.
_TIME_BLOCKS = 5


class Lead(NamedTuple):
    """The two best methods by `score`, and whether a 90% interval for their gap excludes zero.

    `is_clear` is None where the held-out rows are too few, or span too few steps, to tell.
    """

    score: str
    best: str
    runner_up: str
    is_clear: bool | None


def row_scores(held_out: xr.Dataset) -> xr.Dataset:
    """Return each (model, row)'s scores; NaN where a method lacks what a score needs."""
    if "counts" in held_out:
        counts, probabilities = held_out["counts"].values, held_out["probability"].values
        hits = counts[np.arange(len(counts)), held_out["predicted"].values]
        values = {
            "accuracy": hits / counts.sum(axis=1),
            "log loss": [scores.log_loss(p, counts) for p in probabilities],
            "Brier": [scores.brier(p, counts) for p in probabilities],
        }
        return xr.Dataset(
            {name: (("model", "row"), np.asarray(value)) for name, value in values.items()},
            {"model": held_out["model"]},
        )
    error = held_out["prediction"] - held_out["observed"]
    found = xr.Dataset({"MSE": error**2, "MAE": abs(error)})
    if "bounds" in held_out:
        lower, upper = (held_out["bounds"].sel(quantile=q, drop=True) for q in (0.05, 0.95))
        inside = (lower <= held_out["observed"]) & (held_out["observed"] <= upper)
        found["CRPS"], found["log score"] = held_out["crps"], held_out["log_score"]
        found["90% coverage"], found["90% width"] = inside.where(lower.notnull()), upper - lower
    return found


def scoreboard(held_out: xr.Dataset) -> pd.DataFrame:
    """Return each method's mean scores. Lower is better, but for accuracy and coverage."""
    trials = held_out["trials"].values
    board = pd.DataFrame(
        {
            name: np.average(score, axis=1, weights=trials)
            for name, score in row_scores(held_out).items()
        },
        held_out.indexes["model"].rename("method"),
    )
    if "MSE" in board:
        board.insert(0, "RMSE", np.sqrt(board.pop("MSE")))
    elif "time" not in held_out.coords:
        lower, upper = scores.wilson_interval(board["accuracy"], trials.sum())
        board.insert(1, "accuracy lower", lower)
        board.insert(2, "accuracy upper", upper)
    return board.dropna(axis="columns", how="all")


def lead(held_out: xr.Dataset) -> Lead | None:
    """Compare the two best methods row by row: by RMSE or log loss, but by accuracy on series."""
    found, trials = row_scores(held_out), held_out["trials"].values
    if "time" in held_out.coords:
        name = "MSE" if "MSE" in found else "log loss"
        step, times = pd.factorize(held_out["time"].to_index())
        losses, block = found[name].to_pandas(), step * _TIME_BLOCKS // len(times)
    else:
        name, losses, block = "accuracy", -found["accuracy"].to_pandas(), np.arange(len(trials))
    ranked = (losses @ trials).dropna().sort_values(kind="stable").index
    if len(ranked) < 2:
        return None
    gap = (losses.loc[ranked[1]] - losses.loc[ranked[0]]).to_numpy()
    is_clear = None
    if len(np.unique(block)) >= _TIME_BLOCKS:
        is_clear = scores.mean_interval(gap, trials, block)[0] > 0
    return Lead("RMSE" if name == "MSE" else name, ranked[0], ranked[1], is_clear)
