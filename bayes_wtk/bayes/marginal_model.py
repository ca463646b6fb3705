"""The PyMC model that NUTS runs on: half-Cauchy scales, and a likelihood without the path.

All data and prior scales are inputs of its graph, so it is compiled once and serves every table.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from scipy.special import log_ndtr, ndtri

from bayes_wtk.bayes.ops import LogDensity

# The θ at which `lomax_quantile` is near its knee.
AT_KNEE = float(ndtri(1 - math.exp(-1)))


def lomax_quantile(
    theta: np.ndarray, knee: np.ndarray, exponent: np.ndarray, power: np.ndarray
) -> np.ndarray:
    """Return the scale at NUTS's coordinate θ: knee · (power · (Φ(-θ)^(-1/power) - 1))^exponent.

    θ is standard normal if scale^exponent has a Lomax distribution, which is flat at zero and has a
    power-law tail. A step scale's posterior often looks like that, whereas its logarithm has a long
    tail on one side and a cliff on the other, at which NUTS diverges. The exponent is 1 or -1.
    """
    return knee * (power * np.expm1(-log_ndtr(-theta) / power)) ** exponent


def _symbolic_lomax_quantile(theta: Any, knee: Any, exponent: Any, power: Any) -> tuple[Any, Any]:
    """Return `lomax_quantile` and the logarithm of the size of its derivative."""
    tail = pt.erfc(pt.abs(theta) / math.sqrt(2)) / 2
    hazard = -pt.switch(theta < 0, pt.log1p(-tail), pt.log(tail))
    log_ratio = pt.log(power * pt.expm1(hazard / power))
    log_slope = pt.log(knee / math.sqrt(math.tau)) + (1 + 1 / power) * hazard - theta**2 / 2
    return knee * pt.exp(exponent * log_ratio), log_slope + (exponent - 1) * log_ratio


@functools.cache
def compile_log_density(name: str, layout: tuple[tuple[str, int], ...]) -> Callable[..., Any]:
    """Return f(point, *transform, median, floor, free, nu, *data) -> (log density, gradient).

    `point` is θ for the free scales, then z. `transform` is the rest of `lomax_quantile`'s
    arguments. `layout` gives each data array's dtype and rank.
    """
    point, median, floor, *transform = pt.dvectors(6)
    free, nu = pt.lvector(), pt.dscalar()
    data = [pt.tensor(dtype=dtype, shape=(None,) * rank) for dtype, rank in layout]
    n_free = free.shape[0]
    with pm.Model(model=None, check_bounds=False) as model:
        excess, log_slope = _symbolic_lomax_quantile(pm.Flat("theta", shape=(n_free,)), *transform)
        pm.Potential("prior", pm.logp(pm.HalfStudentT.dist(nu, median), excess) + log_slope)
        z = pm.Flat("z", shape=(point.shape[0] - n_free,))
        pm.Potential("likelihood", LogDensity(name)(floor[free].inc(excess), z, *data)[0])
    log_density = model.logp()
    gradient = pt.concatenate(pytensor.grad(log_density, model.value_vars))
    parts = dict(zip(model.value_vars, (point[:n_free], point[n_free:]), strict=True))
    outputs = graph_replace([log_density, gradient], parts)
    with model:  # for its check_bounds
        function = pm.compile(
            [point, *transform, median, floor, free, nu, *data], outputs, mode="NUMBA"
        )
    # PyTensor's own wrapper holds the GIL, which would let only one chain run at a time.
    return numba.njit(function.vm.jit_fn.py_func, nogil=True, cache=True, no_cfunc_wrapper=True)
