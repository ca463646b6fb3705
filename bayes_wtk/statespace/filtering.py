"""The Kalman filter, run for many draws of the scales at once.

The recursion of `recursion` conditions on the future. A backtest must not, so it goes forward:

    P <- P + gap · diag(step_scale²)
    for each row:   v = xᵀP x + σ²,   e = y - xᵀm,   m <- m + P x e / v,   P <- P - P x xᵀP / v
"""

from __future__ import annotations

import math

import numpy as np

from bayes_wtk.statespace.lanes import inlined, kernel


def compress(rows: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotate each step's rows [x, y] into no more rows than columns, keeping sums of squares."""
    steps = np.split(rows, starts[1:-1])
    steps = [np.linalg.qr(step, "r") if len(step) > rows.shape[1] else step for step in steps]
    return np.ascontiguousarray(np.concatenate(steps)), np.cumsum([0, *map(len, steps)])


@kernel
def run_filter(
    mean: np.ndarray,
    covariance: np.ndarray,
    step_scale: np.ndarray,
    noise_scale: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    gaps: np.ndarray,
) -> np.ndarray:
    """Update each draw's `mean` and `covariance` in place; return its log likelihood of the rows.

    `gaps[t]` is the time that passes before step t. A term -log σ for each row is left out, since
    `compress` changes their number.
    """
    n_draws, p = mean.shape
    log_likelihood, gain = np.zeros(n_draws), np.empty(p)
    for d in range(n_draws):
        m, c, noise = mean[d], covariance[d], noise_scale[d] ** 2
        for t in range(len(gaps)):
            for i in range(p):
                c[i, i] += gaps[t] * step_scale[d, i] ** 2
            for row in range(starts[t], starts[t + 1]):
                spread, error = 0.0, rows[row, p]
                for i in range(p):
                    summed = 0.0
                    for j in range(p):
                        summed += c[i, j] * rows[row, j]
                    gain[i] = summed
                    spread += summed * rows[row, i]
                    error -= m[i] * rows[row, i]
                variance = noise + max(spread, 0.0)
                log_likelihood[d] -= 0.5 * (math.log(variance / noise) + error * error / variance)
                shrink = 1.0 / math.sqrt(variance)
                for i in range(p):
                    gain[i] *= shrink
                    m[i] += gain[i] * shrink * error
                for i in range(p):
                    for j in range(p):
                        c[i, j] -= gain[i] * gain[j]
    return log_likelihood


@kernel
def draw_states(
    mean: np.ndarray, covariance: np.ndarray, chosen: np.ndarray, z: np.ndarray
) -> np.ndarray:
    """Return a draw from N(mean, covariance) of each chosen filter; it may be singular."""
    p = mean.shape[1]
    states, root = np.empty(z.shape), np.zeros((p, p))
    for n, d in enumerate(chosen):
        if n == 0 or d != chosen[n - 1]:
            _factor(covariance[d], root)
        for i in range(p):
            states[n, i] = mean[d, i]
            for j in range(i + 1):
                states[n, i] += root[i, j] * z[n, j]
    return states


@inlined
def _factor(covariance: np.ndarray, root: np.ndarray) -> None:
    for i in range(len(root)):
        for j in range(i + 1):
            rest = covariance[i, j]
            for earlier in range(j):
                rest -= root[i, earlier] * root[j, earlier]
            if i == j:
                root[i, i] = math.sqrt(max(rest, 0.0))
            else:
                root[i, j] = rest / root[j, j] if root[j, j] > 0 else 0.0
