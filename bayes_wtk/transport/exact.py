"""Exact 1-Wasserstein distances between bags of subsequences."""

from __future__ import annotations

import numpy as np
from numba import njit

from bayes_wtk.transport.assignment import solve_assignment
from bayes_wtk.transport.costs import point_costs, sliding_costs
from bayes_wtk.transport.simplex import solve_transport
from bayes_wtk.transport.subsequences import Bags

# A solver's rounding is relative to the costs. It matters if they exceed the distance this much.
_DWARFING = 200

type Plan = tuple[np.ndarray, np.ndarray, np.ndarray]


def bag_distances(a: Bags, b: Bags, upper: bool = False) -> np.ndarray:
    """Return the distance of each bag of `a` from each of `b`; with `upper`, only for i < j."""
    unit = _unit(a, b)
    a, b = a._replace(values=a.values / unit), b._replace(values=b.values / unit)
    distances = np.zeros((len(a.counts), len(b.counts)))
    if a.counts.min() == a.counts.max() == b.counts.min() == b.counts.max():
        _assign_all(a, b, upper, distances)
    else:
        for i, j in np.ndindex(distances.shape):
            if not upper or i < j:
                distances[i, j] = _solve(_costs(a, i, b, j))[0]
    return distances * unit


def bag_plan(a: Bags, b: Bags) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the distance, the costs and an optimal plan between the first bags of `a` and `b`."""
    unit = _unit(a, b)
    cost = _costs(a._replace(values=a.values / unit), 0, b._replace(values=b.values / unit), 0)
    distance, (rows, columns, mass) = _solve(cost)
    plan = np.zeros_like(cost)
    plan[rows, columns] = mass
    return distance * unit, cost * unit, plan


def _unit(a: Bags, b: Bags) -> float:
    """Return a power of two, so an exact divisor, in which squares neither vanish nor overflow."""
    largest = max(np.nanmax(np.abs(bags.values)) for bags in (a, b))
    return float(np.ldexp(1.0, max(np.frexp(largest)[1] - 400, -1000)))


def _solve(cost: np.ndarray) -> tuple[float, Plan]:
    n, m = cost.shape
    if n == m:
        distance, columns = _assign(cost)
        return distance, (np.arange(n), columns, np.full(n, 1 / n))
    if n > m:
        distance, (columns, rows, mass) = _solve(np.ascontiguousarray(cost.T))
        return distance, (rows, columns, mass)
    row_order, column_order = _line_up(cost)
    capped = cost.take(row_order, axis=0).take(column_order, axis=1)
    while True:
        rows, columns, mass = solve_transport(capped)
        rows, columns = row_order[rows], column_order[columns]
        distance = float(cost[rows, columns] @ mass)
        # Mass moves in units of 1 / (n m), so no optimal plan uses an edge dearer than this.
        cap = 2 * n * m * distance
        if cap == 0 or capped.max() <= 2 * cap:
            return distance, (rows, columns, mass)
        capped = np.minimum(capped, cap)


def _line_up(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order rows and columns along the clouds' long axis: matching in order is a good start."""
    top_row, bottom_column = divmod(cost.argmax(), cost.shape[1])
    bottom_row, top_column = cost[:, bottom_column].argmin(), cost[top_row].argmin()
    return (
        np.argsort(cost[:, bottom_column] - cost[:, top_column]),
        np.argsort(cost[bottom_row] - cost[top_row]),
    )


@njit(cache=True, nogil=True)
def _assign(cost: np.ndarray) -> tuple[float, np.ndarray]:
    n = len(cost)
    capped = cost
    while True:
        columns = solve_assignment(capped)
        total, typical = 0.0, 0.0
        for i in range(n):
            total += cost[i, columns[i]]
            typical += capped[i, 0] + capped[0, i]
        # No optimal assignment uses an edge that is dearer than a whole assignment.
        if total == 0 or typical <= max(_DWARFING, 8 * n) * total:
            return total / n, columns
        capped = np.minimum(cost, 2 * total)


@njit(cache=True, nogil=True)
def _assign_all(a: Bags, b: Bags, upper: bool, distances: np.ndarray) -> None:
    for i in range(len(a.counts)):
        for j in range(i + 1 if upper else 0, len(b.counts)):
            distances[i, j] = _assign(_costs(a, i, b, j))[0]


@njit(cache=True, nogil=True)
def _costs(a: Bags, i: int, b: Bags, j: int) -> np.ndarray:
    n, m = a.counts[i], b.counts[j]
    cost = np.empty((a.starts[i, n - 1] + 1, b.starts[j, m - 1] + 1))
    if a.window == 1:
        point_costs(a.values[i], b.values[j], cost)
    else:
        sliding_costs(a.values[i], b.values[j], a.window, cost)
    if cost.size == n * m:
        return cost
    kept = np.empty((n, m))
    for row in range(n):
        for column in range(m):
            kept[row, column] = cost[a.starts[i, row], b.starts[j, column]]
    return kept
