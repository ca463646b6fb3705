"""The loss's Hessian, and linear systems in it, in time linear in the number of steps.

A parameter vector holds the (steps, d) increments, then the static weights, then the entities'
effects. Whatever is not an increment is the border, and is solved through its Schur complement.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bayes_wtk.penalized import sweeps

# Curvature that holds a parameter where it is.
PINNED = 1e100
# Added to every system, relative to its diagonal, so that collinear columns can be solved.
_DAMPING = 1e-13


class Curvature(NamedTuple):
    """A penalty's Hessian: diag(diagonal), less the outer product of `spike` within each group.

    The groups of increments are the steps or, with `across_steps`, the (d,) labels given there.
    Each parameter of the border is a group by itself.
    """

    diagonal: np.ndarray
    spike: np.ndarray | None = None
    across_steps: np.ndarray | None = None


def suffix_sums(values: np.ndarray) -> np.ndarray:
    """Return the sums from each step to the last: a gradient in β becomes one in δ."""
    return values[::-1].cumsum(axis=0)[::-1]


@dataclass(frozen=True)
class Hessian:
    steps: np.ndarray  # (steps, d, d) of each step's weights
    cross: np.ndarray  # (border, steps * d) of the border with the increments
    corner: np.ndarray  # (border, border)

    @cached_property
    def size(self) -> np.ndarray:
        """A positive bound on the diagonal, which is each parameter's scale of curvature."""
        totals = np.einsum("tjj->j", self.steps)
        size = np.concatenate([np.tile(totals, len(self.steps)), self.corner.diagonal()])
        return np.where(size > 1e-200, size, 1.0)

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        n_steps, d, _ = self.steps.shape
        path, border = vector[: n_steps * d], vector[n_steps * d :]
        product = np.empty((n_steps, d))
        sweeps.multiply(self.steps, path.reshape(n_steps, d), np.zeros(d), product)
        if not len(border):
            return product.ravel()
        on_border = self.cross @ path + self.corner @ border
        return np.concatenate([product.ravel() + border @ self.cross, on_border])

    def factor(self, curvature: Curvature) -> Factor:
        return Factor(self, curvature)


class Factor:
    """The Cholesky factors of a Hessian plus a curvature."""

    def __init__(self, hessian: Hessian, curvature: Curvature) -> None:
        n_steps, d, _ = hessian.steps.shape
        self.shape, self.n_path = (n_steps, d), n_steps * d
        floor = _DAMPING * hessian.size
        diagonal = (1 + _DAMPING) * curvature.diagonal + floor
        on_path, on_border = diagonal[: self.n_path], diagonal[self.n_path :]
        cross, corner = hessian.cross.copy(), hessian.corner.copy()
        spike: np.ndarray = np.zeros(self.shape)
        if curvature.spike is not None:
            on_border -= curvature.spike[self.n_path :] ** 2
            spike = curvature.spike[: self.n_path].reshape(self.shape)
        if (labels := curvature.across_steps) is not None:
            # H - ssᵀ is the Schur complement of [[H, s], [sᵀ, 1]], so each spike joins the border.
            spikes = spike * (labels == np.unique(labels)[:, None, None])
            cross = np.vstack([cross, spikes.reshape(len(spikes), self.n_path)])
            corner = np.pad(corner, (0, len(spikes)))
            on_border = np.append(on_border, np.full(len(spikes), 1 + _DAMPING))
            spike = np.zeros(self.shape)

        self.L, self.Bt = np.empty((2, n_steps, d, d))
        on_path = on_path.reshape(self.shape)
        sweeps.factorize(hessian.steps, on_path, spike, floor, np.zeros((d, d)), self.L, self.Bt)
        self.cross, self.corner = cross, corner
        if len(corner):
            self._sweep(sweeps.sweep_backward, cross)
            corner.flat[:: len(corner) + 1] += on_border
            self.corner = _cholesky(corner - cross @ cross.T, corner.diagonal())

    def solve(self, side: np.ndarray) -> np.ndarray:
        solution = np.zeros(self.n_path + len(self.corner))
        solution[: len(side)] = side
        path, border = solution[: self.n_path], solution[self.n_path :]
        self._sweep(sweeps.sweep_backward, path[None])
        if len(border):
            border[:] = lapack.dpotrs(self.corner, border - self.cross @ path, lower=True)[0]
            path -= border @ self.cross
        self._sweep(sweeps.sweep_forward, path[None])
        return solution[: len(side)]

    def log_determinant(self) -> float:
        pivots = np.log(self.corner.diagonal()).sum() - np.log(np.einsum("tjj->tj", self.L)).sum()
        return 2 * float(pivots)

    def increment_variances(self) -> np.ndarray:
        """Return the increments' part of the inverse's diagonal."""
        variances = np.empty(self.shape)
        d = self.shape[1]
        sweeps.increment_variances(self.L, self.Bt, np.zeros((4, d, d)), variances)
        if not self.cross.size:
            return variances.ravel()
        loadings = np.ascontiguousarray(lapack.dtrtrs(self.corner, self.cross, lower=True)[0])
        self._sweep(sweeps.sweep_forward, loadings)
        return variances.ravel() + np.einsum("bi,bi->i", loadings, loadings)

    def _sweep(self, sweep: Callable[..., None], sides: np.ndarray) -> None:
        state = np.zeros((len(sides), self.shape[1]))
        sweep(self.L, self.Bt, state, sides.reshape(len(sides), *self.shape))


def _cholesky(matrix: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Factor a Schur complement, which rounding may have left slightly indefinite."""
    for jitter in (0.0, 1e-11, 1e-8, 1e-5, 1e-2):
        factor, failed = lapack.dpotrf(matrix + np.diag(jitter * size), lower=True)
        if not failed:
            return factor
    raise ConvergenceError("The static weights are too close to collinear to be solved.")


class ConvergenceError(ValueError):
    """The solver stopped short of the optimum."""
