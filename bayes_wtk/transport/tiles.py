"""Filling a matrix of pairwise values tile by tile, on threads or any other joblib backend."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

MAX_ENTRIES = 10**9
# A tile should outlast its dispatch by far, yet end soon after Ctrl-C.
_TILE_SECONDS = 0.04
_MAX_SIDE = 256

type Tile = Callable[[np.ndarray, np.ndarray, bool], np.ndarray]


def pairwise(
    tile: Tile, X: np.ndarray, Y: np.ndarray | None, pair_seconds: float, n_jobs: int | None
) -> np.ndarray:
    """Return the (len(X), len(Y), ...) values of all pairs; a Y of None means X, symmetrically.

    `tile(A, B, upper)` gives the values for two slices; with `upper` they are the same slice, and
    it may skip what lies under the diagonal. `pair_seconds` is a rough cost of one pair. Tiles do
    not depend on `n_jobs`, so neither does the result.
    """
    others = X if Y is None else Y
    if len(X) * len(others) > MAX_ENTRIES:
        raise ValueError(
            f"A {len(X):,} x {len(others):,} matrix takes {len(X) * len(others) * 8e-9:.0f} GB; "
            f"the limit is {MAX_ENTRIES * 8e-9:.0f} GB. Compare with fewer series (landmarks)."
        )
    side = int(np.clip(np.sqrt(_TILE_SECONDS / pair_seconds), 1, _MAX_SIDE))
    blocks = [
        (rows, columns)
        for rows in _slices(len(X), side)
        for columns in _slices(len(others), side)
        if Y is not None or rows.start <= columns.start
    ]
    workers = 1 if len(blocks) == 1 else -1 if n_jobs is None else n_jobs
    results = Parallel(workers, prefer="threads", return_as="generator")(
        delayed(tile)(X[rows], others[columns], Y is None and rows == columns)
        for rows, columns in blocks
    )
    progress = tqdm(results, "Distances", len(blocks), leave=False, disable=None, delay=1)
    matrix = np.empty(0)
    for values, (rows, columns) in zip(progress, blocks, strict=True):
        if matrix.size == 0:
            matrix = np.empty((len(X), len(others), *values.shape[2:]))
        if Y is None and rows == columns:
            under = np.tril_indices(len(values), -1)
            values = values.copy()
            values[under] = values.swapaxes(0, 1)[under]
        matrix[rows, columns] = values
        if Y is None:
            matrix[columns, rows] = values.swapaxes(0, 1)
    return matrix


def _slices(size: int, longest: int) -> list[slice]:
    length = -(-size // -(-size // longest))
    return [slice(start, start + length) for start in range(0, size, length)]
