"""A change of variables under which the posterior of the weights is nearly N(0, I).

A Gaussian approximation to the likelihood maps z to weights, as if to draw from its posterior. NUTS
then samples z under the true likelihood and the map's Jacobian, so the posterior stays exact
however rough the approximation is. The map has two stages:

    γ = offset + basis · (f · pull / p + z / √p),   p = f² · strength + pooled / τ²,   f = τ^-fade
    path = the forward sweep of `recursion`, given γ

The first is frozen at pilot step scales, which keeps static weights out of the cubic cost. It still
follows τ, the prior scale that pooled weights share, because its basis diagonalises their block.
Where classes can be separated, a larger τ lets the weights escape to where the likelihood is flat;
`fade` is the rate at which its curvature then falls.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayes_wtk.statespace.gaussian import Posterior
from bayes_wtk.statespace.lanes import LANES, inlined, kernel
from bayes_wtk.statespace.recursion import (
    Factor,
    factor_gradient,
    factorize,
    sweep_back,
    sweep_forward,
)


class Whitening(NamedTuple):
    gram: np.ndarray  # as in `Quadratic`
    cross: np.ndarray  # (s + 1, T k): `Quadratic.cross` by column
    basis: np.ndarray  # (s + 1, s): one direction a row, then the offset
    spectrum: np.ndarray  # (4, s): pull, strength, pooled and fade


class Mapped(NamedTuple):
    """The weights at one z, with what the gradient needs."""

    path: np.ndarray  # (T, k)
    static: np.ndarray  # (s,)
    log_density: float  # of the weights' prior, with the Jacobian, up to a constant
    precision: float
    static_scale: np.ndarray
    tau: float
    factor: Factor
    g: np.ndarray
    u: np.ndarray  # columns: the draw, and its part that comes from z


def whitening(
    gram: np.ndarray, cross: np.ndarray, pilot: Posterior, pooled: np.ndarray, fade: float
) -> Whitening:
    """Build the map from a pilot posterior; `pooled` marks the static weights whose scale is τ."""
    s = len(pooled)
    own, shared = np.flatnonzero(~pooled), np.flatnonzero(pooled)
    information, linear = pilot.information[:, :s], pilot.information[:, s]
    scale = pilot.static_scale[own]
    # Through eigenvalues, because rounding can leave the block of collinear columns indefinite.
    values, vectors = linalg.eigh(scale * information[np.ix_(own, own)] * scale[:, None])
    root = scale[:, None] * vectors / np.sqrt(1 + values.clip(0))
    coupling = root.T @ information[np.ix_(own, shared)]
    strength, directions = linalg.eigh(information[np.ix_(shared, shared)] - coupling.T @ coupling)

    basis, spectrum = np.zeros((s + 1, s)), np.zeros((4, s))
    basis[np.ix_(own, own)] = root.T
    basis[np.ix_(shared, shared)] = directions.T
    basis[np.ix_(shared, own)] = -(root @ coupling @ directions).T
    basis[s, own] = root @ (linear[own] @ root)
    spectrum[0, shared] = (linear[shared] - linear[own] @ root @ coupling) @ directions
    spectrum[1, own], spectrum[1, shared], spectrum[2] = 1.0, strength.clip(0), pooled
    spectrum[3] = fade * pooled
    spectrum[:2] *= pilot.static_scale ** (spectrum[3] * [[1], [2]])
    by_column = np.ascontiguousarray(cross.reshape(-1, cross.shape[2]).T[: s + 1])
    return Whitening(gram, by_column, basis, spectrum)


@inlined
def _direction(spectrum: np.ndarray, i: int, tau: float) -> tuple[float, float, float]:
    """Return direction i's mean, its precision p, and the derivative of -½ log p in log τ."""
    fade = spectrum[3, i]
    f = tau**-fade if fade else 1.0
    strength, prior = f * f * spectrum[1, i], spectrum[2, i] / (tau * tau)
    p = strength + prior
    return f * spectrum[0, i] / p, p, (fade * strength + prior) / p


