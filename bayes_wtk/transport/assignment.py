"""The assignment problem: transport between two bags of the same size.

Shortest augmenting paths are exact from any starting duals, and short from good ones. Neighbouring
subsequences are alike, so every third row and column make a small problem with nearly the same
duals: solve from coarse to fine.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from bayes_wtk.transport.scans import FAR, POSITION, relax, scattered

_COARSENING = 3
_COARSEST = 10


@njit(cache=True, nogil=True)
def solve_assignment(cost: np.ndarray) -> np.ndarray:
    """Return each row's column in the cheapest assignment of a square matrix of finite costs."""
    n = len(cost)
    dual = np.zeros(n)
    spacing = 1
    while n // (spacing * _COARSENING) >= _COARSEST:
        spacing *= _COARSENING
    while spacing > 1:
        _refine_duals(cost, dual, n // spacing)
        spacing //= _COARSENING
    return _augment(cost, dual)


@njit(cache=True)
def _refine_duals(cost: np.ndarray, dual: np.ndarray, size: int) -> None:
    """Solve on `size` evenly spread rows and columns, and extend those duals to every column."""
    n = len(cost)
    kept, coarse, coarse_dual = np.empty(size, np.uintp), np.empty((size, size)), np.empty(size)
    for k in range(size):
        kept[k] = (2 * k + 1) * n // (2 * size)
        coarse_dual[k] = dual[kept[k]]
    for i in range(size):
        for j in range(size):
            coarse[i, j] = cost[kept[i], kept[j]]
    columns = _augment(coarse, coarse_dual)
    dual.fill(np.inf)
    for i in range(size):
        row, row_dual = kept[i], coarse[i, columns[i]] - coarse_dual[columns[i]]
        for j in range(n):
            dual[j] = min(dual[j], cost[row, j] - row_dual)
    # With no dual above zero, no path has a negative length.
    highest = -np.inf
    for j in range(n):
        highest = max(highest, dual[j])
    for j in range(n):
        dual[j] -= highest


@njit(cache=True)
def _augment(cost: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """Assign each row along its shortest path to a free column, keeping `dual` optimal."""
    n = len(cost)
    integers, floats = np.empty((5, n), np.int64), np.empty((3, n))
    owner, column_of, reach = integers[0], integers[1], integers[2]
    visited, via = integers[3], integers[4]
    open_dual, offsets, distance = floats[0], floats[1], floats[2]
    for j in range(n):
        owner[j], column_of[j], open_dual[j] = -1, -1, dual[j]
    # In order of time, the last rows would find all nearby columns taken. So scatter them.
    for free in scattered(n):
        for j in range(n):
            reach[j] = FAR
        i, offset, n_visited = free, 0.0, 0
        while True:
            offsets[i] = offset
            j = relax(cost, i, open_dual, offset, reach)
            via[j] = reach[j] & POSITION
            length = cost[via[j], j] - dual[j] + offsets[via[j]]
            if owner[j] < 0:
                break
            visited[n_visited], distance[n_visited] = j, length
            n_visited += 1
            reach[j], open_dual[j] = FAR, -np.inf
            i = owner[j]
            offset = length - (cost[i, j] - dual[j])
        for k in range(n_visited):
            dual[visited[k]] -= max(length - distance[k], 0.0)
            open_dual[visited[k]] = dual[visited[k]]
        while j >= 0:
            i = via[j]
            owner[j] = i
            column_of[i], j = j, column_of[i]
    return column_of
