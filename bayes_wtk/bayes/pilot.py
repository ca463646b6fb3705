"""A quick approximate fit, which tells the sampler where to look.

It alternates between the weights' mode at given scales and the scales that maximise the marginal
likelihood of the expansion there. Its errors cost speed, never correctness.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bayes_wtk.bayes.densities import NOISE, SHAPE, TAU, collapsed, gaussian_posterior
from bayes_wtk.bayes.likelihoods import GAUSSIAN, log_likelihood
from bayes_wtk.bayes.problem import Problem
from bayes_wtk.statespace.gaussian import Posterior, draw
from bayes_wtk.statespace.quadratic import Curvature, Quadratic, curvature, expand
from bayes_wtk.statespace.rows import predictor_transpose

_ROUNDS = 15
_NEWTON_STEPS = 40
_LOG_REACH = 20.0
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Pilot(NamedTuple):
    excess: np.ndarray  # of each free scale over its floor
    exponent: np.ndarray  # 1, or -1 where the inverse has the shape that `lomax_quantile` suits
    tail: np.ndarray  # the power at which the posterior of excess^exponent falls off to the right
    data: Quadratic
    posterior: Posterior
    fade: float  # see `whitening`


def find_pilot(problem: Problem) -> Pilot:
    prior, search = problem.prior, _ModeSearch(problem)
    # Start with generous drift: from too little, the noise absorbs the drift and keeps it.
    at = np.log(prior.median[prior.free] * np.where(prior.free < len(prior.median) + TAU, 3, 1))
    limits = at[:, None] + [-_LOG_REACH, _LOG_REACH]
    for _ in range(_ROUNDS):
        scales = prior.scales(np.exp(at))
        objective = _objective(problem, search.mode(scales), scales)
        if not len(at):
            break
        # An expansion holds only near its own scales; even an exact one loses its digits far away.
        reach = 3.0 if problem.family.code == GAUSSIAN else 1.5
        bounds = (at[:, None] + [-reach, reach]).clip(limits[:, :1], limits[:, 1:])
        best = minimize(objective, at, jac=True, bounds=bounds, options={"maxiter": 40}, tol=1e-7).x
        moved, at = np.abs(best - at).max(), best
        if moved < 0.05:
            break
    scales = prior.scales(np.exp(at))
    data = search.mode(scales)
    exponent, tail = _tails(_objective(problem, data, scales), at)
    posterior = gaussian_posterior(scales, problem.walk, data)
    return Pilot(np.exp(at), exponent, tail, data, posterior, _fade(search, scales))


class _ModeSearch:
    """Fisher scoring with step halving; each search starts where the last one ended."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.weights = np.zeros(problem.n_weights)
        self.curvature: Curvature | None = None

    def mode(self, scales: np.ndarray) -> Quadratic:
        """Return the expansion of the likelihood at the weights' mode."""
        height = self._height(self.weights, scales)
        for _ in range(_NEWTON_STEPS):
            data = self._expand(scales)
            posterior = gaussian_posterior(scales, self.problem.walk, data)
            move = draw(posterior, np.zeros_like(self.weights)) - self.weights
            for _ in range(30):
                gain = self._height(self.weights + move, scales) - height
                if gain >= 0:
                    self.weights, height = self.weights + move, height + gain
                    break
                move /= 2
            if not gain > 0.01:
                break
        return data

    def _height(self, weights: np.ndarray, scales: np.ndarray) -> float:
        problem, walk = self.problem, self.problem.walk
        path, static = problem.split(weights)
        steps = np.tile(scales[:TAU], path.shape[1]) * walk.root_gaps[:, None]
        path = path.reshape(len(path), -1)
        squares = (
            np.sum((path[0] / walk.first) ** 2)
            + np.sum((np.diff(path, axis=0) / np.where(steps > 0, steps, 1.0)) ** 2)
            + np.sum(
                (static.ravel() / np.where(walk.static_scale, walk.static_scale, scales[TAU])) ** 2
            )
        )
        eta = problem.predictor(weights)
        return log_likelihood(problem.outcomes, eta, scales[NOISE], scales[SHAPE])[0] - squares / 2

    def _expand(self, scales: np.ndarray) -> Quadratic:
        problem, family = self.problem, self.problem.family
        y, trials, offset, count = problem.outcomes.values
        (_, n_outputs, k), n_static = problem.path_shape, problem.static_shape[1]
        eta = problem.predictor(self.weights)
        if self.curvature is None or family.code != GAUSSIAN:
            shapes = [scales[NOISE if name == "noise_scale" else SHAPE] for name in family.shapes]
            weight = count * family.weight(eta + offset, y, trials, *shapes)
            weight = weight.reshape(n_outputs, n_outputs, -1)
            self.curvature = curvature(problem.rows, weight, k, n_static)
        variance = scales[NOISE] ** 2
        residual = y - eta[0]
        log_likelihood(problem.outcomes, eta, scales[NOISE], scales[SHAPE])
        by_path, by_static = predictor_transpose(problem.rows, eta, k, n_static)
        score = variance * np.concatenate([by_path.ravel(), by_static.ravel()])
        misfit = variance * eta[0] @ residual if family.link == "identity" else 0.0
        return expand(self.curvature, self.weights, score, misfit, count.sum())


