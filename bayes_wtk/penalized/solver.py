"""Minimising a loss plus a penalty.

A loss that is not quadratic is replaced by its expansion, over and over (proximal Newton). The
minimax concave penalty is replaced by a weighted L1 bound, over and over, starting from the lasso:
each round lowers the objective.
"""

from __future__ import annotations

from functools import partial
from typing import Protocol

import numpy as np

from bayes_wtk.penalized.hessian import ConvergenceError
from bayes_wtk.penalized.interior import minimize_quadratic
from bayes_wtk.penalized.penalties import Penalty
from bayes_wtk.penalized.problem import Quadratic

_MAX_NEWTON_STEPS = 200
_MAX_REWEIGHTINGS = 5000
_ROUGH_REWEIGHTINGS = 3


class Loss(Protocol):
    """What the solver needs of a loss; see `Problem`."""

    @property
    def is_quadratic(self) -> bool: ...
    @property
    def gradient_scale(self) -> np.ndarray: ...
    def predictor(self, theta: np.ndarray) -> np.ndarray: ...
    def loss(self, eta: np.ndarray) -> float: ...
    def expand(self, theta: np.ndarray, eta: np.ndarray | None = None) -> Quadratic: ...


def minimize(
    problem: Loss, penalty: Penalty, start: np.ndarray, *, rough: bool = False
) -> np.ndarray:
    """Return the parameters that meet the optimality conditions, or raise a ConvergenceError.

    A `rough` solution is close enough to score a forecast, and has no exact zeros.
    """
    theta = np.where(penalty.held, 0.0, start)
    theta = _minimize_convex(problem, penalty.convex_bound(np.zeros_like(theta)), theta, rough)
    if penalty.knee is None:
        return theta
    for rounds in range(_MAX_REWEIGHTINGS):
        bound = penalty.convex_bound(theta)
        if rough and rounds == _ROUGH_REWEIGHTINGS:
            return theta
        gradient = problem.expand(theta).gradient(theta)
        if _is_optimal(bound, theta, gradient, 10 * _tolerance(problem, bound)):
            return theta
        theta = _minimize_convex(problem, bound, theta, rough)
    raise ConvergenceError("The MCP fit did not converge. Change gamma, or use the elastic net.")


def _minimize_convex(problem: Loss, penalty: Penalty, theta: np.ndarray, rough: bool) -> np.ndarray:
    if problem.is_quadratic:
        tolerance = None if rough else _tolerance(problem, penalty)
        return minimize_quadratic(problem.expand(theta), penalty, theta, tolerance)

    eta = problem.predictor(theta)
    objective = problem.loss(eta) + penalty.value(theta)
    far = True
    for _ in range(_MAX_NEWTON_STEPS):
        quadratic = problem.expand(theta, eta)
        tolerance = _tolerance(problem, penalty)
        if _is_optimal(penalty, theta, quadratic.slope, 10 * tolerance):
            return theta
        proposal = minimize_quadratic(quadratic, penalty, theta, None if far else tolerance)
        gain = objective - quadratic.value(proposal) - penalty.value(proposal)
        if far and gain <= 0:
            if rough:
                return theta
            far = False
            continue
        direction, eta_change = proposal - theta, problem.predictor(proposal) - eta
        # Near the optimum, a gain is lost in the rounding of the objective.
        rounding = 1e-13 * (abs(objective) + problem.gradient_scale.max())
        along = partial(_objective_along, problem, penalty, theta, eta, direction, eta_change)
        for step in 0.5 ** np.arange(60):
            if (trial := along(step)) <= objective - 0.1 * step * gain + rounding:
                break
        # The curvature of a log loss falls as the weights grow, so early steps fall short.
        while 1 <= step < 8 and gain > 0.02 * objective and (longer := along(1.6 * step)) < trial:
            step, trial = 1.6 * step, longer
        theta, eta, objective = theta + step * direction, eta + step * eta_change, trial
        if rough and gain < 1e-3 * objective + rounding:
            return theta
        far = rough or (far and gain > 0.03 * objective + rounding)
    raise ConvergenceError(
        f"The penalized fit did not converge in {_MAX_NEWTON_STEPS} Newton steps: the outcome is "
        "all but perfectly separated. Raise alpha, or lower l1_ratio."
    )


def _objective_along(
    problem: Loss,
    penalty: Penalty,
    theta: np.ndarray,
    eta: np.ndarray,
    direction: np.ndarray,
    eta_change: np.ndarray,
    step: float,
) -> float:
    return problem.loss(eta + step * eta_change) + penalty.value(theta + step * direction)


def _tolerance(problem: Loss, penalty: Penalty) -> np.ndarray:
    """Bound each subgradient: small beside the data, and beside the penalty down to rounding."""
    scale = problem.gradient_scale
    beside_penalty = np.where(penalty.l1 > 0, 1e-8 * penalty.l1, np.inf)
    return np.clip(beside_penalty, 1e-12 * scale, 1e-11 * scale)


def _is_optimal(
    penalty: Penalty, theta: np.ndarray, gradient: np.ndarray, tolerance: np.ndarray
) -> bool:
    return bool((np.abs(penalty.steepest(theta, gradient)) <= tolerance).all())
