"""A random-walk model of a table, and its translation to and from the sampler's scaled arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayes_wtk.bayes.densities import NOISE, SHAPE, TAU
from bayes_wtk.bayes.families import Family
from bayes_wtk.bayes.priors import Fixed, Prior, floor_and_median, resolve
from bayes_wtk.bayes.problem import Problem, ScalePrior, make_problem
from bayes_wtk.data.design import Design, TrainingRows
from bayes_wtk.data.series import deviation

if TYPE_CHECKING:
    from bayes_wtk.bayes.sampling import Sample

_SLOTS = {"entity_scale": TAU, "noise_scale": NOISE, "nu": SHAPE, "dispersion": SHAPE}
# In units of the target. Without it an exact fit would send the noise scale to zero.
_NOISE_FLOOR = 1e-7


@dataclass(frozen=True)
class TableModel:
    """
    Attributes
    ----------
    y : the target of `training`'s rows; for classes, their codes.
    classes : the labels, if there are more than two.
    unit : the target's spread under the identity link, and otherwise 1.
    """

    design: Design
    training: TrainingRows
    y: np.ndarray
    family: Family
    classes: np.ndarray | None
    unit: float
    prior: Prior

    @classmethod
    def build(
        cls,
        design: Design,
        training: TrainingRows,
        y: np.ndarray,
        family: Family,
        prior: Any,
        classes: np.ndarray | None = None,
    ) -> TableModel:
        level, unit = _describe_target(family, training, y)
        resolved = resolve(
            prior, design, link=family.link, shapes=family.shapes, level=level, unit=unit
        )
        if classes is not None and any(resolved.by_feature("initial_mean")):
            raise ValueError("prior: initial_mean would favour a class, so multiclass has none.")
        return cls(design, training, y, family, classes, unit, resolved)

    @property
    def drifts(self) -> np.ndarray:
        """(features,) whether the prior lets each weight move."""
        return np.array([scale != Fixed(0) for scale in self.prior.by_feature("step_scale")])

    @property
    def other_scales(self) -> list[str]:
        """The names of the model's scalar parameters."""
        return [name for name in _SLOTS if getattr(self.prior, name) is not None]

    @property
    def coords(self) -> dict[str, Any]:
        coords = {"time": self.design.grid.labels, "feature": list(self.design.features)}
        if self.classes is not None:
            coords["class"] = self.classes
        if self.design.entities is not None:
            coords["entity"] = self.design.entities.rename(None)
        return coords

    @property
    def class_dims(self) -> tuple[str, ...]:
        return () if self.classes is None else ("class",)

    def between_entities(self) -> np.ndarray:
        """Return B (directions, entities): entity effects are N(Bᵀθ, entity_scale²), θ ~ N(0, I).

        A direction is the entities' means of one feature (Mundlak, 1978). Pooling toward a single
        mean instead would let differences between entities leak into that feature's weight. A
        feature that is constant within entities has only those differences, and so gets none.
        """
        rows, design = self.training.rows, self.design
        if rows.entity is None:
            return np.empty((0, 0))
        means = np.array([np.bincount(rows.entity, x) for x in rows.x.T]) / np.bincount(rows.entity)
        within = np.array(
            [np.ptp(x - mean[rows.entity]) for x, mean in zip(rows.x.T, means, strict=True)]
        )
        scale = self.prior.by_feature("initial_scale") * design.scale
        between = scale[:, None] * (means - means.mean(axis=1, keepdims=True))
        return between[(within > 1e-6) & (np.ptp(means, axis=1) > 1e-6)]

    def observed(self) -> xr.Dataset:
        """Return the outcome "y" by row, in the order and positions of the user's table."""
        y = self.y if self.family.link == "identity" else self.y.astype(int)
        return xr.Dataset({"y": ("row", y)}, {"row": self.training.index}).sortby("row")

    def problem(self) -> Problem:
        rows, prior = self.training.rows, self.prior
        to_scaled = self.design.scale / self.unit
        order = np.argsort(~self.drifts, kind="stable")
        mean = prior.by_feature("initial_mean") * self.design.scale
        offset = sum(mean[j] * rows.x[:, j] for j in np.flatnonzero(mean)) + np.zeros(len(self.y))
        if rows.exposure is not None:
            offset += np.log(rows.exposure)
        between = [direction[rows.entity] / self.unit for direction in self.between_entities()]
        initial_scale = (prior.by_feature("initial_scale") * to_scaled)[order]
        is_identity = self.family.link == "identity"
        return make_problem(
            self.family,
            [rows.x[:, j] for j in order] + between,
            (self.y - offset) / self.unit if is_identity else self.y,
            step=self.training.step,
            gaps=self.design.grid.gaps,
            initial_scale=np.append(initial_scale, np.ones(len(between))),
            prior=self._scale_prior(),
            n_classes=0 if self.classes is None else len(self.classes),
            entity=rows.entity,
            trials=rows.trials,
            offset=None if is_identity else offset,
        )

    def posterior(self, problem: Problem, sample: Sample) -> xr.Dataset:
        """Return the draws in the user's units and labels."""
        design, drifts, contrasts = self.design, self.drifts, problem.outcomes.contrasts
        path, static = problem.split(sample.weights)
        n_chains, n_draws, n_steps = path.shape[:3]
        n_dense = np.sum(~drifts)
        # One matrix takes (output, scaled feature) to (class, feature in the user's units).
        to_user = design.to_user_units(self.unit * np.eye(len(drifts)))
        mean = design.to_user_units(self.prior.by_feature("initial_mean") * design.scale)
        weights = np.empty((n_chains, n_draws, len(contrasts), n_steps, len(drifts)))
        for chain, label in np.ndindex(n_chains, len(contrasts)):
            out = weights[chain, :, label]
            moving = np.einsum("dtck,c->dtk", path[chain], contrasts[label])
            np.matmul(moving, to_user[drifts], out=out)
            out += (contrasts[label] @ static[chain, ..., :n_dense] @ to_user[~drifts] + mean)[
                :, None
            ]

        scales = sample.scales * self._scale_units()
        step_scale = np.zeros((n_chains, n_draws, len(drifts)))
        step_scale[..., drifts] = scales[..., :TAU]
        lead = ("chain", "draw", *self.class_dims)
        one_class = np.s_[:, :, 0] if self.classes is None else np.s_[:]
        variables = {
            "weights": ((*lead, "time", "feature"), weights[one_class]),
            "step_scale": (("chain", "draw", "feature"), step_scale),
        }
        for name in self.other_scales:
            variables[name] = (("chain", "draw"), scales[..., _SLOTS[name]])
        if design.entities is not None:
            between = self.between_entities()
            theta, own = np.split(static[..., n_dense:], [len(between)], axis=-1)
            effects = contrasts @ (theta @ between + self.unit * own)
            variables["entity_effects"] = ((*lead, "entity"), effects[one_class])
        coords = {"chain": np.arange(n_chains), "draw": np.arange(n_draws), **self.coords}
        posterior = xr.Dataset(variables, coords)
        for name in {"time", "entity"} & set(coords):
            if not isinstance(posterior[name].dtype, np.dtype):
                # `az.summary` fails on pandas' own dtypes, such as periods and time zones.
                index = xr.indexes.PandasIndex(coords[name], name, np.dtype(object))
                posterior = posterior.assign_coords(xr.Coordinates.from_xindex(index))
        return posterior

    def _scale_units(self) -> np.ndarray:
        """Return the size, in the user's units, of 1 in each of the sampler's scales."""
        return np.append(self.unit / self.design.scale[self.drifts], [self.unit, self.unit, 1.0])

    def _scale_prior(self) -> ScalePrior:
        step_scales = self.prior.by_feature("step_scale")
        units = self._scale_units()
        table = np.zeros((len(units), 2))
        table[TAU:, 0] = units[TAU:]
        for slot, feature in enumerate(np.flatnonzero(self.drifts)):
            table[slot] = floor_and_median("step_scale", step_scales[feature])
        for name in self.other_scales:
            table[_SLOTS[name]] = floor_and_median(name, getattr(self.prior, name))
        floor, median = table.T / units
        floor[NOISE] = max(floor[NOISE], _NOISE_FLOOR)
        return ScalePrior(floor, median)


def _describe_target(family: Family, training: TrainingRows, y: np.ndarray) -> tuple[float, float]:
    """Return a typical η, and the unit in which it varies."""
    rows = training.rows
    if family.name == "categorical":
        return 0.0, 1.0
    if family.link == "logit":
        failures = (len(y) if rows.trials is None else rows.trials.sum()) - y.sum()
        return float(np.log((y.sum() + 0.5) / (failures + 0.5))), 1.0
    if family.link == "log":
        exposure = len(y) if rows.exposure is None else rows.exposure.sum()
        return float(np.log((y.sum() + 0.5) / exposure)), 1.0
    if np.ptp(y) == 0:
        raise ValueError(
            f"The target is {y[0]:g} in every row ({len(y)} sample(s)), so there is nothing to fit."
        )
    if family.name == "student_t":  # outliers must not set the scale of the priors
        low, middle, high = np.quantile(y, [0.16, 0.5, 0.84])
        if high > low:
            return float(middle), float(high - low) / 2
    return float(y.mean()), float(deviation(y))
