"""Scores of predictions, one value a row, and the uncertainty of their means.

A categorical outcome is given as `counts`, (rows, classes): how many of a row's trials fell in each
class. An ordinary label is one trial.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

_SMALLEST_PROBABILITY = 1e-15
_SMALLEST_BIN = 10


def crps(draws: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return E|Y - y| - ½ E|Y - Y'| for each row, from (draws, rows) predictive draws of Y."""
    n_draws = len(draws)
    errors = np.sort(draws - observed, axis=0)
    rank_weights = (2 * np.arange(n_draws) + 1 - n_draws) / n_draws**2
    return np.abs(errors).mean(axis=0) - rank_weights @ errors


def pit(draws: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return P(Y < y) + ½ P(Y = y) for each row: near uniform if the draws are calibrated."""
    return ((draws < observed).mean(axis=0) + (draws <= observed).mean(axis=0)) / 2


def log_loss(probability: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return -log(probability of what happened), averaged over each row's trials."""
    surprise = -np.log(np.maximum(probability, _SMALLEST_PROBABILITY))
    return np.average(surprise, axis=1, weights=counts)


def brier(probability: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return ½ |probability - indicator|², averaged over each row's trials: 0 best, 1 worst."""
    squares = (probability**2).sum(axis=1, keepdims=True)
    return np.average(squares - 2 * probability + 1, axis=1, weights=counts) / 2


def wilson_interval(
    share: np.ndarray | float, n: np.ndarray | float, prob: float = 0.9
) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's interval for a proportion that was `share` in `n` trials."""
    pull = stats.norm.ppf((1 + prob) / 2) ** 2 / n
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)


def standard_error(values: np.ndarray, weight: np.ndarray, block: np.ndarray) -> tuple[float, int]:
    """Return a weighted mean's standard error and its degrees of freedom.

    Only rows in different blocks are independent. One block says nothing, so its error is infinite.
    """
    mean = np.average(values, weights=weight)
    totals = np.bincount(pd.factorize(block)[0], (values - mean) * weight) / weight.sum()
    n_blocks = len(totals)
    if n_blocks < 2:
        return np.inf, 1
    return float(np.sqrt(n_blocks / (n_blocks - 1) * totals @ totals)), n_blocks - 1


def mean_interval(
    values: np.ndarray, weight: np.ndarray, block: np.ndarray, prob: float = 0.9
) -> tuple[float, float]:
    """Return a t interval for a weighted mean, from its `standard_error`."""
    mean, (error, freedom) = (
        np.average(values, weights=weight),
        standard_error(values, weight, block),
    )
    half = stats.t.ppf((1 + prob) / 2, freedom) * error
    return float(mean - half), float(mean + half)


def reliability(probability: np.ndarray, counts: np.ndarray, n_bins: int = 6) -> pd.DataFrame:
    """Return, for bins of stated probability, how often the event happened, with a 90% interval.

    With two classes the event is the second; with more, it is the likeliest class of each row.
    The rows of a nearly empty bin join the nearest full one.
    """
    rows = np.arange(len(counts))
    event = np.ones_like(rows) if counts.shape[1] == 2 else probability.argmax(axis=1)
    stated, trials = probability[rows, event], counts.sum(axis=1)
    bins = np.minimum((stated * n_bins).astype(int), n_bins - 1)
    sizes = np.bincount(bins, trials)
    full = np.flatnonzero(sizes >= min(_SMALLEST_BIN, sizes.max()))
    bins = full[np.abs(stated[:, None] * n_bins - 0.5 - full).argmin(axis=1)]
    sums = {"stated": stated * trials, "happened": counts[rows, event], "n": trials}
    table = pd.DataFrame(sums, dtype=float).groupby(bins).sum()
    table[["stated", "happened"]] = table[["stated", "happened"]].div(table["n"], axis="index")
    table["lower"], table["upper"] = wilson_interval(table["happened"], table["n"])
    return table


def confusion(predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the (true class, predicted class) totals, given each row's predicted class number."""
    return counts.T @ np.eye(counts.shape[1])[predicted]


def f1(predicted: np.ndarray, counts: np.ndarray) -> float:
    """Return the F1 of the second of two classes, or its mean over the classes that came up."""
    totals = confusion(predicted, counts)
    scored = slice(1, None) if len(totals) == 2 else slice(None)
    hits, cases = np.diag(totals)[scored], (totals.sum(axis=0) + totals.sum(axis=1))[scored]
    return float(np.mean(2 * hits[cases > 0] / cases[cases > 0])) if cases.any() else np.nan
