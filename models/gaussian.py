"""Linear regression with drifting weights.

    y ~ N(xᵀβ_step, noise_scale²)

`x` is (row, feature) with a column of ones, `step` counts from 0, and β is the walk of walk.py.
"""

import pymc as pm

from models.walk import centred


def build(x, step, y, prior, *, noise_median, walk=centred) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        eta = (x * weights[step]).sum(axis=1)
        pm.Normal("y", eta, pm.HalfCauchy("noise_scale", noise_median), observed=y)
    return model
