"""The compiled loops: sums over each step's rows, and sweeps along the steps.

The sweeps solve a system in the increments δ of a path β_t = δ_1 + ... + δ_t, with curvature G_t
on β_t and W_t on δ_t. Going backward from J = 0 and h = 0, for a right-hand side r:

    A = G_t + J      L Lᵀ = A + W_t      B = L⁻¹A      J <- A - BᵀB
    c = L⁻¹(h + r_t)                     h <- h - Bᵀc

and going forward, δ_t = L⁻ᵀ(c - Bβ_{t-1}). This is the random walk's smoother with a precision W in
place of a step scale, because an increment that an L1 penalty has set free has W = 0.
"""

from __future__ import annotations

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
# Rows are taken in runs short enough for all their features to stay in the processor's cache.
_RUN = 256


@_compiled
def add_path(x: np.ndarray, starts: np.ndarray, path: np.ndarray, out: np.ndarray) -> None:
    """Add x[:, i] @ path[t] to out[:, i], for each row i of each step t."""
    for t in range(path.shape[0]):
        # Unsigned indices need no check for wrapping, so the innermost loop is vectorised.
        low, high = np.uint64(starts[t]), np.uint64(starts[t + 1])
        for k in range(path.shape[2]):
            for j in range(path.shape[1]):
                weight = path[t, j, k]
                for i in range(low, high):
                    out[k, i] += weight * x[j, i]


@_compiled
def step_products(
    x: np.ndarray,
    z: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
    same: bool,
    out: np.ndarray,
) -> None:
    """Add Σ weight[i] x[j, i] z[k, i] over step t's rows to out[t, j, k]. `same` says x is z."""
    for t in range(out.shape[0]):
        for first in range(starts[t], starts[t + 1], _RUN):
            low, high = np.uint64(first), np.uint64(min(first + _RUN, starts[t + 1]))
            for j in range(out.shape[1]):
                for k in range(j + 1 if same else out.shape[2]):
                    total = 0.0
                    for i in range(low, high):
                        total += weight[i] * x[j, i] * z[k, i]
                    out[t, j, k] += total
                    if same:
                        out[t, k, j] = out[t, j, k]


@_compiled
def entity_products(
    x: np.ndarray, curvature: np.ndarray, starts: np.ndarray, entity: np.ndarray, out: np.ndarray
) -> None:
    """Add curvature[k, m, i] x[j, i] to out[t, entity[i], k, j, m], for each row i of step t."""
    for t in range(out.shape[0]):
        for k in range(out.shape[2]):
            for j in range(out.shape[3]):
                for m in range(out.shape[4]):
                    for i in range(starts[t], starts[t + 1]):
                        out[t, entity[i], k, j, m] += curvature[k, m, i] * x[j, i]


@_compiled
def multiply(G: np.ndarray, increments: np.ndarray, level: np.ndarray, out: np.ndarray) -> None:
    """Set out_t to Σ_{s>=t} G_s β_s. `level` is zeroed workspace."""
    n_steps, d = increments.shape
    for t in range(n_steps):
        for j in range(d):
            level[j] += increments[t, j]
        for j in range(d):
            total = 0.0
            for k in range(d):
                total += G[t, j, k] * level[k]
            out[t, j] = total
    for t in range(n_steps - 1, 0, -1):
        for j in range(d):
            out[t - 1, j] += out[t, j]


@_compiled
def factorize(
    G: np.ndarray,
    diagonal: np.ndarray,
    spike: np.ndarray,
    floor: np.ndarray,
    A: np.ndarray,
    L: np.ndarray,
    Bt: np.ndarray,
) -> None:
    """Fill L and Bᵀ for W_t = diag(diagonal_t) - spike_t spike_tᵀ. `A` is zeroed workspace.

    L holds the reciprocals of its diagonal. No squared pivot falls below `floor`.
    """
    n_steps, d = diagonal.shape
    for t in range(n_steps - 1, -1, -1):
        for j in range(d):
            for k in range(j + 1):
                A[j, k] += G[t, j, k]
                A[k, j] = A[j, k]
        for j in range(d):
            for k in range(j + 1):
                total = A[j, k] - spike[t, j] * spike[t, k]
                for i in range(k):
                    total -= L[t, j, i] * L[t, k, i]
                if k < j:
                    L[t, j, k] = total * L[t, k, k]
                else:
                    L[t, j, j] = 1.0 / np.sqrt(max(total + diagonal[t, j], floor[j]))
            for k in range(d):
                total = A[j, k]
                for i in range(j):
                    total -= L[t, j, i] * Bt[t, k, i]
                Bt[t, k, j] = total * L[t, j, j]
        for j in range(d):
            for k in range(j + 1):
                total = 0.0
                for i in range(d):
                    total += Bt[t, j, i] * Bt[t, k, i]
                A[j, k] -= total


@_compiled
def sweep_backward(L: np.ndarray, Bt: np.ndarray, h: np.ndarray, sides: np.ndarray) -> None:
    """Turn each (steps, d) right-hand side r into its c. `h` is zeroed, (sides, d)."""
    n_sides, n_steps, d = sides.shape
    for t in range(n_steps - 1, -1, -1):
        for s in range(n_sides):
            for j in range(d):
                total = h[s, j] + sides[s, t, j]
                for i in range(j):
                    total -= L[t, j, i] * sides[s, t, i]
                sides[s, t, j] = total * L[t, j, j]
            for j in range(d):
                total = 0.0
                for i in range(d):
                    total += Bt[t, j, i] * sides[s, t, i]
                h[s, j] -= total


@_compiled
def sweep_forward(L: np.ndarray, Bt: np.ndarray, level: np.ndarray, sides: np.ndarray) -> None:
    """Turn each (steps, d) c into its increments. `level` is zeroed, (sides, d)."""
    n_sides, n_steps, d = sides.shape
    for t in range(n_steps):
        for s in range(n_sides):
            for j in range(d):
                total = 0.0
                for i in range(d):
                    total += Bt[t, i, j] * level[s, i]
                sides[s, t, j] -= total
            for j in range(d - 1, -1, -1):
                total = sides[s, t, j]
                for i in range(j + 1, d):
                    total -= L[t, i, j] * sides[s, t, i]
                sides[s, t, j] = total * L[t, j, j]
                level[s, j] += sides[s, t, j]


@_compiled
def increment_variances(L: np.ndarray, Bt: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to the diagonal of the system's inverse. `work` is zeroed, (4, d, d).

    That is the variance of δ_t = Rz - Kβ_{t-1}, with R = L⁻ᵀ, K = RB and z standard normal.
    """
    n_steps, d = out.shape
    P, R, K, KP = work[0], work[1], work[2], work[3]
    for t in range(n_steps):
        for j in range(d - 1, -1, -1):
            for k in range(d):
                R[j, k], K[j, k] = j == k, Bt[t, k, j]
            for i in range(j + 1, d):
                for k in range(d):
                    R[j, k] -= L[t, i, j] * R[i, k]
                    K[j, k] -= L[t, i, j] * K[i, k]
            for k in range(d):
                R[j, k] *= L[t, j, j]
                K[j, k] *= L[t, j, j]
            for k in range(d):
                total = 0.0
                for i in range(d):
                    total += K[j, i] * P[k, i]
                KP[j, k] = total
        for j in range(d):
            for k in range(j + 1):
                covariance = 0.0
                for i in range(d):
                    covariance += R[j, i] * R[k, i] + KP[j, i] * K[k, i]
                P[j, k] += covariance - KP[j, k] - KP[k, j]
                P[k, j] = P[j, k]
                if j == k:
                    out[t, j] = covariance
