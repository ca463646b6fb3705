"""The density that NUTS sees for a problem, and the way from its coordinates to weights."""

from __future__ import annotations

import time

import numpy as np

from bayes_wtk.bayes.densities import collapsed_weights, whitened_weights
from bayes_wtk.bayes.likelihoods import GAUSSIAN
from bayes_wtk.bayes.marginal_model import AT_KNEE, compile_log_density, lomax_quantile
from bayes_wtk.bayes.pilot import find_pilot
from bayes_wtk.bayes.problem import Problem
from bayes_wtk.statespace.whitening import whitening


def _is_cheaper_collapsed(problem: Problem) -> bool:
    """Integrating out s static weights costs s³ a gradient; sampling them, a pass over the rows."""
    n_static, n_rows = len(problem.walk.static_scale), problem.rows.x.shape[1]
    return problem.family.code == GAUSSIAN and n_static**3 <= max(64**3, 100 * n_rows)


class Target:
    """A point holds the free scales' θ, then z."""

    data: tuple[np.ndarray, ...]
    _inputs: tuple[np.ndarray, ...]

    def __init__(self, problem: Problem) -> None:
        self.problem, self.pilot = problem, find_pilot(problem)
        prior, walk, pilot = problem.prior, problem.walk, self.pilot
        self.n_free = len(prior.free)
        self.is_collapsed = _is_cheaper_collapsed(problem)
        if self.is_collapsed:
            name, self.n_z, self.data = "collapsed", int(self.n_free == 0), (*walk, *pilot.data)
        else:
            pooled = walk.static_scale == 0
            change = whitening(
                pilot.data.gram, pilot.data.cross, pilot.posterior, pooled, pilot.fade
            )
            name, self.n_z = "whitened", problem.n_weights
            self.data = (*walk, *change, *problem.rows, *problem.outcomes)
        self._compiled = compile_log_density(name, tuple((a.dtype.name, a.ndim) for a in self.data))
        self._transform = pilot.excess, pilot.exponent, pilot.tail
        self._inputs = (*self._transform, prior.median[prior.free], prior.floor, prior.free)
        self._inputs += (np.array(prior.nu), *self.data)

    def log_density(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self._compiled(point, *self._inputs)
        return float(value), gradient

    def start(self, seed: int) -> np.ndarray:
        rng = np.random.default_rng(seed)
        theta = AT_KNEE + rng.uniform(-0.5, 0.5, self.n_free)
        return np.concatenate([theta, rng.uniform(-1, 1, self.n_z)])

    def unpack(self, point: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the scales and weights at `point`; weights that are integrated out are drawn."""
        problem = self.problem
        excess = lomax_quantile(point[: self.n_free], *self._transform)
        scales = problem.prior.scales(excess)
        if self.is_collapsed:
            z = rng.standard_normal(problem.n_weights)
            return scales, collapsed_weights(scales, z, *self.data)
        return scales, whitened_weights(scales, point[self.n_free :], *self.data)

    def seconds_per_call(self) -> float:
        point, seconds = self.start(0), []
        for _ in range(4):
            start = time.perf_counter()
            self.log_density(point)
            seconds.append(time.perf_counter() - start)
        return min(seconds)
