"""A panel whose units each have their own slope, and share one drift.

    y ~ N(a_unit + (b_unit + β_t) x, noise_scale²)
    a ~ N(level, level_spread²)      b ~ N(0, slope_spread²), summing to 0      β: a random walk

The estimators pool intercepts only, so this needs `random_walk_weights`. Standardise x and y.
"""

import pandas as pd
import pymc as pm

from bayes_wtk import random_walk_weights


def build(time, unit, x, y) -> pm.Model:
    code, units = pd.factorize(unit)
    with pm.Model(coords={"unit": units}) as model:
        drift = random_walk_weights("slope", time, step_scale=pm.HalfNormal("step_scale", 0.2))
        level = pm.Normal("a", pm.Normal("level"), pm.HalfNormal("level_spread"), dims="unit")
        own_slope = pm.ZeroSumNormal("b", pm.HalfNormal("slope_spread"), dims="unit")
        mean = level[code] + (own_slope[code] + drift.by_row) * x
        pm.Normal("y", mean, pm.HalfNormal("noise_scale"), observed=y)
    return model
