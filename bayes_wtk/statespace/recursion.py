"""The backward and forward sweeps of a Gaussian random walk.

    β_t = β_{t-1} + S_t u_t,   u_t ~ N(0, I),   β_{-1} = 0
    log likelihood = Σ_t (g_tᵀ β_t - ½ β_tᵀ G_t β_t)

S_t is diagonal, and S_0 is the prior scale of the first weights. Going back from J = 0, h = 0:

    A = G_t + J      L Lᵀ = I + S A S      B = L⁻¹ S A      J <- A - BᵀB      (`factorize`)
    a = g_t + h      c = L⁻¹ S a           h <- a - Bᵀc                       (`sweep_back`)

Going forward, u_t = L⁻ᵀ(c + z_t - B β_{t-1}) is the posterior mode at z = 0, and an exact joint
draw at z ~ N(0, I) (`sweep_forward`). Nothing divides by S, so a scale may be zero.

With k weights, `steps` (T, padded k) holds the diagonals of S, and matrices are (T, k, padded k).
The sweeps solve for many g at once: vectors are the columns of (T, k, padded columns) arrays.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayes_wtk.statespace.lanes import LANES, fma, inlined, kernel, load, multiply, padded, store


class Factor(NamedTuple):
    steps: np.ndarray
    inverse_root: np.ndarray  # L⁻¹
    gain: np.ndarray  # B
    log_determinant: float  # Σ log|L|


@kernel
def step_matrix(first: np.ndarray, step_scale: np.ndarray, root_gaps: np.ndarray) -> np.ndarray:
    """Return `steps`: `first` at step 0, then step_scale · √gap."""
    steps = np.zeros((len(root_gaps) + 1, padded(len(step_scale))))
    for i in range(len(step_scale)):
        steps[0, i] = first[i]
        for t in range(len(root_gaps)):
            steps[t + 1, i] = step_scale[i] * root_gaps[t]
    return steps


@inlined
def eliminate(
    a: np.ndarray, scales: np.ndarray, t: int, upper: np.ndarray, root: np.ndarray, gain: np.ndarray
) -> float:
    """Factor I + S A S for S = scales[t]; fill Lᵀ, L⁻¹ and B, and return log|L|."""
    product, logarithm = 1.0, 0.0
    for i in range(a.shape[0]):
        scale = scales[t, i]
        pivot = 1.0 + scale * scale * a[i, i]
        for earlier in range(i):
            pivot -= upper[earlier, i] * upper[earlier, i]
        # No pivot of I + S A S is below 1, except by rounding.
        shrink = 1.0 / math.sqrt(max(pivot, 1.0))
        for j in range(0, a.shape[1], LANES):
            b = fma(-scale, load(a, i, j), 0.0)
            u, r = fma(b, load(scales, t, j), 0.0), fma(0.0, 0.0, 0.0)
            for earlier in range(i):
                entry = upper[earlier, i]
                u = fma(entry, load(upper, earlier, j), u)
                r = fma(entry, load(root, earlier, j), r)
                b = fma(entry, load(gain, earlier, j), b)
            store(upper, i, j, fma(-shrink, u, 0.0))
            store(root, i, j, fma(-shrink, r, 0.0))
            store(gain, i, j, fma(-shrink, b, 0.0))
        root[i, i] = shrink
        product *= shrink
        if product < 1e-150:
            product, logarithm = 1.0, logarithm - math.log(product)
    return logarithm - math.log(product)


@inlined
def _add(out: np.ndarray, weight: float, matrix: np.ndarray) -> None:
    for i in range(out.shape[0]):
        for j in range(0, out.shape[1], LANES):
            store(out, i, j, fma(weight, load(matrix, i, j), load(out, i, j)))


@inlined
def _add_scaled_rows(
    out: np.ndarray, base: np.ndarray, steps: np.ndarray, t: int, matrix: np.ndarray
) -> None:
    for i in range(out.shape[0]):
        for j in range(0, out.shape[1], LANES):
            store(out, i, j, fma(steps[t, i], load(matrix, i, j), load(base, i, j)))


@kernel
def factorize(gram: np.ndarray, precision: float, steps: np.ndarray) -> Factor:
    """Run the matrix half of the backward sweep, for G = precision · gram."""
    root, gain = np.empty(gram.shape), np.empty(gram.shape)
    a, upper = np.zeros(gram.shape[1:]), np.empty(gram.shape[1:])
    log_determinant = 0.0
    for t in range(len(gram) - 1, -1, -1):
        b = gain[t]
        _add(a, precision, gram[t])
        log_determinant += eliminate(a, steps, t, upper, root[t], b)
        multiply(a, 1.0, -1.0, b.T, b)
    return Factor(steps, root, gain, log_determinant)


@kernel
def sweep_back(factor: Factor, g: np.ndarray, precision: float, c: np.ndarray) -> None:
    """Fill `c` for the linear terms precision · g. On entry, `c` holds any linear terms in u."""
    steps, root, gain, _ = factor
    a, scaled = np.zeros(g.shape[1:]), np.empty(g.shape[1:])
    for t in range(len(g) - 1, -1, -1):
        here = c[t]
        _add(a, precision, g[t])
        _add_scaled_rows(scaled, here, steps, t, a)
        multiply(here, 0.0, 1.0, root[t], scaled)
        multiply(a, 1.0, -1.0, gain[t].T, here)


@kernel
def sweep_forward(factor: Factor, c: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
    """Return u for each column of `c`, which is used up, and the (T, k) path β of one of them."""
    steps, root, gain, _ = factor
    u, path = np.empty(c.shape), np.empty(c.shape[:2])
    beta = np.zeros(c.shape[1:])
    for t in range(len(c)):
        here, move = c[t], u[t]
        multiply(here, 1.0, -1.0, gain[t], beta)
        multiply(move, 0.0, 1.0, root[t].T, here)
        _add_scaled_rows(beta, beta, steps, t, move)
        for i in range(len(beta)):
            path[t, i] = beta[i, column]
    return u, path


@kernel
def factor_gradient(factor: Factor, z: np.ndarray, w: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the (T, k) part of a gradient in log S that passes through L and B.

    With empty `z`, this is the gradient of -Σ log|L|, which is Var(u_t) - 1. Otherwise it also
    covers a function of the draw made from `z`: `w` is that function's gradient in z, and `noise`
    is the draw's path less the mode. Going forward from V = 0, with δ = noise[t - 1]:

        Y = B V - w δᵀ      C = L⁻ᵀ (I + Y Bᵀ - B δ wᵀ + Z) L⁻¹      X = S L⁻ᵀ Y
        V <- V - X - Xᵀ + S C S      gradient = diag(C) - 1

    where Z is symmetric, and equals z wᵀ on and below the diagonal.
    """
    steps, root, gain, _ = factor
    n_steps, k, width = root.shape
    gradient = np.empty((n_steps, k))
    work = np.zeros((6, k, width))
    v, y, x, flipped, inner, c = work[0], work[1], work[2], work[3], work[4], work[5]
    for t in range(n_steps):
        b, r = gain[t], root[t]
        multiply(y, 0.0, 1.0, b, v)
        for i in range(k):
            for j in range(k):
                flipped[j, i] = b[i, j]
        multiply(inner, 0.0, 1.0, y, flipped)
        if len(z):
            _add_draw_terms(inner, y, b, z, w, noise, t)
        for i in range(k):
            inner[i, i] += 1.0
        multiply(x, 0.0, 1.0, inner, r)
        multiply(c, 0.0, 1.0, r.T, x)
        multiply(x, 0.0, 1.0, r.T, y)
        for i in range(k):
            gradient[t, i] = c[i, i] - 1.0
            for j in range(i + 1):
                s_i, s_j = steps[t, i], steps[t, j]
                v[i, j] = v[j, i] = v[i, j] + s_i * (s_j * c[i, j] - x[i, j]) - s_j * x[j, i]
    return gradient


@inlined
def _add_draw_terms(
    inner: np.ndarray,
    y: np.ndarray,
    b: np.ndarray,
    z: np.ndarray,
    w: np.ndarray,
    noise: np.ndarray,
    t: int,
) -> None:
    for i in range(len(b)):
        pull = 0.0
        if t > 0:
            for j in range(len(b)):
                pull += b[i, j] * noise[t - 1, j]
                y[i, j] -= w[t, i] * noise[t - 1, j]
        inner[i, i] += (z[t, i] - 2 * pull) * w[t, i]
        for j in range(i):
            term = (z[t, i] - pull) * w[t, j]
            inner[i, j] += term
            inner[j, i] += term
        for j in range(i + 1, len(b)):
            inner[i, j] -= pull * w[t, j]
            inner[j, i] -= pull * w[t, j]
