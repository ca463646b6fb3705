"""Logistic regression with drifting weights.

    y ~ Binomial(trials, 1 / (1 + exp(-xᵀβ_step)))

`x` is (row, feature) with a column of ones, `step` counts from 0, and β is the walk of walk.py.
"""

import pymc as pm

from models.walk import centred


def build(x, step, y, prior, *, trials=None, walk=centred) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        eta = (x * weights[step]).sum(axis=1)
        if trials is None:
            pm.Bernoulli("y", logit_p=eta, observed=y)
        else:
            pm.Binomial("y", trials, logit_p=eta, observed=y)
    return model
