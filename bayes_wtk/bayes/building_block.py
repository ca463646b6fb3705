"""The random-walk prior, for use in your own PyMC model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_wtk.data.timegrid import TimeGrid


class RandomWalkWeights(NamedTuple):
    weights: Any  # the (time, *dims) variable
    by_row: Any  # (row, *dims): the weights at each row's time
    step: np.ndarray  # (row,) each row's position on the time axis


def random_walk_weights(
    name: str,
    time: Any,
    *,
    step_scale: Any,
    initial_mean: Any = 0.0,
    initial_scale: Any = 1.0,
    dims: str | Sequence[str] = (),
    time_dim: str = "time",
    centered: bool = False,
) -> RandomWalkWeights:
    """Add weights that follow Gaussian random walks to the current model.

        β_first ~ N(initial_mean, initial_scale²)
        β_t ~ N(β_{t-1}, step_scale² · gap_t)

    Parameters
    ----------
    time : each row's time: numbers, dates or periods, in any order, with repeats and gaps. The
        distinct times become the coordinate `time_dim`, and gaps count in units of the median gap.
    step_scale, initial_mean, initial_scale : numbers or variables that broadcast over `dims`.
    dims : the model's dimensions with one walk for each entry, such as "feature".
    centered : sample the weights themselves rather than their standardised moves. That mixes better
        when each step has much data, and needs a positive `step_scale`.
    """
    model = pm.modelcontext(None)
    grid, step = TimeGrid.fit(time)
    model.add_coord(time_dim, grid.labels)
    dims = (dims,) if isinstance(dims, str) else tuple(dims)
    ones = pt.ones([1, *(model.dim_lengths[dim] for dim in dims)])
    root_gaps = np.sqrt(grid.gaps).reshape(-1, *[1] * len(dims))
    scales = pt.concatenate([initial_scale * ones, root_gaps * step_scale * ones])

    def walk(scales: Any, start: Any, moves: Any) -> Any:
        return start + (scales * moves).cumsum(axis=0)

    def log_density(value: Any, scales: Any, start: Any) -> Any:
        return pm.logp(pm.Normal.dist(0, scales), pt.diff(pt.concatenate([start, value]), axis=0))

    start, all_dims = initial_mean * ones, (time_dim, *dims)
    if centered:
        weights = pm.CustomDist(
            name,
            scales,
            start,
            dist=lambda scales, start, size: walk(scales, start, pm.Normal.dist(size=size)),
            logp=log_density,
            support_point=lambda variable, size, scales, start: pt.broadcast_to(start, size),
            dims=all_dims,
        )
    else:
        moves = pm.Normal(f"{name}_moves", dims=all_dims)
        weights = pm.Deterministic(name, walk(scales, start, moves), dims=all_dims)
    return RandomWalkWeights(weights, weights[step], step)
