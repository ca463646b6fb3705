"""The generative PyMC model of a table, in the names and units of the estimators' `idata_`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_wtk.bayes.families import class_contrasts
from bayes_wtk.bayes.priors import floor_and_median
from bayes_wtk.bayes.table_model import TableModel


def generative_model(table: TableModel) -> pm.Model:
    """Return the model whose free variables are the posterior's, with the outcome "y"."""
    design, rows = table.design, table.training.rows
    order = np.argsort(table.training.index)
    coords = {**table.coords, "row": table.training.index[order]}
    with pm.Model(coords=coords, model=None) as model:
        step_scale = _scale("step_scale", table.prior.by_feature("step_scale"), dims="feature")
        scales = {name: _scale(name, getattr(table.prior, name)) for name in table.other_scales}
        weights = _weights(table, step_scale)
        x = pm.Data("x", rows.x[order] * design.scale + design.center, dims=("row", "feature"))
        eta = (weights[..., table.training.step[order], :] * x).sum(axis=-1)
        if rows.entity is not None:
            eta += _entity_effects(table, scales["entity_scale"])[..., rows.entity[order]]
        if rows.exposure is not None:
            eta += np.log(rows.exposure[order])
        trials = None if rows.trials is None else rows.trials[order]
        shapes = [scales[name] for name in table.family.shapes]
        distribution, arguments = table.family.observe(eta.T, trials, *shapes)
        getattr(pm, distribution)(
            "y", **arguments, observed=table.observed()["y"].values, dims="row"
        )
    return model


def _scale(name: str, prior: Any, **dims: Any) -> Any:
    """Make floor + HalfCauchy(median) a variable, in which fixed entries add no density."""
    floor, median = np.array(np.vectorize(floor_and_median, otypes="dd")(name, np.array(prior)))

    def simulate(size: Any) -> Any:
        return floor + median * pm.HalfCauchy.dist(np.ones_like(median), size=size)

    def log_density(value: Any) -> Any:
        free = pm.logp(pm.HalfCauchy.dist(np.where(median > 0, median, 1.0)), value - floor)
        return pt.switch(median > 0, free, 0.0)

    return pm.CustomDist(name, dist=simulate, logp=log_density, shape=median.shape, **dims)


def _weights(table: TableModel, step_scale: Any) -> Any:
    """Make the random walks a variable; their first entry is the level at `design.center`."""
    design = table.design
    mean, first = (table.prior.by_feature(f"initial_{n}") for n in ("mean", "scale"))
    root_gaps = np.sqrt(design.grid.gaps)[:, None]
    to_level = np.eye(len(mean))
    to_level[1:, 0] = design.center[1:]
    contrasts = _contrasts(table)
    lead = () if contrasts is None else contrasts.shape[1:]

    def move_scales(step_scale: Any) -> Any:
        return pt.concatenate([first[None], root_gaps * step_scale])

    def simulate(step_scale: Any, size: Any) -> Any:
        moves = pm.Normal.dist(shape=(*lead, len(design.grid), len(mean))) * move_scales(step_scale)
        walks = (mean + moves.cumsum(axis=-2)) @ np.linalg.inv(to_level)
        return walks if contrasts is None else pt.tensordot(contrasts, walks, 1)

    def log_density(value: Any, step_scale: Any) -> Any:
        walks = value if contrasts is None else pt.tensordot(2 * contrasts.T, value, 1)
        walks = walks @ to_level - mean
        moves = pt.concatenate([walks[..., :1, :], pt.diff(walks, axis=-2)], axis=-2)
        scales = move_scales(step_scale)
        terms = pm.logp(pm.Normal.dist(0, pt.switch(scales > 0, scales, 1.0)), moves)
        return pt.switch(scales > 0, terms, 0.0).sum()

    dims = (*table.class_dims, "time", "feature")
    signature = f"(feature)->({','.join(dims)})"
    return pm.CustomDist(
        "weights", step_scale, dist=simulate, logp=log_density, signature=signature, dims=dims
    )


def _entity_effects(table: TableModel, scale: Any) -> Any:
    between, contrasts = table.between_entities(), _contrasts(table)
    n_directions, n_entities = between.shape
    lead = () if contrasts is None else contrasts.shape[1:]

    def simulate(scale: Any, size: Any) -> Any:
        z = pm.Normal.dist(shape=(*lead, n_directions + n_entities))
        effects = (z[..., :n_directions, None] * between).sum(-2) + scale * z[..., n_directions:]
        return effects if contrasts is None else contrasts @ effects

    def log_density(value: Any, scale: Any) -> Any:
        covariance = between.T @ between + scale**2 * np.eye(n_entities)
        effects = value if contrasts is None else 2 * contrasts.T @ value
        return pm.logp(pm.MvNormal.dist(np.zeros(n_entities), covariance), effects).sum()

    dims = (*table.class_dims, "entity")
    signature = f"()->({','.join(dims)})"
    return pm.CustomDist(
        "entity_effects", scale, dist=simulate, logp=log_density, signature=signature, dims=dims
    )


def _contrasts(table: TableModel) -> np.ndarray | None:
    return None if table.classes is None else class_contrasts(len(table.classes))
