"""The random-walk prior of the textbook models, in its two usual forms.

    step_scale ~ HalfCauchy(step_median)
    β_0 ~ N(initial_mean, initial_scale²)      β_t ~ N(β_{t-1}, step_scale²)

Steps are evenly spaced: a gap in time is a step without rows. Both functions return the
(step, feature) weights.
"""

from typing import NamedTuple

import numpy as np
import pymc as pm


class WalkPrior(NamedTuple):
    """Each field has one entry for each feature."""

    initial_mean: np.ndarray
    initial_scale: np.ndarray
    step_median: np.ndarray


def centred(prior: WalkPrior, n_steps: int, shape: tuple[int, ...] = ()):
    """Sample the weights themselves. `shape` asks for several sets that share their step scales."""
    step_scale = pm.HalfCauchy("step_scale", prior.step_median)
    first = pm.Normal.dist(prior.initial_mean, prior.initial_scale)
    shape = (*shape, len(prior.step_median), n_steps)  # time is PyMC's last axis
    walks = pm.GaussianRandomWalk("walks", sigma=step_scale, init_dist=first, shape=shape)
    return pm.Deterministic("weights", walks.mT)


def non_centred(prior: WalkPrior, n_steps: int, shape: tuple[int, ...] = ()):
    """Sample standardised moves, which mixes better when a step has little data."""
    step_scale = pm.HalfCauchy("step_scale", prior.step_median)
    moves = pm.Normal("moves", shape=(*shape, n_steps, len(prior.step_median)))
    scales = pm.math.where(np.arange(n_steps)[:, None] == 0, prior.initial_scale, step_scale)
    return pm.Deterministic("weights", prior.initial_mean + (scales * moves).cumsum(axis=-2))
