"""Held-out predictions, summed up by method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate import scores

# Neighbouring steps share their errors, so a lead must hold across a few long stretches of time.
_FEWEST_BLOCKS = 5
_HIGHER_IS_BETTER = ("accuracy", "90% coverage")
_GROUPS = ("horizon", "time", "origin")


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
    for name, variable in {"CRPS": "crps", "log score": "log_score"}.items():
        if variable in held_out:
            found[name] = held_out[variable]
    if "bounds" in held_out:
        found["90% coverage"], found["90% width"] = _interval_scores(held_out, 0.9)
    return found


def scoreboard(held_out: xr.Dataset, by: str | None = None) -> pd.DataFrame:
    """Return each method's mean scores: overall, or `by` "horizon", "time" or "origin".

    Lower is better, but for accuracy, F1 and coverage.
    """
    if by is not None and by not in _GROUPS:
        raise ValueError(f"by must be one of {_GROUPS}, not {by!r}.")
    trials, index = held_out["trials"].values, held_out.indexes["model"].rename("method")
    group = np.zeros(len(trials), int)
    if by is not None:
        group, labels = pd.factorize(held_out[by].to_index(), sort=True)
        index = pd.MultiIndex.from_product([labels, index], names=[by, "method"])

    def means(score: np.ndarray) -> np.ndarray:
        totals = np.array([np.bincount(group, own * trials) for own in score])
        return (totals / np.bincount(group, trials)).T.ravel()

    found = row_scores(held_out)
    board = pd.DataFrame({name: means(score.values) for name, score in found.items()}, index)
    if "MSE" in board:
        board.insert(0, "RMSE", np.sqrt(board.pop("MSE")))
    elif "time" in held_out.coords:
        counts, predicted = held_out["counts"].values, held_out["predicted"].values
        members = [rows.index for _, rows in pd.Series(group).groupby(group)]
        board["F1"] = [scores.f1(own[rows], counts[rows]) for rows in members for own in predicted]
    else:
        lower, upper = scores.wilson_interval(board["accuracy"], trials.sum())
        board.insert(1, "accuracy lower", lower)
        board.insert(2, "accuracy upper", upper)
    return board.dropna(axis="columns", how="all")


def differences(
    held_out: xr.Dataset, score: str | None = None, reference: str | None = None
) -> pd.DataFrame:
    """Return each method's mean `score` less that of `reference`, by default the best method.

    `score` is a column of the scoreboard, with "MSE" for RMSE and without F1; by default "MSE" or
    "log loss". The standard error and the 90% bounds, `lower` and `upper`, take only long
    stretches of time as independent: see `time_blocks`.
    """
    found, trials = row_scores(held_out), held_out["trials"].values
    score = score or ("MSE" if "MSE" in found else "log loss")
    if score not in found:
        raise ValueError(f"score must be one of {list(found)}, not {score!r}.")
    values, block = pd.DataFrame(found[score].to_pandas()).dropna(), time_blocks(held_out)
    if reference is None and len(values):
        reference = ((-1 if score in _HIGHER_IS_BETTER else 1) * values @ trials).idxmin()
    if reference not in values.index:
        raise ValueError(f"The methods with a {score} are {list(values.index)}, not {reference!r}.")
    rows = [
        (
            np.average(gap, weights=trials),
            scores.standard_error(gap, trials, block)[0],
            *scores.mean_interval(gap, trials, block),
        )
        for gap in values.to_numpy() - values.loc[reference].to_numpy()
    ]
    columns = ["difference", "standard error", "lower", "upper"]
    return pd.DataFrame(rows, values.index.rename("method"), columns)


def time_blocks(held_out: xr.Dataset) -> np.ndarray:
    """Return each row's stretch of time. Rows without a time are independent.

    T steps make about 0.4 T^⅔ stretches, and at least five, but none shorter than the horizon,
    over which forecasts from one origin share their errors.
    """
    if "time" not in held_out.coords:
        return np.arange(held_out.sizes["row"])
    step, times = pd.factorize(held_out["time"].to_index(), sort=True)
    wanted = max(round(0.4 * len(times) ** (2 / 3)), _FEWEST_BLOCKS)
    ahead = held_out["horizon"].values
    # A few distant rows among many near ones, as `latest` leaves them, count for little.
    room = max(len(times) // round(min(ahead.max(), 2 * ahead.mean() - 1)), 1)
    return step * min(wanted, room) // len(times)


def lead(held_out: xr.Dataset) -> Lead | None:
    """Compare the two best methods row by row: by RMSE or log loss, but by accuracy on series."""
    name = "log loss" if "counts" in held_out else "MSE"
    name = name if "time" in held_out.coords else "accuracy"
    gaps = differences(held_out, name).sort_values("difference", key=abs, kind="stable")
    if len(gaps) < 2:
        return None
    is_clear = None
    if len(np.unique(time_blocks(held_out))) >= _FEWEST_BLOCKS:
        is_clear = bool(gaps["lower"].iloc[1] > 0 or gaps["upper"].iloc[1] < 0)
    return Lead("RMSE" if name == "MSE" else name, gaps.index[0], gaps.index[1], is_clear)


def _interval_scores(held_out: xr.Dataset, prob: float) -> tuple[xr.DataArray, xr.DataArray]:
    """Return whether each interval held its outcome, and its width."""
    lower, upper = (
        held_out["bounds"].sel(quantile=(1 + side * prob) / 2, method="nearest", drop=True)
        for side in (-1, 1)
    )
    inside = (lower <= held_out["observed"]) & (held_out["observed"] <= upper)
    return inside.where(lower.notnull()), upper - lower
