"""Minimising a quadratic plus a convex penalty.

If the start's zeros are nearly right, a few Newton steps on its support finish the job. Otherwise
Mehrotra's interior-point method, whose cost hardly depends on the penalty's strength, finds the
support first.
"""

from __future__ import annotations

import numpy as np

from bayes_wtk.penalized.cones import Balls, Intervals
from bayes_wtk.penalized.hessian import PINNED, ConvergenceError
from bayes_wtk.penalized.penalties import Penalty
from bayes_wtk.penalized.problem import Quadratic

_MAX_ITERATIONS = 80
# Duality gaps, relative to the penalty: enough for validation, and to read off the support.
_ROUGH_GAP = 1e-2
_SUPPORT_GAP = 1e-5


def minimize_quadratic(
    quadratic: Quadratic, penalty: Penalty, start: np.ndarray, tolerance: np.ndarray | None
) -> np.ndarray:
    """Return the minimiser, with its subgradient within `tolerance`; None asks for a rough one."""
    theta = start
    if tolerance is not None:
        theta, optimal = _polish(quadratic, penalty, start, tolerance, warm=True)
        if optimal:
            return theta
    if len(penalty.kinked):
        return _follow_central_path(quadratic, penalty, theta, tolerance)
    if tolerance is None:
        return _newton_step(quadratic, penalty, theta, quadratic.gradient(theta))
    raise _failure()


def _follow_central_path(
    quadratic: Quadratic, penalty: Penalty, start: np.ndarray, tolerance: np.ndarray | None
) -> np.ndarray:
    kinked, l1 = penalty.kinked, penalty.l1[penalty.kinked]
    theta, gradient = start.copy(), quadratic.gradient(start)
    cones = _start_cones(quadratic, penalty, theta, gradient)
    least_bound = 1e-3 * cones.gap()
    goal = _ROUGH_GAP if tolerance is None else _SUPPORT_GAP
    infeasibility = 1.0
    for _ in range(_MAX_ITERATIONS):
        cones.linearize()
        spike = None if cones.spike is None else l1 * cones.spike
        factor = quadratic.hessian.factor(penalty.curvature(l1**2 * cones.diagonal, spike))
        residual = gradient + penalty.l2 * theta
        residual[kinked] += l1 * cones.dual
        gap, target = cones.gap(), None
        for _ in ("predictor", "corrector"):
            side = -residual
            side[kinked] += l1 * cones.aim(target)
            direction = factor.solve(side)
            step = 1 / max(cones.follow(l1 * direction[kinked]) / 0.99, 1.0)
            gap_after = cones.gap(step)
            target = (gap_after / gap) ** 3 * gap / cones.count
        if not gap_after > 0:
            break
        infeasibility *= 1 - step
        relative_gap = gap_after / (cones.bound() + least_bound)
        arrived = max(relative_gap, infeasibility) < goal
        before = cones.sizes() if arrived else None
        cones.move(step)
        theta += step * direction
        theta[penalty.held] = 0.0
        if before is not None:
            if tolerance is None:
                return theta
            # Of a cone's size and its dual slack, the one that shrinks faster is headed for zero.
            size, slack = cones.sizes()
            guess = theta.copy()
            guess[kinked[size * before[1] < slack * before[0]]] = 0.0
            guess, optimal = _polish(quadratic, penalty, guess, tolerance, warm=False)
            if optimal:
                return guess
            goal = relative_gap / 30
        gradient = quadratic.gradient(theta)
    raise _failure()


def _start_cones(
    quadratic: Quadratic, penalty: Penalty, theta: np.ndarray, gradient: np.ndarray
) -> Intervals | Balls:
    """Centre the cones on `theta`, with a gap the size of the moves that it still needs."""
    l1 = penalty.l1[penalty.kinked]
    v = l1 * theta[penalty.kinked]
    moves = l1 * ((np.abs(gradient) + penalty.l1) / quadratic.hessian.size)[penalty.kinked]
    gap = float(np.mean(penalty.norms(v) + penalty.norms(moves)))
    return Intervals(v, gap) if penalty.members is None else Balls(v, gap, penalty.members)


def _polish(
    quadratic: Quadratic, penalty: Penalty, start: np.ndarray, tolerance: np.ndarray, warm: bool
) -> tuple[np.ndarray, bool]:
    """Take Newton steps on the support, mending it in between, for as long as that gains fast.

    Return the optimum and True, or else the start and False.
    """
    kinked, l1 = penalty.kinked, penalty.l1[penalty.kinked]
    theta, gradient = start, quadratic.gradient(start)
    n_mended = len(theta) + 1
    for _ in range(8 if warm and len(kinked) else 25):
        moved = _newton_step(quadratic, penalty, theta, gradient)
        agreement = l1**2 * theta[kinked] * moved[kinked]
        if penalty.members is not None:
            agreement = np.bincount(penalty.members, agreement)[penalty.members]
        crossed = kinked[agreement < 0]
        theta, gradient = moved, quadratic.gradient(moved)
        steepest = penalty.steepest(theta, gradient)
        violated = np.abs(steepest) > tolerance
        if not np.isfinite(steepest).all():
            break
        if not violated.any():
            return theta, True
        at_zero = penalty.norms(l1 * theta[kinked]) == 0
        entering = kinked[at_zero & (penalty.norms(violated[kinked] * 1.0) > 0)]
        n_wrong = len(crossed) + len(entering)
        if n_wrong > max(n_mended // 2, 2) or (warm and n_wrong > 10 + len(kinked) // 20):
            break
        if n_wrong:
            n_mended = n_wrong
            theta[crossed] = 0.0
            theta[entering] = -(steepest / quadratic.hessian.size)[entering]
            gradient = quadratic.gradient(theta)
    return start, False


def _newton_step(
    quadratic: Quadratic, penalty: Penalty, theta: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """Return `theta` after a Newton step that keeps its zeros, where the penalty is smooth."""
    slope, curvature = penalty.on_support(theta)
    moved = theta - quadratic.hessian.factor(curvature).solve(gradient + slope)
    moved[curvature.diagonal >= PINNED] = 0.0
    return moved


def _failure() -> ConvergenceError:
    return ConvergenceError(
        "The penalized fit did not converge: the problem is too ill-conditioned. Raise alpha, "
        "lower l1_ratio, standardize, or drop nearly collinear columns."
    )