@kernel
def to_weights(
    change: Whitening,
    precision: float,
    steps: np.ndarray,
    static_scale: np.ndarray,
    tau: float,
    z: np.ndarray,
) -> Mapped:
    """Map z (T k + s,) to weights. The approximation's curvature is scaled by `precision`."""
    gram, cross, basis, spectrum = change
    n_steps, k, _ = gram.shape
    s, size = len(static_scale), n_steps * k
    static, linear = basis[s].copy(), cross[s].copy()
    log_density = 0.0
    for i in range(s):
        mean, p, _ = _direction(spectrum, i, tau)
        amount = mean + z[size + i] / math.sqrt(p)
        log_density -= 0.5 * math.log(p * static_scale[i] * static_scale[i])
        for j in range(s):
            static[j] += amount * basis[i, j]
    for j in range(s):
        value = static[j]
        log_density -= 0.5 * (value / static_scale[j]) ** 2
        for i in range(size):
            linear[i] -= value * cross[j, i]

    factor = factorize(gram, precision, steps)
    g, c = np.zeros((n_steps, k, LANES)), np.zeros((n_steps, k, LANES))
    for i in range(size):
        g.flat[i * LANES] = linear[i]
    sweep_back(factor, g, precision, c)
    for i in range(size):
        c.flat[i * LANES] += z[i]
        c.flat[i * LANES + 1] = z[i]
    u, path = sweep_forward(factor, c, 0)
    for i in range(size):
        log_density -= 0.5 * u.flat[i * LANES] ** 2
    log_density -= factor.log_determinant
    return Mapped(path, static, log_density, precision, static_scale, tau, factor, linear, u)


@kernel
def pull_back(
    change: Whitening, z: np.ndarray, mapped: Mapped, by_path: np.ndarray, by_static: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Differentiate `mapped.log_density` plus a log likelihood with the given gradients.

    Returns the gradients in z, log steps, log τ and log precision. Through the mode û, that in log
    steps is 2 û v + u², where v solves the same linear system for the gradient.
    """
    _, cross, basis, spectrum = change
    path, static, _, precision, static_scale, tau, factor, linear, u = mapped
    n_steps, k = by_path.shape
    s, size = len(static_scale), n_steps * k
    g, c = np.zeros(u.shape), np.zeros(u.shape)
    for i in range(size):
        g.flat[i * LANES], c.flat[i * LANES] = by_path.flat[i], -u.flat[i * LANES]
    sweep_back(factor, g, 1.0, c)
    by_z, noise = np.empty(size + s), np.empty((n_steps, k))
    for i in range(k):
        level = 0.0
        for t in range(n_steps):
            by_z[t * k + i] = c[t, i, 0]
            level += factor.steps[t, i] * u[t, i, 1]
            noise[t, i] = level
    v, by_g = sweep_forward(factor, c, 0)
    shape = (n_steps, k)
    by_step = factor_gradient(factor, z[:size].reshape(shape), by_z[:size].reshape(shape), noise)
    # Scaling the precision is the same as changing the weights' units.
    by_precision = 0.0
    for i in range(size):
        move, random = u.flat[i * LANES], u.flat[i * LANES + 1]
        by_step.flat[i] += 2.0 * (move - random) * v.flat[i * LANES] + move * move
        by_precision += by_step.flat[i] + precision * by_g.flat[i] * linear[i]
        by_precision -= by_path.flat[i] * path.flat[i]

    by_tau = 0.0
    for j in range(s):
        through_path = 0.0
        for i in range(size):
            through_path += cross[j, i] * by_g.flat[i]
        standard = static[j] / static_scale[j]
        by_static[j] -= precision * through_path + standard / static_scale[j]
        by_tau += spectrum[2, j] * (standard * standard - 1.0)
    for i in range(s):
        slope = 0.0
        for j in range(s):
            slope += basis[i, j] * by_static[j]
        mean, p, growth = _direction(spectrum, i, tau)
        by_z[size + i] = slope / math.sqrt(p)
        by_tau += growth * (1.0 + by_z[size + i] * z[size + i])
        by_tau += slope * mean * (2.0 * growth - spectrum[3, i])
    return by_z, by_step, by_tau, 0.5 * by_precision
