"""Searches along one row of a cost matrix, written so that they vectorise.

A compiler vectorises the minimum of integers, but not the position of a minimum. Floats of one
sign are ordered like their bits, so each search puts the position in the lowest bits of the value.
"""

from __future__ import annotations

from math import gcd
from typing import Any

import numpy as np
from numba import njit

MAX_COLUMNS = 1 << 14
POSITION = MAX_COLUMNS - 1
FAR = np.iinfo(np.int64).max


@njit(inline="always")
def _key(value: float, position: int) -> Any:
    return np.float64(value).view(np.int64) & ~POSITION | position


@njit(inline="always")
def cheapest(cost: np.ndarray, i: int, dual: np.ndarray, offset: float) -> int:
    """Return the j at which cost[i, j] - dual[j] + offset is most negative, if it ever is."""
    best = -FAR
    for j in range(cost.shape[1]):
        best = max(best, _key(dual[j] - cost[i, j] - offset, j))
    return best & POSITION


@njit(inline="always")
def relax(cost: np.ndarray, i: int, dual: np.ndarray, offset: float, reach: np.ndarray) -> int:
    """Lower each column's `reach` to its distance through row i; return the nearest column."""
    best = FAR
    for j in range(cost.shape[1]):
        key = min(reach[j], _key(max(cost[i, j] - dual[j] + offset, 0.0), i))
        reach[j] = key
        best = min(best, key & ~POSITION | j)
    return best & POSITION


@njit(cache=True)
def scattered(n: int) -> np.ndarray:
    """Return 0 ... n - 1 in golden-ratio hops, so that every prefix is evenly spread."""
    hop = int(0.618 * n)
    while gcd(hop, n) != 1:
        hop += 1
    order = np.zeros(n, np.int64)
    for k in range(1, n):
        order[k] = order[k - 1] + (hop if order[k - 1] + hop < n else hop - n)
    return order
