"""Kernel matrices between collections of series."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np

from bayes_wtk.data.parameters import check_choice, check_parameters
from bayes_wtk.transport.costs import point_costs
from bayes_wtk.transport.distances import pairwise_wtk
from bayes_wtk.transport.subsequences import Subsequences, prepare
from bayes_wtk.transport.tiles import check_matrix, pairwise


def wtk_kernel(
    X: Any, Y: Any = None, *, window: float, gamma: float = 1.0, **options: Any
) -> np.ndarray:
    """Return the Wasserstein time series kernel, exp(-gamma W), which can be indefinite.

    W is `pairwise_wtk(X, Y, window=window, **options)`; `gamma` is the paper's λ.
    """
    check_parameters(gamma=gamma)
    matrix = pairwise_wtk(X, Y, window=window, **options)
    matrix *= -gamma
    return np.exp(matrix, out=matrix)


def rconvolution_kernel(
    X: Any,
    Y: Any = None,
    *,
    window: float,
    base: Literal["linear", "rbf"] = "linear",
    gamma: float | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> np.ndarray:
    """Return the mean of a base kernel over all pairs of subsequences.

        k(a, b) = 1/(n m) Σ_ij base(a_i, b_j)    linear: a_i · b_j    rbf: exp(-gamma |a_i - b_j|²)

    The linear kernel is the product of the two mean subsequences, so it nearly vanishes on
    z-normalised series. `gamma` defaults to 1 / (window x channels). The other arguments are those
    of `pairwise_wtk`.
    """
    check_choice("base", base, ("linear", "rbf"))
    X, Y, cut = prepare(X, Y, window, **options)
    if base == "linear":
        check_matrix(X, Y)
        means = [
            np.array([_points(cut, series).mean(axis=1) for series in collection])
            for collection in ([X] if Y is None else [X, Y])
        ]
        return means[0] @ means[-1].T
    gamma = 1 / (cut.window * X.shape[1]) if gamma is None else gamma
    check_parameters(gamma=gamma)
    # The loop in Python costs as much as a thousand more entries.
    return pairwise(partial(_rbf_tile, cut, gamma), X, Y, 1000 + cut.pair_size(X, Y), n_jobs)


def _points(cut: Subsequences, series: np.ndarray) -> np.ndarray:
    return cut.points(series[None], cut.starts(series[None])[0])[0]


def _rbf_tile(
    cut: Subsequences, gamma: float, X: np.ndarray, Y: np.ndarray, upper: bool
) -> np.ndarray:
    left, right = ([_points(cut, series) for series in collection] for collection in (X, Y))
    kernel = np.zeros((len(X), len(Y)))
    for i, j in np.ndindex(kernel.shape):
        if not upper or i <= j:
            cost = np.empty((left[i].shape[1], right[j].shape[1]))
            point_costs(left[i], right[j], cost)
            kernel[i, j] = np.exp(-gamma * cost**2).mean()
    return kernel
