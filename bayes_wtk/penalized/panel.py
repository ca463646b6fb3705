"""Linear systems with more entities than a dense border can hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from bayes_wtk.penalized.hessian import Curvature, Factor, Hessian


@dataclass(frozen=True)
class PanelHessian:
    """[[inner, Cᵀ], [C, blocks]], where a product with C is a pass over the rows."""

    inner: Hessian
    blocks: np.ndarray  # (entities, outputs, outputs)
    to_effects: Callable[[np.ndarray], np.ndarray]  # multiplies by C
    from_effects: Callable[[np.ndarray], np.ndarray]  # multiplies by Cᵀ

    @cached_property
    def size(self) -> np.ndarray:
        return np.append(self.inner.size, np.einsum("ekk->ek", self.blocks) + 1e-200)

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        inner, effects = np.split(vector, [len(self.inner.size)])
        on_effects = self.to_effects(inner) + _by_blocks(self.blocks, effects)
        return np.concatenate([self.inner @ inner + self.from_effects(effects), on_effects])

    def factor(self, curvature: Curvature) -> PanelFactor:
        return PanelFactor(self, curvature)


class PanelFactor(Factor):
    """Solves for the entities by conjugate gradients on their Schur complement.

    The determinant and the variances are those given the entities' effects.
    """

    def __init__(self, hessian: PanelHessian, curvature: Curvature) -> None:
        n_inner, n_outputs = len(hessian.inner.size), hessian.blocks.shape[1]
        diagonal, spike, labels = curvature
        spike = None if spike is None else spike[:n_inner]
        super().__init__(hessian.inner, Curvature(diagonal[:n_inner], spike, labels))
        ridge = diagonal[n_inner:].reshape(-1, n_outputs, 1) * np.eye(n_outputs)
        self.panel, self.blocks = hessian, hessian.blocks + ridge
        self.inverses = 1 / self.blocks if n_outputs == 1 else np.linalg.inv(self.blocks)

    def solve(self, side: np.ndarray) -> np.ndarray:
        panel, solve_inner = self.panel, super().solve
        inner, own = np.split(side, [len(panel.inner.size)])

        def complement(effects: np.ndarray) -> np.ndarray:
            through_inner = panel.to_effects(solve_inner(panel.from_effects(effects)))
            return _by_blocks(self.blocks, effects) - through_inner

        shape = (len(own), len(own))
        # An inexact solve only slows the caller, which checks optimality on the true gradient.
        effects, _ = cg(
            LinearOperator(shape, complement, dtype=float),
            own - panel.to_effects(solve_inner(inner)),
            M=LinearOperator(shape, lambda v: _by_blocks(self.inverses, v), dtype=float),
            rtol=1e-5,
            maxiter=1000,
        )
        return np.concatenate([solve_inner(inner - panel.from_effects(effects)), effects])


def _by_blocks(blocks: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("ekl,el->ek", blocks, vector.reshape(len(blocks), -1)).ravel()
