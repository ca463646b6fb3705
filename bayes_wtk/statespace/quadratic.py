"""A Gaussian likelihood reduced to sums by step, after which the number of rows costs nothing.

    -2 log likelihood / precision = misfit - 2 scoreᵀd + dᵀ G d,    d = weights - center

The weights are a path (T, k) and s static weights. Expanding around a `center` near the mode
keeps the large terms of yᵀy out of the sum, which matters when the noise is tiny.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayes_wtk.statespace.lanes import padded
from bayes_wtk.statespace.rows import PaddedRows


class Curvature(NamedTuple):
    """G = XᵀWX. With several outputs, the weights of each output are adjacent."""

    path: np.ndarray  # (T, k, k)
    cross: np.ndarray  # (T, k, s)
    static: np.ndarray  # (s, s)


class Quadratic(NamedTuple):
    """The expansion in the sweeps' layout. Column s holds g = score + G · center."""

    gram: np.ndarray  # (T, k, padded k)
    cross: np.ndarray  # (T, k, padded s + 1)
    static_gram: np.ndarray  # (s, padded s + 1)
    center: np.ndarray  # (T k + s,) the path, then the static weights
    score: np.ndarray  # (T k + s,)
    totals: np.ndarray  # the misfit, and the number of rows


def curvature(rows: PaddedRows, weight: np.ndarray, k: int, n_static: int) -> Curvature:
    """Return XᵀWX for `weight` (outputs, outputs, rows); `k` and `n_static` are for one output."""
    x, starts, entity = rows
    n_steps, n_outputs, n_dense = len(starts) - 1, len(weight), len(x) - k
    n_entities = n_static - n_dense
    moving = np.zeros((n_steps, n_outputs, k, n_outputs, k + n_static))
    static = np.zeros((n_outputs, n_static, n_outputs, n_static))
    for c, d in np.ndindex(n_outputs, n_outputs):
        weighted = x * weight[c, d]
        for t in range(n_steps if k else 0):
            span = slice(starts[t], starts[t + 1])
            moving[t, c, :, d, : len(x)] = weighted[:k, span] @ x[:, span].T
        block = static[c, :, d]
        block[:n_dense, :n_dense] = weighted[k:] @ x[k:].T
        if not n_entities:
            continue
        cell = np.repeat(np.arange(n_steps), np.diff(starts)) * n_entities + entity
        for j in range(k):
            sums = np.bincount(cell, weighted[j], n_steps * n_entities)
            moving[:, c, j, d, len(x) :] = sums.reshape(n_steps, n_entities)
        for j in range(n_dense):
            sums = np.bincount(entity, weighted[k + j], n_entities)
            block[j, n_dense:] = block[n_dense:, j] = sums
        np.fill_diagonal(block[n_dense:, n_dense:], np.bincount(entity, weight[c, d], n_entities))
    k_all, s_all = n_outputs * k, n_outputs * n_static
    return Curvature(
        moving[..., :k].reshape(n_steps, k_all, k_all),
        moving[..., k:].reshape(n_steps, k_all, s_all),
        static.reshape(s_all, s_all),
    )


def expand(
    g: Curvature, center: np.ndarray, score: np.ndarray, misfit: float, n_rows: float
) -> Quadratic:
    """Lay out the expansion whose gradient at `center` is `score`."""
    n_steps, k, s = g.cross.shape
    path, static = center[: n_steps * k].reshape(n_steps, k), center[n_steps * k :]
    gram, cross = np.zeros((n_steps, k, padded(k))), np.zeros((n_steps, k, padded(s + 1)))
    static_gram = np.zeros((s, padded(s + 1)))
    gram[..., :k], cross[..., :s], static_gram[:, :s] = g
    cross[..., s] = np.matvec(g.path, path) + g.cross @ static
    cross[..., s] += score[: path.size].reshape(path.shape)
    static_gram[:, s] = score[path.size :] + np.tensordot(path, g.cross) + g.static @ static
    return Quadratic(gram, cross, static_gram, center, score, np.array([misfit, n_rows], float))
