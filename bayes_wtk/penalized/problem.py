"""The loss on a table's rows, as a function of one parameter vector."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from bayes_wtk.penalized import sweeps
from bayes_wtk.penalized.families import Family, Gaussian, Poisson
from bayes_wtk.penalized.hessian import Hessian, PanelHessian, suffix_sums

# Up to this many entity effects, a dense border is faster than conjugate gradients.
_DENSE_EFFECTS = 300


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
    entity: np.ndarray | None = None  # (rows,)
    n_entities: int = 0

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
        increments, static, effects = self.split(theta)
        eta = np.dot(static.T, self._static) + self.offset[self._rows]
        if self.entity is not None:
            eta += effects.T[:, self.entity[self._rows]]
        sweeps.add_path(self._drifting, self.starts, increments.cumsum(axis=0), eta)
        return eta

    def loss(self, eta: np.ndarray) -> float:
        losses = self.family.loss(eta, self.y[:, self._rows])
        return float(self.share[self._rows] @ losses) - self._saturated

    def forecast_loss(self, theta: np.ndarray, rows: slice) -> float:
        """Return the mean loss on later `rows`, under the last step's weights."""
        path, effects = self.weights(theta)
        eta = path[-1].T @ self.x[:, rows] + self.offset[rows]
        if self.entity is not None:
            eta += effects.T[:, self.entity[rows]]
        y, share = self.y[:, rows], self.share[rows]
        return float(share @ (self.family.loss(eta, y) - self.family.saturated(y)) / share.sum())

    def expand(self, theta: np.ndarray, eta: np.ndarray | None = None) -> Quadratic:
        """Return the expansion around `theta`, whose predictor is `eta`."""
        if self.is_quadratic:
            return self._exact
        return self._expand(theta, self.predictor(theta) if eta is None else eta)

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
        residual = mean - self.y[:, self._rows]
        by_step = self._step_products(self._drifting, residual, share)
        residual *= share
        slope = [suffix_sums(by_step).ravel(), (self._static @ residual.T).ravel()]
        if self.entity is not None:
            slope.append(np.column_stack([self._by_entity(row) for row in residual]).ravel())
        return Quadratic(theta, self.loss(eta), np.concatenate(slope), self._hessian(mean))

    def _hessian(self, mean: np.ndarray) -> Hessian | PanelHessian:
        x, z, T, K = self._drifting, self._static, self.n_steps, self.n_outputs
        steps = np.empty((T, len(x), K, len(x), K))
        cross = np.empty((len(z), K, T, len(x), K))
        corner = np.empty((len(z), K, len(z), K))
        curvatures = {}
        for k, m in combinations_with_replacement(range(K), 2):
            weight = self.share[self._rows] * self.family.curvature(mean, k, m)
            steps[:, :, k, :, m] = steps[:, :, m, :, k] = self._step_products(x, x, weight)
            by_step = self._step_products(z, x, weight)
            cross[:, k, ..., m] = cross[:, m, ..., k] = suffix_sums(by_step).swapaxes(0, 1)
            rooted = z * np.sqrt(np.abs(weight))
            corner[:, k, :, m] = corner[:, m, :, k] = (1 if k == m else -1) * (rooted @ rooted.T)
            if self.entity is not None:
                curvatures[k, m] = curvatures[m, k] = weight
        d, b = len(x) * K, len(z) * K
        inner = Hessian(steps.reshape(T, d, d), cross.reshape(b, T * d), corner.reshape(b, b))
        if self.entity is None:
            return inner
        weights = np.array([[curvatures[k, m] for m in range(K)] for k in range(K)])
        panel = self._with_entities(inner, weights)
        return panel.dense() if self.n_entities * K <= _DENSE_EFFECTS else panel

    def _with_entities(self, inner: Hessian, weights: np.ndarray) -> PanelHessian:
        """`weights` is each row's (outputs, outputs) curvature, with the rows last."""
        K = self.n_outputs
        design, members = self._sparse_rows
        pairs = [[members.multiply(weight).tocsr() @ design for weight in row] for row in weights]
        # From blocks of outputs to the parameters' order, in which the output varies fastest.
        rows, columns = (np.arange(K * n).reshape(K, n).T.ravel() for n in pairs[0][0].shape)
        cross = pairs[0][0] if K == 1 else sparse.block_array(pairs, format="csr")[rows][:, columns]
        blocks = (members @ weights.reshape(K * K, -1).T).reshape(-1, K, K)
        return PanelHessian(inner, cross, blocks)

    @cached_property
    def _sparse_rows(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The rows against each step's weights and the static ones; the entities against rows."""
        assert self.entity is not None
        n_rows, d, b = self.starts[-1], len(self._drifting), len(self._static)
        step = np.repeat(np.arange(self.n_steps), np.diff(self.starts))
        static = np.broadcast_to(self.n_steps * d + np.arange(b), (n_rows, b))
        columns = np.hstack([step[:, None] * d + np.arange(d), static]).ravel()
        values = np.vstack([self._drifting[:, self._rows], self._static]).T.ravel()
        design = sparse.csr_array(
            (values, columns, np.arange(n_rows + 1) * (d + b)), (n_rows, self.n_steps * d + b)
        )
        members = (np.ones(n_rows), (self.entity[self._rows], np.arange(n_rows)))
        return design, sparse.csr_array(members, (self.n_entities, n_rows))

    def _by_entity(self, values: np.ndarray) -> np.ndarray:
        return self._sparse_rows[1] @ values

    def _step_products(self, x: np.ndarray, z: np.ndarray, weight: np.ndarray) -> np.ndarray:
        products = np.zeros((self.n_steps, len(x), len(z)))
        sweeps.step_products(x, z, weight, self.starts, x is z, products)
        return products
