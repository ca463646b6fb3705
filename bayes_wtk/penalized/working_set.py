"""The elastic-net path of a static classifier with many features, few of which matter.

The Hessian is dense, so each fit uses only a working set of weights, which grows until no other
weight's gradient passes the threshold.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_wtk.data.work import check_memory
from bayes_wtk.penalized.families import Family
from bayes_wtk.penalized.hessian import Hessian
from bayes_wtk.penalized.penalties import Penalty
from bayes_wtk.penalized.problem import Quadratic
from bayes_wtk.penalized.solver import minimize

_LEAST_NEWCOMERS = 20


@dataclass(frozen=True)
class _WorkingSet:
    """The mean loss as a function of some weights, each of one feature on one output."""

    family: Family
    x: np.ndarray  # (weights, rows) each weight's feature
    output: np.ndarray  # (weights,) each weight's output
    y: np.ndarray  # (outputs, rows)
    is_quadratic = False

    @property
    def gradient_scale(self) -> np.ndarray:
        return np.sqrt(np.mean(self.x**2, axis=1))

    def predictor(self, theta: np.ndarray) -> np.ndarray:
        return (theta * (self.output == np.arange(len(self.y))[:, None])) @ self.x

    def loss(self, eta: np.ndarray) -> float:
        return float(self.family.loss(eta, self.y).mean())

    def expand(self, theta: np.ndarray, eta: np.ndarray | None = None) -> Quadratic:
        eta = self.predictor(theta) if eta is None else eta
        x, mean = self.x, self.family.mean(eta)
        share = np.full(x.shape[1], 1 / x.shape[1])
        corner = np.empty((len(x), len(x)))
        for k, curvature in enumerate(self.family.curvature(mean, share)):
            corner[self.output == k] = x[self.output == k] @ (x * curvature[self.output]).T
        slope = (x * (mean - self.y)[self.output]) @ share
        hessian = Hessian(np.empty((1, 0, 0)), np.empty((len(x), 0)), corner)
        return Quadratic(theta, self.loss(eta), slope, hessian)


def static_path(
    family: Family, x: np.ndarray, y: np.ndarray, alphas: np.ndarray, l1_ratio: float
) -> Iterator[np.ndarray]:
    """Yield the (features, outputs) optimum at each alpha. x[0] is 1, and is not penalized."""
    theta = np.zeros((len(x), len(y)))
    for alpha in alphas:
        working, solved = theta != 0, False
        working[0] = True
        while True:
            gradient = x @ (family.mean(theta.T @ x) - y).T / x.shape[1]
            pull = np.where(working, 0.0, np.abs(gradient))
            violated = pull > alpha * l1_ratio * (1 + 1e-8)
            if solved and not violated.any():
                break
            working.flat[_newcomers(pull, violated, max(working.sum(), _LEAST_NEWCOMERS))] = True
            feature, output = np.nonzero(working)
            # Without an L1 part, every weight will join.
            size = len(feature) if l1_ratio else theta.size
            check_memory(
                4 * size**2,
                f"{size:,} weights that are not zero",
                "Raise alpha or l1_ratio, or shorten the series.",
            )
            strength = alpha * (feature > 0)
            held = np.zeros(len(feature), bool)
            penalty = Penalty(l1_ratio * strength, (1 - l1_ratio) * strength, held)
            loss = _WorkingSet(family, x[feature], output, y)
            theta[working], solved = minimize(loss, penalty, theta[working]), True
        yield theta.copy()


def _newcomers(pull: np.ndarray, violated: np.ndarray, most: int) -> np.ndarray:
    """Neighbouring suffix sums are nearly equal, so the peaks of the gradient come first."""
    peak = (pull >= np.roll(pull, 1, axis=0)) & (pull >= np.roll(pull, -1, axis=0))
    order = np.lexsort((-pull.ravel(), ~peak.ravel()))
    return order[violated.flat[order]][:most]
