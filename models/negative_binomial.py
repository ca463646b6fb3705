"""Overdispersed counts with drifting weights.

    y has mean μ = exposure · exp(xᵀβ_step) and variance μ + μ² / dispersion

`x` is (row, feature) with a column of ones, `step` counts from 0, and β is the walk of walk.py.
"""

import pymc as pm

from models.walk import centred


def build(x, step, y, prior, *, exposure=1.0, dispersion_median=10.0, walk=centred) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        eta = (x * weights[step]).sum(axis=1)
        dispersion = pm.HalfCauchy("dispersion", dispersion_median)
        pm.NegativeBinomial("y", mu=exposure * pm.math.exp(eta), alpha=dispersion, observed=y)
    return model
