"""The Wasserstein distance between series (Bock et al., ICDM 2019)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayes_wtk.transport.exact import bag_distances, bag_plan
from bayes_wtk.transport.subsequences import Normalization, Subsequences, prepare
from bayes_wtk.transport.tiles import pairwise, solve_pair


@dataclass(frozen=True)
class TransportPlan:
    """How the subsequences of one series are best moved onto those of another.

    Attributes
    ----------
    distance : the sum of `plan * cost`.
    plan : (n, m) the mass moved; rows sum to 1/n and columns to 1/m.
    cost : (n, m) the distances between the subsequences.
    a, b : (channel, time) the two series.
    starts_a, starts_b : (n,) and (m,) the step at which each subsequence starts.
    span : the number of steps that a subsequence covers.
    """

    distance: float
    plan: np.ndarray
    cost: np.ndarray
    a: np.ndarray
    b: np.ndarray
    starts_a: np.ndarray
    starts_b: np.ndarray
    span: int


def transport_plan(
    a: Any,
    b: Any,
    window: float,
    *,
    stride: int = 1,
    dilation: int = 1,
    normalize: Normalization = None,
) -> TransportPlan:
    """Return the optimal plan behind `wtk_distance`, which describes the arguments."""
    X, Y, cut = prepare(
        [a], [b], window, ("a", "b"), stride=stride, dilation=dilation, normalize=normalize
    )
    assert Y is not None
    distance, cost, plan = solve_pair(
        partial(bag_plan, cut.bags(X), cut.bags(Y)), cut.pair_size(X, Y)
    )
    starts_a, starts_b = cut.starts(X)[0][0], cut.starts(Y)[0][0]
    return TransportPlan(distance, plan, cost, X[0], Y[0], starts_a, starts_b, cut.span)


def wtk_distance(
    a: Any,
    b: Any,
    window: float,
    *,
    stride: int = 1,
    dilation: int = 1,
    normalize: Normalization = None,
) -> float:
    """Return the exact 1-Wasserstein distance between the subsequences of two series.

        W(a, b) = min Σ_ij P_ij |a_i - b_j|   over P ≥ 0 with row sums 1/n and column sums 1/m

    Here a_1 ... a_n and b_1 ... b_m are the subsequences, and |·| is the Euclidean norm over all
    their points and channels.

    Parameters
    ----------
    a, b : (time,) or (channel, time). Subsequences that touch a NaN are left out.
    window : the points in a subsequence, or a fraction of the length if the lengths are equal.
    stride : the steps between the starts of neighbouring subsequences.
    dilation : the steps between neighbouring points of one subsequence.
    normalize : None, "center" or "zscore", applied to each channel of each subsequence.
    """
    plan = transport_plan(a, b, window, stride=stride, dilation=dilation, normalize=normalize)
    return plan.distance


def pairwise_wtk(
    X: Any,
    Y: Any = None,
    *,
    window: float,
    stride: int = 1,
    dilation: int = 1,
    normalize: Normalization = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Return the (len(X), len(Y)) matrix of `wtk_distance`; without Y, of X with itself.

    X and Y are (series, time), (series, channel, time) or lists of series. The work runs in tiles
    through joblib: on all cores by default, or on the backend of `joblib.parallel_config`.
    """
    X, Y, cut = prepare(X, Y, window, stride=stride, dilation=dilation, normalize=normalize)
    return distance_matrix(cut, X, Y, n_jobs)


def distance_matrix(
    cut: Subsequences, X: np.ndarray, Y: np.ndarray | None, n_jobs: int | None
) -> np.ndarray:
    """`pairwise_wtk` for collections that are already checked."""
    return pairwise(partial(_tile, cut), X, Y, cut.pair_size(X, Y), n_jobs)


def _tile(cut: Subsequences, X: np.ndarray, Y: np.ndarray, upper: bool) -> np.ndarray:
    return bag_distances(cut.bags(X), cut.bags(Y), upper)
