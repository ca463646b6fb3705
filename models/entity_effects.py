"""A panel: drifting weights, static weights and an intercept for each entity.

    y ~ N(xᵀβ_step + x_staticᵀγ + a_entity, noise_scale²)
    a ~ N(entity_meansᵀθ, entity_scale²),    θ ~ N(0, between_scale²)

`entity_means` (entity, feature) holds each entity's mean features, centred. With θ to explain the
differences between entities, β and γ describe what happens within them (Mundlak, 1978).
"""

import pymc as pm

from models.walk import centred


def build(
    x,
    step,
    y,
    prior,
    *,
    x_static,
    static_scale,
    entity,
    entity_means,
    between_scale,
    entity_median,
    noise_median,
    walk=centred,
) -> pm.Model:
    with pm.Model() as model:
        weights = walk(prior, step.max() + 1)
        static_weights = pm.Normal("static_weights", 0, static_scale)
        expected = entity_means @ pm.Normal("between", 0, between_scale)
        effects = pm.Normal(
            "entity_effects", expected, pm.HalfCauchy("entity_scale", entity_median)
        )
        eta = (x * weights[step]).sum(axis=1) + x_static @ static_weights + effects[entity]
        pm.Normal("y", eta, pm.HalfCauchy("noise_scale", noise_median), observed=y)
    return model
