"""Penalties on a parameter vector, and the recipe that lays one out for a table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_wtk.penalized.hessian import PINNED, Curvature
from bayes_wtk.penalized.problem import Problem

PENALTIES = ("elasticnet", "group_feature", "group_step", "mcp")


@dataclass(frozen=True)
class Penalty:
    """Σ_groups ‖l1·θ‖ + ½ Σ l2·θ², with θ = 0 wherever `held`.

    Attributes
    ----------
    groups : each parameter's group; None gives each its own, which is the lasso.
    across_steps : as in `Curvature`.
    knee : for the minimax concave penalty, the |θ| at which the L1 term's slope has fallen to zero.
    """

    l1: np.ndarray
    l2: np.ndarray
    held: np.ndarray
    groups: np.ndarray | None = None
    across_steps: np.ndarray | None = None
    knee: np.ndarray | None = None

    @cached_property
    def kinked(self) -> np.ndarray:
        """The positions of the parameters that can be set to exactly zero."""
        return np.flatnonzero(self.l1)

    @cached_property
    def members(self) -> np.ndarray | None:
        """The group of each kinked parameter, numbered from 0."""
        if self.groups is None:
            return None
        return np.unique(self.groups[self.kinked], return_inverse=True)[1]

    def norms(self, values: np.ndarray) -> np.ndarray:
        """Return, for each kinked parameter, the norm of `values` over its group."""
        if self.members is None:
            return np.abs(values)
        return np.sqrt(np.bincount(self.members, values**2))[self.members]

    def value(self, theta: np.ndarray) -> float:
        terms = self.l1 * np.abs(theta)
        if self.groups is not None:
            terms = np.sqrt(np.bincount(self.groups, terms**2))
        if self.knee is not None:
            size = np.minimum(np.abs(theta), self.knee)
            terms = self.l1 * size * (1 - size / (2 * self.knee))
        return float(terms.sum() + 0.5 * self.l2 @ theta**2)

    def convex_bound(self, theta: np.ndarray) -> Penalty:
        """Return the convex penalty that, shifted to touch this one at `theta`, lies above it."""
        if self.knee is None:
            return self
        return replace(self, l1=self.l1 * np.maximum(1 - np.abs(theta) / self.knee, 0), knee=None)

    def curvature(self, diagonal: np.ndarray | float, spike: np.ndarray | None = None) -> Curvature:
        """Return the Hessian of the L2 term, plus the given one on the kinked parameters."""
        total = np.where(self.held, PINNED, self.l2)
        total[self.kinked] += diagonal
        if spike is None:
            return Curvature(total)
        spikes = np.zeros_like(total)
        spikes[self.kinked] = spike
        return Curvature(total, spikes, self.across_steps)

    def on_support(self, theta: np.ndarray) -> tuple[np.ndarray, Curvature]:
        """Return a convex penalty's gradient and Hessian, with the zeros of `theta` pinned."""
        l1 = self.l1[self.kinked]
        scaled = l1 * theta[self.kinked]
        norms = self.norms(scaled)
        pins = PINNED * (norms == 0)
        norms[norms == 0] = 1.0
        slope = self.l2 * theta
        slope[self.kinked] += l1 * scaled / norms
        if self.members is None:
            return slope, self.curvature(pins)
        return slope, self.curvature(pins + l1**2 / norms, l1 * scaled / norms**1.5)

    def steepest(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Return a convex objective's least subgradient, which is zero just at the optimum."""
        slope = np.where(self.held, 0.0, gradient + self.l2 * theta)
        l1, smooth = self.l1[self.kinked], slope[self.kinked]
        scaled, pull = l1 * theta[self.kinked], -smooth / l1
        norms = self.norms(scaled)
        at_zero = norms == 0
        length = np.where(at_zero, np.maximum(self.norms(pull), 1), norms)
        slope[self.kinked] = smooth + l1 * np.where(at_zero, pull, scaled) / length
        return slope


@dataclass(frozen=True)
class Recipe:
    """A table's penalty, but for alpha and l1_ratio. It acts on u = cost·θ.

    Attributes
    ----------
    kind : one of PENALTIES.
    cost : (steps, features) 0 leaves a parameter free, and inf holds it at zero. The first row is
        for the first weights and the static ones.
    ridge : (features,) a fixed L2 term on the first weights and the static ones.
    entity_ridge : the same for the entities' effects.
    gamma : the minimax concave penalty is flat beyond |u| = gamma·alpha·l1_ratio.
    """

    kind: str
    cost: np.ndarray
    ridge: np.ndarray
    entity_ridge: float = 0.0
    gamma: float = 3.0

    def lay_out(self, problem: Problem) -> PenaltyScale:
        cost = self.cost[: problem.n_steps, :, None]
        costs = problem.lay_out(cost, cost[0], 0.0)
        first = np.arange(problem.n_steps)[:, None, None] == 0
        ridge = problem.lay_out(first * self.ridge[:, None], self.ridge[:, None], self.entity_ridge)
        held = np.isinf(costs)
        unit = Penalty(np.where(held, 0.0, costs), ridge, held)
        if self.kind in {"elasticnet", "mcp"}:
            return PenaltyScale(unit, self.gamma if self.kind == "mcp" else None)
        n_features = len(self.ridge)
        by_feature = self.kind == "group_feature"
        labels = np.arange(n_features)[:, None] if by_feature else np.indices(first.shape)[0]
        groups = problem.lay_out(labels, -1, -1)
        alone = groups < 0
        groups[alone] = labels.size + np.arange(alone.sum())
        across = np.repeat(np.flatnonzero(problem.drifts), problem.n_outputs)
        return PenaltyScale(
            replace(unit, groups=groups, across_steps=across if by_feature else None)
        )


@dataclass(frozen=True)
class PenaltyScale:
    """A recipe laid out for one problem: `unit` has the costs as its l1, the fixed ridge as l2."""

    unit: Penalty
    gamma: float | None = None

    def at(self, alpha: float, l1_ratio: float) -> Penalty:
        cost, knee = self.unit.l1, None
        if self.gamma is not None and alpha * l1_ratio > 0:
            knee = self.gamma * alpha * l1_ratio / np.where(cost > 0, cost, 1.0)
        l2 = self.unit.l2 + alpha * (1 - l1_ratio) * cost**2
        return replace(self.unit, l1=alpha * l1_ratio * cost, l2=l2, knee=knee)
