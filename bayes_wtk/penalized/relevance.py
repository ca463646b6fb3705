"""How far each weight moves in a step, so that one alpha suits them all.

Under an L2 penalty the weights are Gaussian random walks, and the marginal likelihood of their step
sizes is the product of the one-step forecasts from every origin. It is maximised by the
Fellner-Schall iteration; a weight whose walk gains too little of it is held constant.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayes_wtk.data.work import progress
from bayes_wtk.penalized.hessian import Factor
from bayes_wtk.penalized.penalties import Penalty, Recipe
from bayes_wtk.penalized.problem import Problem, Quadratic
from bayes_wtk.penalized.solver import minimize

_MAX_ROUNDS = 8
_ITERATIONS_A_ROUND = 12
# A walk with fewer degrees of freedom than this is on its way to being constant.
_LEAST_FREEDOM = 0.05


class Noise(NamedTuple):
    """What the loss is worth as a log likelihood: -log p = loss / temperature.

    Attributes
    ----------
    n_observations : what the mean loss is a mean of. The family's own temperature is 1 / this.
    n_rows : the rows from which to estimate a higher one (overdispersion), or 0 not to.
    least_dispersion : 1, but for a Gaussian, whose variance can be next to nothing.
    """

    n_observations: float
    n_rows: int
    least_dispersion: float = 1.0


class Relevance(NamedTuple):
    inverse_step: np.ndarray  # (features,) inf for a weight that stays constant
    temperature: float


class _Evidence(NamedTuple):
    deviance: float  # -2 log marginal likelihood, up to a constant
    temperature: float
    theta: np.ndarray
    penalty: Penalty
    factor: Factor


def learn_relevance(problem: Problem, recipe: Recipe, noise: Noise) -> Relevance:
    """Estimate the step sizes of the increments times `recipe.cost`."""
    # Twice the log likelihood that a walk must gain: more, the more weights could pass by luck.
    threshold = 3 + 2 * np.log(max(problem.drifts.sum(), 1))
    precision = _first_precisions(problem)
    weights = problem.weights(problem.start())
    for _ in progress(range(_MAX_ROUNDS), "Step sizes"):
        problem = replace(problem, drifts=np.isfinite(precision))
        penalty = _ridge(problem, recipe, precision)
        theta = minimize(problem, penalty, problem.parameters(weights), rough=True)
        weights = problem.weights(theta)
        walks = _Walks(problem, problem.expand(theta), recipe, noise)
        previous, precision = precision, walks.maximize(precision)
        moving = np.isfinite(precision)
        if np.abs(np.log(precision[moving] / previous[moving])).max(initial=0) < 0.2:
            break
    precision = walks.prune(precision, threshold)
    temperature = walks.evidence(precision).temperature
    return Relevance(np.sqrt(precision / temperature), temperature)


def _first_precisions(problem: Problem) -> np.ndarray:
    """Start flexible: a step of a walk weighs as much as two steps' rows."""
    start = problem.start()
    size = problem.split(problem.expand(start).hessian.size)[0][0].mean(axis=1)
    precision = np.full(len(problem.x), np.inf)
    precision[problem.drifts] = 2 * len(size) * size / problem.n_steps
    return precision


def _ridge(problem: Problem, recipe: Recipe, precision: np.ndarray) -> Penalty:
    cost = recipe.cost * np.sqrt(
        precision, where=np.isfinite(precision), out=np.ones_like(precision)
    )
    cost[1:, np.isinf(precision)] = np.inf
    cost[0] = 0.0
    return replace(recipe, kind="elasticnet", cost=cost).lay_out(problem).at(1.0, 0.0)


@dataclass(frozen=True)
class _Walks:
    """The Gaussian model that one expansion of the loss gives."""

    problem: Problem
    quadratic: Quadratic
    recipe: Recipe
    noise: Noise

    def evidence(self, precision: np.ndarray) -> _Evidence:
        problem, quadratic = self.problem, self.quadratic
        penalty = _ridge(problem, self.recipe, precision)
        curvature = penalty.curvature(0.0)
        factor = quadratic.hessian.factor(curvature)
        theta = factor.solve(-quadratic.gradient(np.zeros_like(penalty.l2)))
        theta[penalty.held] = 0.0
        misfit = 2 * (quadratic.value(theta) + penalty.value(theta))
        spare = max(self.noise.n_rows - len(problem.x) - problem.n_entities, 0)
        least = self.noise.least_dispersion / self.noise.n_observations
        temperature = max(misfit / spare if spare else 0.0, least)
        prior = np.log(problem.split(curvature.diagonal)[0][1:]).sum()
        deviance = misfit / temperature + spare * np.log(temperature) + factor.log_determinant()
        return _Evidence(deviance - prior, temperature, theta, penalty, factor)

    def maximize(self, precision: np.ndarray) -> np.ndarray:
        problem, precision = self.problem, precision.copy()
        least = 1e-6 * _first_precisions(problem) if problem.is_quadratic else 0.0
        last_deviance = np.inf
        for _ in range(_ITERATIONS_A_ROUND):
            moving = np.isfinite(precision)
            if not moving.any():
                break
            deviance, temperature, theta, penalty, factor = self.evidence(precision)
            if abs(last_deviance - deviance) < 0.01:
                break
            last_deviance = deviance
            increments, l2 = problem.split(theta)[0], problem.split(penalty.l2)[0]
            shrinkage = l2 * factor.increment_variances().reshape(l2.shape)
            freedom, spent = np.zeros((2, len(precision)))
            freedom[problem.drifts] = ((l2 > 0) - shrinkage)[1:].sum(axis=(0, 2))
            spent[problem.drifts] = (l2 * increments**2)[1:].sum(axis=(0, 2)) / temperature
            growth = np.clip(freedom / np.maximum(spent, 1e-300), 1e-3, 1e3)
            precision[moving] = np.maximum(precision * growth, least)[moving]
            precision[(freedom < _LEAST_FREEDOM) & (growth > 1)] = np.inf
        return precision

    def prune(self, precision: np.ndarray, threshold: float) -> np.ndarray:
        """Hold the least useful walk constant, for as long as that costs less than `threshold`."""
        while np.isfinite(precision).any():
            deviance = self.evidence(precision).deviance
            moving = np.flatnonzero(np.isfinite(precision))
            trials = [np.where(np.arange(len(precision)) == j, np.inf, precision) for j in moving]
            costs = (
                np.array([self.evidence(trial).deviance for trial in progress(trials, "Pruning")])
                - deviance
            )
            reduced = trials[np.argmin(costs)].copy()
            reduced[moving[costs < 1]] = np.inf
            # The other walks may stand in for the lost one, once they have adapted.
            reduced = self.maximize(reduced)
            if costs.min() > threshold and self.evidence(reduced).deviance - deviance > threshold:
                break
            precision = reduced
        return precision
