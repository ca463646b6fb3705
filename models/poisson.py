"""Counts with drifting weights.

    y ~ Poisson(exposure · exp(xᵀβ_step))

`x` is (row, feature) with a column of ones, `step` counts from 0, and β is the walk of walk.py.
"""

import pymc as pm

from models.walk import centred


def build(x, step, y, prior, *, exposure=1.0, walk=centred) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        eta = (x * weights[step]).sum(axis=1)
        pm.Poisson("y", exposure * pm.math.exp(eta), observed=y)
    return model
