"""Multinomial logistic regression with drifting weights.

    P(y = c) ∝ exp(xᵀβ_c,step / √2)

Each class has its own walk of walk.py. Only differences between classes matter, and the √2 gives
each difference the prior of one walk.
"""

import pymc as pm

from models.walk import centred


def build(x, step, y, prior, *, walk=centred) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1, shape=(y.max() + 1,)) / 2**0.5
        pm.Deterministic("class_weights", weights - weights.mean(axis=0))
        pm.Categorical("y", logit_p=(x * weights[:, step]).sum(axis=-1).T, observed=y)
    return model