def _objective(problem: Problem, data: Quadratic, scales: np.ndarray) -> Objective:
    """Return the approximate negative log posterior of the free scales' logarithms."""
    prior, free = problem.prior, problem.prior.free
    eta = None
    if prior.median[SHAPE] > 0:
        # The shape is fitted at a draw of the weights, because their mode fits the data too well.
        z = np.random.default_rng(0).standard_normal(problem.n_weights)
        eta = problem.predictor(draw(gaussian_posterior(scales, problem.walk, data), z))

    def objective(at: np.ndarray) -> tuple[float, np.ndarray]:
        excess = np.exp(at)
        trial = prior.scales(excess)
        value, slope, _ = collapsed(trial, np.empty(0), *problem.walk, *data)
        if eta is not None:
            fit = log_likelihood(problem.outcomes, eta.copy(), scales[NOISE], trial[SHAPE])
            value, slope[SHAPE] = value + fit[0], fit[2]
        ratio = (excess / prior.median[free]) ** 2
        value += np.sum(at - (prior.nu + 1) / 2 * np.log1p(ratio / prior.nu))
        by_prior = 1 - (prior.nu + 1) * ratio / (prior.nu + ratio)
        return -value, -(slope[free] * excess / trial[free] + by_prior)

    return objective


def _fade(search: _ModeSearch, scales: np.ndarray) -> float:
    """Return the power of 1 / τ² that the curvature in the static weights follows.

    It is measured above the pilot's τ, which is too small just where the classes separate.
    """
    if search.problem.prior.median[TAU] == 0 or search.problem.family.link == "identity":
        return 0.0
    wider, sizes = scales.copy(), []
    for _ in range(2):
        wider[TAU] *= 4
        sizes.append(search.mode(wider).static_gram.trace())
    return float(np.clip(np.log(sizes[0] / sizes[1]) / np.log(16), 0, 1))


def _tails(objective: Objective, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match each scale's fall from its mode to 20 times that with a Lomax distribution's.

    A scale that the data bound only from below is inverted first: nu on Gaussian data, for example.
    """
    powers = np.geomspace(1, 12, 20)
    falls = (powers + 1) * np.log((powers + 20) / (powers + 1)) - np.log(20)
    moves = np.log(20) * np.eye(len(at))
    heights = [[objective(at + side * move)[0] for move in moves] for side in (-1, 1)]
    left, right = np.nan_to_num(np.subtract(heights, objective(at)[0]), nan=np.inf)
    is_inverted = right < np.minimum(left, falls[-1])
    tail = np.interp(np.where(is_inverted, left, right), falls, powers)
    return np.where(is_inverted, -1.0, 1.0), tail
