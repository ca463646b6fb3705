"""The assignment problem: transport between two bags of the same size."""

from __future__ import annotations

import numpy as np
from numba import njit

from bayes_wtk.transport.scans import FAR, MAX_COLUMNS, relax


@njit(cache=True, nogil=True)
def solve_assignment(cost: np.ndarray) -> np.ndarray:
    n = len(cost)
    dual = np.zeros(n)
    open_dual = np.zeros(n)
    owner, column_of = np.full(n, -1), np.full(n, -1)
    reach, visited, via = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    offsets, distance = np.empty(n), np.empty(n)
    for free in range(n):
        reach[:] = FAR
        i, offset, count = free, 0.0, 0
        while True:
            offsets[i] = offset
            j = relax(cost, i, open_dual, offset, reach)
            via[j] = reach[j] & (MAX_COLUMNS - 1)
            length = cost[via[j], j] - dual[j] + offsets[via[j]]
            if owner[j] < 0:
                break
            visited[count], distance[count] = j, length
            count += 1
            reach[j], open_dual[j] = FAR, -np.inf
            i = owner[j]
            offset = length - (cost[i, j] - dual[j])
        for k in range(count):
            dual[visited[k]] -= max(length - distance[k], 0.0)
            open_dual[visited[k]] = dual[visited[k]]
        while j >= 0:
            i = via[j]
            owner[j] = i
            column_of[i], j = j, column_of[i]
    return column_of
