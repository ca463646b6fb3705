"""Robust regression with drifting weights.

    y ~ xᵀβ_step + noise_scale · t(nu)

`x` is (row, feature) with a column of ones, `step` counts from 0, and β is the walk of walk.py.
"""

import pymc as pm

from models.walk import centred


def build(x, step, y, prior, *, noise_median, nu_median=10.0, walk=centred) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        eta = (x * weights[step]).sum(axis=1)
        noise_scale = pm.HalfCauchy("noise_scale", noise_median)
        nu = pm.Deterministic("nu", 2 + pm.HalfCauchy("nu_above_2", nu_median - 2))
        pm.StudentT("y", nu=nu, mu=eta, sigma=noise_scale, observed=y)
    return model
