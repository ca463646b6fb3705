"""The two log densities that NUTS samples, each with its gradient, as compiled kernels.

Both take `scales`: the k step scales, then the pooled scale τ, the noise scale and the shape
(nu or dispersion); one that the model lacks is 1.
Both return the value, the gradient in log scales and the gradient in z. The data come as a flat
list of arrays, which is what a PyTensor Op can pass.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayes_wtk.bayes.likelihoods import Outcomes, log_likelihood
from bayes_wtk.statespace.gaussian import Posterior, condition, draw, evidence
from bayes_wtk.statespace.lanes import kernel
from bayes_wtk.statespace.quadratic import Quadratic
from bayes_wtk.statespace.recursion import step_matrix
from bayes_wtk.statespace.rows import PaddedRows, predictor, predictor_transpose
from bayes_wtk.statespace.whitening import Mapped, Whitening, pull_back, to_weights

TAU, NOISE, SHAPE = -3, -2, -1
Density = tuple[float, np.ndarray, np.ndarray]


class Walk(NamedTuple):
    """The prior of the weights, apart from the sampled scales. The outputs share those."""

    first: np.ndarray  # (outputs k,) prior scale of the first drifting weights
    root_gaps: np.ndarray  # (T - 1,)
    static_scale: np.ndarray  # (outputs s,) prior scale of the static weights; 0 where it is τ


@kernel
def _prior_scales(walk: Walk, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step_scale, static_scale = np.empty(len(walk.first)), walk.static_scale.copy()
    for i in range(len(step_scale)):
        step_scale[i] = scales[i % (len(scales) + TAU)]
    for j in range(len(static_scale)):
        if static_scale[j] == 0.0:
            static_scale[j] = scales[TAU]
    return step_matrix(walk.first, step_scale, walk.root_gaps), static_scale


@kernel
def _sum_by_scale(by_step: np.ndarray, n_scales: int) -> np.ndarray:
    by_scale = np.zeros(n_scales)
    for i in range(by_step.shape[1]):
        summed = 0.0
        for t in range(1, len(by_step)):
            summed += by_step[t, i]
        by_scale[i % (n_scales + TAU)] += summed
    return by_scale


@kernel
def gaussian_posterior(scales: np.ndarray, walk: Walk, data: Quadratic) -> Posterior:
    """Return the posterior of the weights under the Gaussian likelihood `data`."""
    steps, static_scale = _prior_scales(walk, scales)
    return condition(data, scales[NOISE] ** -2, steps, static_scale)


@kernel
def collapsed(scales: np.ndarray, z: np.ndarray, *arrays: np.ndarray) -> Density:
    """Return the Gaussian log likelihood with all weights integrated out.

    `z` is a spare standard normal, which gives NUTS something to sample if every scale is fixed.
    """
    walk, data = Walk(*arrays[:3]), Quadratic(*arrays[3:])
    result = evidence(data, scales[NOISE] ** -2, gaussian_posterior(scales, walk, data))
    by_scale = _sum_by_scale(result.steps, len(scales))
    for j in range(len(walk.static_scale)):
        if walk.static_scale[j] == 0.0:
            by_scale[TAU] += result.static_scale[j]
    by_scale[NOISE] = result.noise_scale
    value, by_z = result.value, np.empty(len(z))
    for i in range(len(z)):
        value -= 0.5 * z[i] * z[i]
        by_z[i] = -z[i]
    return value, by_scale, by_z


@kernel
def collapsed_weights(scales: np.ndarray, z: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
    """Turn standard normals into a draw of the weights that `collapsed` integrates out."""
    return draw(gaussian_posterior(scales, Walk(*arrays[:3]), Quadratic(*arrays[3:])), z)


@kernel
def whitened_weights(scales: np.ndarray, z: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
    """Return the weights that z stands for in `whitened`."""
    mapped = _map(scales, z, Walk(*arrays[:3]), Whitening(*arrays[3:7]))
    return np.concatenate((mapped.path.ravel(), mapped.static))


@kernel
def _map(scales: np.ndarray, z: np.ndarray, walk: Walk, change: Whitening) -> Mapped:
    steps, static_scale = _prior_scales(walk, scales)
    return to_weights(change, scales[NOISE] ** -2, steps, static_scale, scales[TAU], z)


@kernel
def whitened(scales: np.ndarray, z: np.ndarray, *arrays: np.ndarray) -> Density:
    """Return any family's log density in z, without the scales' own prior."""
    walk, change = Walk(*arrays[:3]), Whitening(*arrays[3:7])
    rows, outcomes = PaddedRows(*arrays[7:10]), Outcomes(*arrays[10:])
    mapped = _map(scales, z, walk, change)

    n_steps, n_outputs = len(mapped.path), outcomes.contrasts.shape[1]
    k, s = len(walk.first) // n_outputs, len(mapped.static) // n_outputs
    eta = predictor(
        rows, mapped.path.reshape(n_steps, n_outputs, k), mapped.static.reshape(n_outputs, s)
    )
    value, by_noise, by_shape = log_likelihood(outcomes, eta, scales[NOISE], scales[SHAPE])
    by_path, by_static = predictor_transpose(rows, eta, k, s)
    by_z, by_step, by_tau, by_precision = pull_back(
        change, z, mapped, by_path.reshape(mapped.path.shape), by_static.reshape(n_outputs * s)
    )
    by_scale = _sum_by_scale(by_step, len(scales))
    by_scale[TAU], by_scale[SHAPE] = by_tau, by_shape
    by_scale[NOISE] = by_noise - 2.0 * by_precision
    return value + mapped.log_density, by_scale, by_z
