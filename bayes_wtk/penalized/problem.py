"""The loss on a table's rows, as a function of one parameter vector."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_wtk.penalized import sweeps
from bayes_wtk.penalized.families import Family, Gaussian, Poisson
from bayes_wtk.penalized.hessian import Hessian, suffix_sums
from bayes_wtk.penalized.panel import PanelHessian

# In operations. Below this, a dense border beats conjugate gradients on any table.
_CHEAP_FACTORIZATION = 2e7


class Weights(NamedTuple):
    path: np.ndarray  # (steps, features, outputs)
    effects: np.ndarray  # (entities, outputs)


@dataclass(frozen=True)
class Quadratic:
    """The loss to second order around `point`."""

    point: np.ndarray
    loss: float
    slope: np.ndarray
    hessian: Hessian | PanelHessian

    def gradient(self, theta: np.ndarray) -> np.ndarray:
        return self.slope + self.hessian @ (theta - self.point)

    def value(self, theta: np.ndarray) -> float:
        return self.loss + 0.5 * float((theta - self.point) @ (self.slope + self.gradient(theta)))


@dataclass(frozen=True)
class Problem:
    """Σ share_i loss(η_i, y_i), with η_i = offset_i + x_iᵀβ_{step of i} + effect_{entity of i}.

    The parameters are the drifting features' (steps, features, outputs) increments, the other
    features' (features, outputs) weights and the (entities, outputs) effects, end to end. Only the
    rows up to starts[-1] count, so a fold shares the arrays of the whole table.
    """

    family: Family
    x: np.ndarray  # (features, rows)
    y: np.ndarray  # (outputs, rows)
    share: np.ndarray  # (rows,) sums to 1 over the whole table
    offset: np.ndarray  # (rows,)
    starts: np.ndarray  # (steps + 1,) step t holds the rows starts[t]:starts[t + 1]
    drifts: np.ndarray  # (features,)
    entity: np.ndarray  # (rows,), or empty
    n_entities: int
    _latest: list[Quadratic] = field(default_factory=list, init=False)

    @property
    def n_steps(self) -> int:
        return len(self.starts) - 1

    @property
    def n_outputs(self) -> int:
        return len(self.y)

    @property
    def is_quadratic(self) -> bool:
        return isinstance(self.family, Gaussian)

    def before(self, step: int) -> Problem:
        """Return the problem on the steps before `step`. Rows keep their shares."""
        return replace(self, starts=self.starts[: step + 1])

    def lay_out(self, increments: ArrayLike, static: ArrayLike, effects: ArrayLike) -> np.ndarray:
        """Return a parameter vector from parts that broadcast to all features and outputs."""
        n_features, n_outputs = len(self.x), self.n_outputs
        parts = (
            np.broadcast_to(increments, (self.n_steps, n_features, n_outputs))[:, self.drifts],
            np.broadcast_to(static, (n_features, n_outputs))[~self.drifts],
            np.broadcast_to(effects, (self.n_entities, n_outputs)),
        )
        return np.concatenate([part.ravel() for part in parts])

    def split(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return views of the increments, the static weights and the entities' effects."""
        rows = theta.reshape(-1, self.n_outputs)
        n_drifting = len(self._drifting)
        n_path, n_weights = self.n_steps * n_drifting, len(rows) - self.n_entities
        increments = rows[:n_path].reshape(self.n_steps, n_drifting, self.n_outputs)
        return increments, rows[n_path:n_weights], rows[n_weights:]

    def weights(self, theta: np.ndarray) -> Weights:
        increments, static, effects = self.split(theta)
        path = np.empty((self.n_steps, len(self.x), self.n_outputs))
        path[:, self.drifts], path[:, ~self.drifts] = increments.cumsum(axis=0), static
        return Weights(path, effects)

    def parameters(self, weights: Weights) -> np.ndarray:
        increments = np.diff(weights.path, axis=0, prepend=0.0)
        return self.lay_out(increments, weights.path.mean(axis=0), weights.effects)

    def start(self) -> np.ndarray:
        """Return parameters to start from: zero, but for a count's intercept."""
        path = np.zeros((self.n_steps, len(self.x), self.n_outputs))
        if isinstance(self.family, Poisson):
            share = self.share[self._rows]
            count = max(share @ self.y[0, self._rows], 0.1 * share.min())
            path[:, 0] = np.log(count / (share @ np.exp(self.offset[self._rows])))
        return self.parameters(Weights(path, np.zeros((self.n_entities, self.n_outputs))))

    def predictor(self, theta: np.ndarray) -> np.ndarray:
        """Return the (outputs, rows) η."""
        eta = self._from_weights(theta) + self.offset[self._rows]
        return eta + self._from_effects(self.split(theta)[2]) if self.n_entities else eta

    def loss(self, eta: np.ndarray) -> float:
        losses = self.family.loss(eta, self.y[:, self._rows])
        return float(self.share[self._rows] @ losses) - self._saturated

    def forecast_loss(self, theta: np.ndarray, rows: slice) -> float:
        """Return the mean loss on later `rows`, under the last step's weights."""
        path, effects = self.weights(theta)
        eta = path[-1].T @ self.x[:, rows] + self.offset[rows]
        if self.n_entities:
            eta += effects.T[:, self.entity[rows]]
        y, share = self.y[:, rows], self.share[rows]
        return float(share @ (self.family.loss(eta, y) - self.family.saturated(y)) / share.sum())

    def expand(self, theta: np.ndarray, eta: np.ndarray | None = None) -> Quadratic:
        """Return the expansion around `theta`, whose predictor is `eta`."""
        if self.is_quadratic:
            return self._exact
        # Along a path, one fit starts where the last one checked its optimum.
        if not (self._latest and np.array_equal(self._latest[0].point, theta)):
            self._latest[:] = [self._expand(theta, self.predictor(theta) if eta is None else eta)]
        return self._latest[0]

    @cached_property
    def gradient_scale(self) -> np.ndarray:
        """The size of each parameter's gradient when a fit explains nothing."""
        unit = np.sqrt(self.y[0] ** 2 @ self.share) if self.is_quadratic else 1.0
        if isinstance(self.family, Poisson):
            unit = self.y[0] @ self.share
        size = np.sqrt(np.einsum("ji,ji,i->j", self.x, self.x, self.share))[:, None]
        size[size == 0] = 1.0
        return (unit or 1.0) * self.lay_out(size, size, 1.0)

    @property
    def _rows(self) -> slice:
        return slice(self.starts[-1])

    @property
    def _entity(self) -> np.ndarray:
        return self.entity[self._rows]

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones(self.starts[-1])

    @cached_property
    def _drifting(self) -> np.ndarray:
        return self.x if self.drifts.all() else self.x[self.drifts, self._rows]

    @cached_property
    def _static(self) -> np.ndarray:
        return self.x[~self.drifts, self._rows]

    @cached_property
    def _saturated(self) -> float:
        return float(self.share[self._rows] @ self.family.saturated(self.y[:, self._rows]))

    @cached_property
    def _exact(self) -> Quadratic:
        return self._expand(self.start(), self.offset[None, self._rows])

    def _expand(self, theta: np.ndarray, eta: np.ndarray) -> Quadratic:
        share, mean = self.share[self._rows], self.family.mean(eta)
        residual = share * (mean - self.y[:, self._rows])
        slope, curvature = self._onto_weights(residual), self.family.curvature(mean, share)
        hessian = self._hessian(curvature)
        if not self.n_entities:
            return Quadratic(theta, self.loss(eta), slope, hessian)
        slope = np.append(slope, self._onto_effects(residual))
        return Quadratic(theta, self.loss(eta), slope, self._with_entities(hessian, curvature))

    def _from_weights(self, theta: np.ndarray) -> np.ndarray:
        """Return the weights' part of η. `theta` may stop short of the effects."""
        n_path = self.n_steps * len(self._drifting)
        rows = theta.reshape(-1, self.n_outputs)
        path = rows[:n_path].reshape(self.n_steps, -1, self.n_outputs).cumsum(axis=0)
        eta = np.dot(rows[n_path : n_path + len(self._static)].T, self._static)
        sweeps.add_path(self._drifting, self.starts, path, eta)
        return eta

    def _from_effects(self, effects: np.ndarray) -> np.ndarray:
        return effects.reshape(-1, self.n_outputs).T.take(self._entity, axis=1)

    def _onto_weights(self, values: np.ndarray) -> np.ndarray:
        """The transpose of `_from_weights`."""
        by_step = self._step_products(self._drifting, values, self._ones)
        return np.append(suffix_sums(by_step), self._static @ values.T)

    def _onto_effects(self, values: np.ndarray) -> np.ndarray:
        """Return the (entities, len(values)) sums over each entity's rows."""
        return np.array([np.bincount(self._entity, row, self.n_entities) for row in values]).T

    def _hessian(self, curvature: np.ndarray) -> Hessian:
        x, z, T, K = self._drifting, self._static, self.n_steps, self.n_outputs
        steps = np.empty((T, len(x), K, len(x), K))
        cross = np.empty((len(z), K, T, len(x), K))
        corner = np.empty((len(z), K, len(z), K))
        for k, m in combinations_with_replacement(range(K), 2):
            weight = curvature[k, m]
            steps[:, :, k, :, m] = steps[:, :, m, :, k] = self._step_products(x, x, weight)
            by_step = self._step_products(z, x, weight)
            cross[:, k, ..., m] = cross[:, m, ..., k] = suffix_sums(by_step).swapaxes(0, 1)
            corner[:, k, :, m] = corner[:, m, :, k] = _weighted_gram(z, weight)
        d, b = len(x) * K, len(z) * K
        return Hessian(steps.reshape(T, d, d), cross.reshape(b, T * d), corner.reshape(b, b))

    def _with_entities(self, inner: Hessian, curvature: np.ndarray) -> Hessian | PanelHessian:
        T, E, K = self.n_steps, self.n_entities, self.n_outputs
        blocks = self._onto_effects(curvature.reshape(K * K, -1)).reshape(E, K, K)
        # Compare the operations in one factorization with those in a solve's passes over the rows.
        if (E * K) ** 2 * (len(inner.size) + E * K) > _CHEAP_FACTORIZATION + 500 * self.starts[
            -1
        ] * len(self.x) * K:

            def curve(eta: np.ndarray) -> np.ndarray:
                return np.einsum("kmi,mi->ki", curvature, eta)

            return PanelHessian(
                inner,
                blocks,
                lambda inner: self._onto_effects(curve(self._from_weights(inner))).ravel(),
                lambda effects: self._onto_weights(curve(self._from_effects(effects))),
            )
        with_path = np.zeros((T, E, K, len(self._drifting), K))
        sweeps.entity_products(self._drifting, curvature, self.starts, self._entity, with_path)
        with_static = np.zeros((1, E, K, len(self._static), K))
        whole = np.array([0, self.starts[-1]])
        sweeps.entity_products(self._static, curvature, whole, self._entity, with_static)
        cross = np.moveaxis(suffix_sums(with_path), 0, 2).reshape(E * K, -1)
        side = with_static.reshape(E * K, -1)
        own = np.zeros((E, K, E, K))
        own[np.arange(E), :, np.arange(E)] = blocks
        corner = np.block([[inner.corner, side.T], [side, own.reshape(E * K, -1)]])
        return Hessian(inner.steps, np.vstack([inner.cross, cross]), corner)

    def _step_products(self, x: np.ndarray, z: np.ndarray, weight: np.ndarray) -> np.ndarray:
        products = np.zeros((self.n_steps, len(x), len(z)))
        sweeps.step_products(x, z, weight, self.starts, x is z, products)
        return products


def _weighted_gram(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return x diag(weight) xᵀ, a piece at a time, so that the weighted copy stays in the cache."""
    gram = np.zeros((len(x), len(x)))
    for first in range(0, len(weight) if len(x) else 0, 2048):
        piece = x[:, first : first + 2048]
        gram += (piece * weight[first : first + 2048]) @ piece.T
    return gram
