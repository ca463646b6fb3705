"""The exact posterior and marginal likelihood of weights under a Gaussian likelihood.

Static weights γ ~ N(0, static_scale²) stay outside the recursion: each is one more column for the
sweeps to solve, and a last elimination handles them together. A step costs k³ + k s², not (k + s)³.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayes_wtk.statespace.lanes import LANES, kernel, multiply
from bayes_wtk.statespace.quadratic import Quadratic
from bayes_wtk.statespace.recursion import (
    Factor,
    eliminate,
    factor_gradient,
    factorize,
    sweep_back,
    sweep_forward,
)


class Posterior(NamedTuple):
    """With the path integrated out, γ / static_scale ~ N(mean, rootᵀ root)."""

    factor: Factor
    c: np.ndarray  # the backward sweep of each column of `Quadratic.cross`
    information: np.ndarray  # like `Quadratic.static_gram`, with the path integrated out
    static_scale: np.ndarray
    mean: np.ndarray
    root: np.ndarray
    log_determinant: float


class Evidence(NamedTuple):
    """The log marginal likelihood, and its gradient in the logarithm of each scale."""

    value: float
    steps: np.ndarray  # (T, k)
    static_scale: np.ndarray  # (s,)
    noise_scale: float


@kernel
def condition(
    data: Quadratic, precision: float, steps: np.ndarray, static_scale: np.ndarray
) -> Posterior:
    """Combine the prior scales with the likelihood, whose noise variance is 1 / precision."""
    n_steps, k, width = data.cross.shape
    s = len(static_scale)
    factor = factorize(data.gram, precision, steps)
    c = np.zeros(data.cross.shape)
    sweep_back(factor, data.cross, precision, c)

    information, scales = np.empty((s, width)), np.zeros((1, width))
    for i in range(s):
        scales[0, i] = static_scale[i]
        for j in range(width):
            information[i, j] = precision * data.static_gram[i, j]
    stacked = c.reshape(n_steps * k, width)
    for start in range(0, len(stacked), 64):  # in pieces that stay in the fastest cache
        piece = stacked[start : start + 64]
        multiply(information, 1.0, -1.0, piece.T, piece)
    upper, root, gain = np.empty((s, width)), np.empty((s, width)), np.empty((s, width))
    log_determinant = factor.log_determinant + eliminate(information, scales, 0, upper, root, gain)
    mean = np.zeros(s)
    for i in range(s):
        for j in range(i + 1):
            mean[j] += root[i, j] * gain[i, s]
    return Posterior(factor, c, information, static_scale, mean, root, log_determinant)


@kernel
def draw(posterior: Posterior, z: np.ndarray) -> np.ndarray:
    """Turn T k + s standard normals into weights: the path, then γ. Zeros give the mode."""
    n_steps, k, _ = posterior.c.shape
    s, size = len(posterior.mean), n_steps * k
    weights = np.empty(size + s)
    for j in range(s):
        value = posterior.mean[j]
        for i in range(j, s):
            value += posterior.root[i, j] * z[size + i]
        weights[size + j] = value * posterior.static_scale[j]
    c = np.zeros((n_steps, k, LANES))
    for t in range(n_steps):
        for i in range(k):
            value = posterior.c[t, i, s] + z[t * k + i]
            for j in range(s):
                value -= posterior.c[t, i, j] * weights[size + j]
            c[t, i, 0] = value
    path = sweep_forward(posterior.factor, c, 0)[1].reshape(size)
    for i in range(size):
        weights[i] = path[i]
    return weights


@kernel
def evidence(data: Quadratic, precision: float, posterior: Posterior) -> Evidence:
    """Integrate out all weights.

    The exponent is summed as squares at the mode, where errors in the mode are second order. The
    gradient in the log scale of a standardised unknown u is E[u²] - 1, and that in the noise scale
    follows from what scaling everything at once does.
    """
    n_steps, k, width = posterior.c.shape
    s = len(posterior.mean)
    # Column s becomes the mode, and the others carry the uncertainty in γ into the path.
    mix, static, by_static = np.zeros((s + 1, width)), np.empty(s), np.empty(s)
    mix[s, s] = 1.0
    squares = by_all = 0.0
    for j in range(s):
        scale, mean = posterior.static_scale[j], posterior.mean[j]
        static[j] = scale * mean
        mix[j, s] = -static[j]
        moment = mean * mean
        squares += moment
        for i in range(j, s):
            mix[j, i] = scale * posterior.root[i, j]
            moment += posterior.root[i, j] * posterior.root[i, j]
        by_static[j] = moment - 1.0
        by_all += moment - 1.0
    c = posterior.c
    if s:
        c = np.empty(c.shape)
        shape = (n_steps * k, width)
        multiply(c.reshape(shape), 0.0, 1.0, posterior.c.reshape(shape), mix)
    u, path = sweep_forward(posterior.factor, c, s)

    nothing = np.empty((0, k))
    by_step = factor_gradient(posterior.factor, nothing, nothing, nothing)
    for t in range(n_steps):
        for i in range(k):
            moment = by_step[t, i]
            for j in range(s + 1):
                moment += u[t, i, j] * u[t, i, j]
            by_step[t, i] = moment
            by_all += moment
            squares += u[t, i, s] * u[t, i, s]
    misfit = precision * _misfit(data, path, static)
    # At absurd scales rounding can make a sum of squares negative, which would look like the best
    # fit. The expansions of counts and classes start from 0, and do fall below it.
    squares += math.inf if misfit < -1.0 and data.totals[0] > 0.0 else misfit
    n_rows = data.totals[1]
    value = 0.5 * (n_rows * math.log(precision / math.tau) - squares) - posterior.log_determinant
    return Evidence(value, by_step, by_static, squares - n_rows - by_all)


@kernel
def _misfit(data: Quadratic, path: np.ndarray, static: np.ndarray) -> float:
    """Return the residual sum of squares. The arguments become distances from the center."""
    n_steps, k = path.shape
    misfit = data.totals[0]
    for i in range(len(static)):
        static[i] -= data.center[path.size + i]
    for i in range(len(static)):
        slope = -2.0 * data.score[path.size + i]
        for j in range(len(static)):
            slope += data.static_gram[i, j] * static[j]
        misfit += slope * static[i]
    for t in range(n_steps):
        for i in range(k):
            path[t, i] -= data.center[t * k + i]
            slope = 0.5 * data.gram[t, i, i] * path[t, i] - data.score[t * k + i]
            for j in range(i):
                slope += data.gram[t, i, j] * path[t, j]
            for j in range(len(static)):
                slope += data.cross[t, i, j] * static[j]
            misfit += 2.0 * slope * path[t, i]
    return misfit
