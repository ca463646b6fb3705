"""A drifting market beta, with stochastic volatility.

    asset_t ~ N(alpha + β_t · market_t, exp(h_t)²)      β, h: random walks

The estimators' noise scale is constant, so this needs `random_walk_weights`. Give returns in %.
"""

import pymc as pm

from bayes_wtk import random_walk_weights


def build(time, market, asset) -> pm.Model:
    with pm.Model() as model:
        beta = random_walk_weights(
            "beta", time, step_scale=pm.HalfNormal("beta_step_scale", 0.05), initial_mean=1.0
        )
        log_volatility = random_walk_weights(
            "log_volatility", time, step_scale=pm.HalfNormal("volatility_step_scale", 0.2)
        )
        mean = pm.Normal("alpha", 0, 0.5) + beta.by_row * market
        pm.Normal("asset", mean, pm.math.exp(log_volatility.by_row), observed=asset)
    return model
