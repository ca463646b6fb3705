"""The network simplex method, for transport between bags of different sizes.

The basis is a spanning tree over the n rows (nodes 0 to n - 1) and the m columns (the nodes after
them). It is kept in preorder, so every subtree is a slice and a pivot only moves slices.
"""

from __future__ import annotations

import numpy as np
from numba import njit, uintp

from bayes_wtk.transport.scans import cheapest, scattered

_ROUNDING = 2.0**-52
# The rows of the table that holds the tree. FLOW is on the edge to the parent.
_PARENT, _FLOW, _SIZE, _PLACE, _ORDER, _SPARE = range(6)


@njit(cache=True, nogil=True)
def solve_transport(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and masses of an optimal plan between uniform distributions."""
    n, m = cost.shape
    # Masses are whole numbers, perturbed so that no basis is degenerate and none can recur.
    unit = 2 * n + 2
    tree = _northwest_corner(n, m, unit)
    # A row's entry is minus its dual and a column's is its dual, so a pivot shifts both alike.
    potential = np.zeros(n + m)
    rounding, tolerance = _ROUNDING * cost.max(), 0.0
    while True:
        # The tolerance grows, so that rounding among tied plans cannot keep pivots going for ever.
        tolerance += rounding
        # Each pass starts from potentials that are free of accumulated rounding.
        for place in range(1, n + m):
            node = tree[_ORDER, place]
            parent = tree[_PARENT, node]
            step = -cost[node, parent - n] if node < n else cost[parent, node - n]
            potential[node] = potential[parent] + step
        if _improve(cost, tree, potential, tolerance) == 0:
            break
    rows, columns = np.empty(n + m - 1, np.int64), np.empty(n + m - 1, np.int64)
    mass = np.empty(n + m - 1)
    for node in range(1, n + m):
        rows[node - 1] = min(node, tree[_PARENT, node])
        columns[node - 1] = max(node, tree[_PARENT, node]) - n
        mass[node - 1] = (tree[_FLOW, node] + n) // unit / (n * m)
    return rows, columns, mass


@njit(cache=True)
def _northwest_corner(n: int, m: int, unit: int) -> np.ndarray:
    """Return the tree of the plan that matches rows and columns in their order."""
    tree = np.zeros((6, n + m), np.int64)
    i, j, node = 0, 0, n
    supply, demand = m * unit + 1, n * unit + (n if m == 1 else 0)
    for place in range(1, n + m):
        flow = min(supply, demand)
        tree[_PARENT, node] = n + j if node < n else i
        tree[_FLOW, node], tree[_PLACE, node], tree[_ORDER, place] = flow, place, node
        supply, demand = supply - flow, demand - flow
        if supply == 0:
            i, supply = i + 1, m * unit + 1
            node = i
        else:
            j, demand = j + 1, n * unit + (n if j == m - 2 else 0)
            node = n + j
    for place in range(n + m - 1, -1, -1):
        node = tree[_ORDER, place]
        tree[_SIZE, node] += 1
        if place:
            tree[_SIZE, tree[_PARENT, node]] += tree[_SIZE, node]
    return tree


@njit(cache=True)
def _improve(cost: np.ndarray, tree: np.ndarray, potential: np.ndarray, tolerance: float) -> int:
    """Pivot on each row's best edge, if it lowers the cost; return the number of pivots."""
    n = len(cost)
    duals = potential[n:]
    n_pivots = 0
    for i in scattered(n):
        j = cheapest(cost, i, duals, potential[i])
        reduced = cost[i, j] - duals[j] + potential[i]
        if reduced < -tolerance and tree[_PARENT, i] != n + j and tree[_PARENT, n + j] != i:
            _pivot(tree, potential, n, i, n + j, reduced)
            n_pivots += 1
    return n_pivots


@njit(inline="always")
def _pivot(
    tree: np.ndarray, potential: np.ndarray, n: int, row: int, column: int, reduced: float
) -> None:
    # Unsigned indices skip the test for wrapping around, a fifth of the time here.
    # Climb to the apex of the cycle. Flow falls above rows on one side and columns on the other.
    x, y, flow, leaving = row, column, np.iinfo(np.int64).max, -1
    while x != y:
        if tree[_SIZE, uintp(x)] < tree[_SIZE, uintp(y)]:
            if x < n and tree[_FLOW, uintp(x)] < flow:
                flow, leaving = tree[_FLOW, uintp(x)], x
            x = tree[_PARENT, uintp(x)]
        else:
            if y >= n and tree[_FLOW, uintp(y)] < flow:
                flow, leaving = tree[_FLOW, uintp(y)], y
            y = tree[_PARENT, uintp(y)]
    apex = x
    inner, outer, shift = (row, column, -reduced) if leaving < n else (column, row, reduced)
    start, size = tree[_PLACE, leaving], tree[_SIZE, leaving]
    for end, change in ((outer, size), (tree[_PARENT, leaving], -size)):
        node = end
        while node != apex:
            falls = (node < n) == ((outer < n) == (change > 0))
            tree[_FLOW, uintp(node)] += -flow if falls else flow
            tree[_SIZE, uintp(node)] += change
            node = tree[_PARENT, uintp(node)]

    # Hang the subtree under the leaving edge from `inner`, reversing the path between the two.
    node, parent, carried = inner, outer, flow
    filled, hole = 0, tree[_PLACE, inner]
    while parent != leaving:
        first, done = tree[_PLACE, uintp(node)], filled
        for place in range(first, hole):
            tree[_SPARE, uintp(filled)] = tree[_ORDER, uintp(place)]
            filled += 1
        for place in range(hole + done, first + tree[_SIZE, uintp(node)]):
            tree[_SPARE, uintp(filled)] = tree[_ORDER, uintp(place)]
            filled += 1
        at = uintp(node)
        above = tree[_PARENT, at]
        above_flow = tree[_FLOW, at] + (-flow if (node < n) == (inner < n) else flow)
        tree[_PARENT, at], tree[_FLOW, at], tree[_SIZE, at] = parent, carried, size - done
        node, parent, carried, hole = above, node, above_flow, first

    # Move its slice to just after `outer`.
    target = tree[_PLACE, outer] + 1
    if target <= start:
        for place in range(start - 1, target - 1, -1):
            _put(tree, tree[_ORDER, uintp(place)], place + size)
    else:
        for place in range(start + size, target):
            _put(tree, tree[_ORDER, uintp(place)], place - size)
        target -= size
    for k in range(size):
        _put(tree, tree[_SPARE, k], target + k)
        potential[uintp(tree[_SPARE, k])] += shift


@njit(inline="always")
def _put(tree: np.ndarray, node: int, place: int) -> None:
    tree[_ORDER, uintp(place)], tree[_PLACE, uintp(node)] = node, place
