"""The Euclidean distances between two series' subsequences."""

from __future__ import annotations

import numpy as np
from numba import njit, uintp


@njit(cache=True, nogil=True, fastmath={"contract"})
def point_costs(a: np.ndarray, b: np.ndarray, cost: np.ndarray) -> None:
    """Fill `cost` with the distances between the leading columns of `a` and of `b`."""
    n, m = cost.shape
    unrolled = len(a) - len(a) % 3
    for i in range(n):
        for j in range(m):
            cost[i, j] = 0.0
        for c in range(0, unrolled, 3):
            x, y, z = a[c, i], a[c + 1, i], a[c + 2, i]
            for j in range(m):
                cost[i, j] += (x - b[c, j]) ** 2 + (y - b[c + 1, j]) ** 2 + (z - b[c + 2, j]) ** 2
        for c in range(unrolled, len(a)):
            x = a[c, i]
            for j in range(m):
                cost[i, j] += (x - b[c, j]) ** 2
        for j in range(m):
            cost[i, j] = np.sqrt(cost[i, j])


@njit(cache=True, nogil=True, fastmath={"contract"})
def sliding_costs(a: np.ndarray, b: np.ndarray, window: int, cost: np.ndarray) -> None:
    """Fill cost[i, j] with the distance between a[:, i:i + window] and b[:, j:j + window].

    A squared cost is a sum along a diagonal of (a_s - b_t)². Cut `a` into blocks of one window:
    each subsequence is then the end of one block and the start of the next, and both parts are
    running sums. The work is O(n m), and as nothing is ever subtracted, a spike or a NaN affects
    only the subsequences that hold it.
    """
    n, m = cost.shape
    sums = np.empty(m + window)
    for first in range(0, n, window):
        last = min(first + window, n) - 1
        # Entry k of `sums` is the diagonal j - i = k - last.
        width = m + last - first
        sums[:] = 0.0
        for s in range(first + window - 1, first - 1, -1):
            _add_squares(a, s, b, s - last, sums, max(0, last - s), width)
            if s <= last:
                for j in range(m):
                    cost[s, j] = sums[uintp(j + last - s)]
        sums[:] = 0.0
        for i in range(first, last + 1):
            if i > first:
                s = i + window - 1
                _add_squares(a, s, b, s - last, sums, 0, m + last - i)
            for j in range(m):
                cost[i, j] = np.sqrt(cost[i, j] + sums[uintp(j + last - i)])


@njit(inline="always")
def _add_squares(
    a: np.ndarray, s: int, b: np.ndarray, shift: int, sums: np.ndarray, start: int, stop: int
) -> None:
    for c in range(len(a)):
        x = a[c, s]
        # Unsigned indices need no test for wrapping around, so the loop vectorises.
        for k in range(stop - start):
            sums[uintp(k + start)] += (x - b[c, uintp(k + start + shift)]) ** 2
