"""The linear predictor of a table's rows, and its transpose.

    η[c, i] = Σ_{j<k} x[j, i] · path[step_i, c, j] + Σ_{j>=k} x[j, i] · static[c, j - k]
              + static[c, n_dense + entity_i]

for each of the outputs c, of which only multiclass has several. The first k features drift.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayes_wtk.statespace.lanes import LANES, fma, kernel, load, padded, store, total


class PaddedRows(NamedTuple):
    """Rows sorted by step, each step filled up to a multiple of `LANES` with rows of zeros."""

    x: np.ndarray  # (features, rows)
    starts: np.ndarray  # (T + 1,) step t holds the rows starts[t]:starts[t + 1]
    entity: np.ndarray  # (rows,), or empty


def pad_steps(step: np.ndarray, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the padded `starts` for rows sorted by `step`, and where each row goes."""
    counts = np.bincount(step, minlength=n_steps)
    starts = np.concatenate([[0], np.cumsum(padded(counts))])
    shift = starts[:-1] - (np.cumsum(counts) - counts)
    return starts, np.arange(len(step)) + shift[step]


@kernel
def predictor(rows: PaddedRows, path: np.ndarray, static: np.ndarray) -> np.ndarray:
    """Return η (outputs, rows) for `path` (T, outputs, k) and `static` (outputs, s)."""
    x, starts, entity = rows
    n_steps, n_outputs, k = path.shape
    eta = np.empty((n_outputs, x.shape[1]))
    for c in range(n_outputs):
        for t in range(n_steps):
            for i in range(starts[t], starts[t + 1], LANES):
                value = fma(0.0, 0.0, 0.0)
                for j in range(k):
                    value = fma(path[t, c, j], load(x, j, i), value)
                for j in range(k, len(x)):
                    value = fma(static[c, j - k], load(x, j, i), value)
                store(eta, c, i, value)
        for i in range(len(entity)):
            eta[c, i] += static[c, len(x) - k + entity[i]]
    return eta


@kernel
def predictor_transpose(
    rows: PaddedRows, slope: np.ndarray, k: int, n_static: int
) -> tuple[np.ndarray, np.ndarray]:
    """Turn a gradient in η into gradients in `path` and `static`."""
    x, starts, entity = rows
    n_steps, n_outputs = len(starts) - 1, len(slope)
    path, static = np.empty((n_steps, n_outputs, k)), np.zeros((n_outputs, n_static))
    for c in range(n_outputs):
        for t in range(n_steps):
            for j in range(len(x)):
                value = fma(0.0, 0.0, 0.0)
                for i in range(starts[t], starts[t + 1], LANES):
                    value = fma(load(slope, c, i), load(x, j, i), value)
                if j < k:
                    path[t, c, j] = total(value)
                else:
                    static[c, j - k] += total(value)
        for i in range(len(entity)):
            static[c, len(x) - k + entity[i]] += slope[c, i]
    return path, static
