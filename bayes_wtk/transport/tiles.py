"""Filling a matrix of pairwise values tile by tile, on threads or any other joblib backend."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from bayes_wtk.data.parameters import check_parameters
from bayes_wtk.data.work import MAX_NUMBERS, check_memory, progress

# A tile should outlast its dispatch by far, yet end soon after Ctrl-C.
_TILE_SECONDS = 0.04
_MAX_SIDE = 256
# Compiled code is deaf to Ctrl-C, so a pair with more costs than this gets a thread of its own.
_LONG_PAIR = 4_000_000
_COPIES_OF_COSTS = 3

type Tile = Callable[[np.ndarray, np.ndarray, bool], np.ndarray]


def pairwise(
    tile: Tile, X: np.ndarray, Y: np.ndarray | None, pair_size: int, n_jobs: int | None
) -> np.ndarray:
    """Return the (len(X), len(Y)) values of all pairs; a Y of None means X, symmetrically.

    `tile(A, B, upper)` gives the values for two slices; with `upper` they are the same slice, and
    it may skip what lies under the diagonal. `pair_size` is the number of costs in one pair. Tiles
    do not depend on `n_jobs`, so neither does the result.
    """
    others = X if Y is None else Y
    check_parameters(n_jobs=n_jobs)
    check_matrix(X, Y)
    side = int(np.clip(np.sqrt(_TILE_SECONDS / (1e-6 + 1e-8 * pair_size)), 1, _MAX_SIDE))
    # Against few series a tile grows long, so that a small job is one tile and starts no threads.
    height = min(len(X), max(side, side**2 // len(others)))
    width = height if Y is None else max(side, side**2 // height)
    blocks = [
        (rows, columns)
        for rows in _slices(len(X), height)
        for columns in _slices(len(others), width)
        if Y is not None or rows.start <= columns.start
    ]
    workers = 1 if len(blocks) == 1 else n_jobs or -1
    if pair_size >= _LONG_PAIR:  # Each worker holds its pair's costs.
        workers = min(effective_n_jobs(workers), MAX_NUMBERS // (_COPIES_OF_COSTS * pair_size))
    results = Parallel(workers, prefer="threads", return_as="generator")(
        delayed(solve_pair)(
            partial(tile, X[rows], others[columns], Y is None and rows == columns), pair_size
        )
        for rows, columns in blocks
    )
    matrix = np.empty((len(X), len(others)))
    for values, (rows, columns) in zip(
        progress(results, "Distances", len(blocks)), blocks, strict=True
    ):
        if Y is None and rows == columns:
            values = np.triu(values) + np.triu(values, 1).T
        matrix[rows, columns] = values
        if Y is None:
            matrix[columns, rows] = values.T
    return matrix


def check_matrix(X: np.ndarray, Y: np.ndarray | None) -> None:
    """Raise unless memory can hold a value for each pair."""
    n, m = len(X), len(X if Y is None else Y)
    check_memory(n * m, f"A {n:,} x {m:,} matrix", "Compare with fewer series (landmarks).")


def solve_pair[T](solve: Callable[[], T], pair_size: int) -> T:
    """Return `solve()`. Ctrl-C returns at once, and a long solve then ends in the background."""
    if pair_size < _LONG_PAIR:
        return solve()
    return Parallel(2, backend="threading")([delayed(solve)()])[0]


def _slices(size: int, longest: int) -> list[slice]:
    length = -(-size // -(-size // longest))
    return [slice(start, start + length) for start in range(0, size, length)]
