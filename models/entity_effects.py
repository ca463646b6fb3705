"""A panel: drifting weights, static weights and an intercept for each entity.

    y ~ N(xᵀβ_step + x_staticᵀγ + a_entity, noise_scale²),    a ~ N(0, entity_scale²)

`x` is (row, feature) with a column of ones, `step` counts from 0, and β is the walk of walk.py.
"""

import pymc as pm

from models.walk import centred


def build(
    x, step, y, prior, *, x_static, static_scale, entity, entity_median, noise_median, walk=centred
) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        eta = (x * weights[step]).sum(axis=1)
        eta += x_static @ pm.Normal("static_weights", 0, static_scale)
        entity_scale = pm.HalfCauchy("entity_scale", entity_median)
        eta += pm.Normal("entity_effects", 0, entity_scale, shape=(entity.max() + 1,))[entity]
        pm.Normal("y", eta, pm.HalfCauchy("noise_scale", noise_median), observed=y)
    return model
