"""A Gaussian posterior carried forward through new rows, without sampling again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import softmax

from bayes_wtk.bayes.prediction import Predictive
from bayes_wtk.bayes.prediction_methods import PredictionMethods
from bayes_wtk.bayes.table_model import TableModel
from bayes_wtk.data.columns import label_codes
from bayes_wtk.data.contract import check_same_order
from bayes_wtk.data.design import Design, Rows
from bayes_wtk.data.estimator import as_target, numeric_target
from bayes_wtk.statespace.filtering import compress, draw_states, run_filter

# Each draw carries a covariance matrix of all weights and entity effects.
MAX_STATES = 64
# A wide model filters fewer draws of the scales, and draws several states from each filter.
_COVARIANCE_NUMBERS, _FEWEST_FILTERS = 250_000, 500
# Few draws of the scales suffice, because each prediction draws its own weights and noise.
_EFFECTIVE_SHARE, _FEWEST_EFFECTIVE = 1 / 40, 25


def can_filter(family: str, n_states: int) -> bool:
    """Return whether a `Forecaster` can carry a model with so many weights and entity effects."""
    return family == "gaussian" and n_states <= MAX_STATES


@dataclass(frozen=True)
class Forecaster(PredictionMethods):
    """Forecasts from the fit's draws of the scales, each with its own Kalman filter.

    New rows reweight the draws by their likelihood, which gives the posterior that a refit with the
    first fit's scaling and priors would. It predicts times from its last row on.
    """

    table: TableModel
    design_: Design
    scales: xr.Dataset  # the posterior's, over "draw"
    mean: np.ndarray  # (draw, state): the weights on the scaled features, then the entity effects
    covariance: np.ndarray
    log_weight: np.ndarray
    position: float
    seed: int
    n_draws: int  # of each prediction

    @classmethod
    def start(cls, table: TableModel, posterior: xr.Dataset, seed: int) -> Forecaster | None:
        """Filter the training rows; return None if the model is not Gaussian, or is too wide."""
        design, prior, between = table.design, table.prior, table.between_entities()
        p, n_entities = len(design.features), between.shape[1]
        n_states = p + n_entities
        if not can_filter(table.family.name, n_states):
            return None
        scales = posterior[["step_scale", *table.other_scales]].stack(sample=("chain", "draw"))
        scales = (
            scales.drop_vars(["sample", "chain", "draw"])
            .rename(sample="draw")
            .transpose("draw", ...)
        )
        n_draws = scales.sizes["draw"]
        affordable = max(_COVARIANCE_NUMBERS // n_states**2, _FEWEST_FILTERS)
        scales = scales.thin(draw=max(n_draws // affordable, 1))
        mean = np.zeros((scales.sizes["draw"], n_states))
        covariance = np.zeros((*mean.shape, n_states))
        mean[:, :p] = prior.by_feature("initial_mean") * design.scale
        covariance[:, :p, :p] = np.diag(prior.by_feature("initial_scale") * design.scale) ** 2
        if n_entities:
            own = scales["entity_scale"].values[:, None, None] ** 2 * np.eye(n_entities)
            covariance[:, p:, p:] = between.T @ between + own
        empty = cls(
            table, design, scales, mean, covariance, np.zeros(len(mean)), 0.0, seed, n_draws
        )
        # The draws already account for the training rows.
        return replace(empty._filtered(table.training.rows, table.y), log_weight=empty.log_weight)

    def advance(self, X: Any, y: Any) -> Forecaster | None:
        """Return the forecaster that has also seen these later rows, or None if a refit is due.

        One is due when few draws still carry weight, or the rows bring something that the fit
        never saw: an entity, a category, or a second value in a constant column.
        """
        check_same_order(X, y)
        design, frame = self.design_, self.design_.as_table(X)
        values = numeric_target(as_target(y, len(frame)))
        for source in design.sources:
            known = source.categories
            if known is not None and (label_codes(frame[source.name], known) < 0).any():
                return None
        rows = design.encode(frame)
        if rows.position.min() <= self.position:
            raise ValueError("advance takes rows that are later than all rows so far.")
        if design.lags is not None:
            design = replace(design, lags=design.lags.extended(rows, values))
            rows = design.encode(frame)
        constant = design.spread == 0
        if (rows.entity is not None and (rows.entity < 0).any()) or not np.allclose(
            rows.x[:, constant], ((design.mean - design.center) / design.scale)[constant]
        ):
            return None
        order = np.argsort(rows.position, kind="stable")
        moved = replace(self._filtered(rows.take(order), values[order]), design_=design)
        effective, n_filters = 1 / np.sum(softmax(moved.log_weight) ** 2), len(self.mean)
        needed = max(n_filters * _EFFECTIVE_SHARE, min(_FEWEST_EFFECTIVE, n_filters / 4))
        return moved if effective >= needed else None

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's expected outcome."""
        return self._predictive(X).mean()

    def _filtered(self, rows: Rows, y: np.ndarray) -> Forecaster:
        design, p = self.design_, len(self.design_.features)
        entities = np.arange(self.mean.shape[1] - p)
        indicators = [] if rows.entity is None else [rows.entity[:, None] == entities]
        times, starts = np.unique(rows.position, return_index=True)
        table = compress(np.column_stack([rows.x, *indicators, y]), np.append(starts, len(y)))
        mean, covariance, step_scale = self.mean.copy(), self.covariance.copy(), 0 * self.mean
        step_scale[:, :p] = self.scales["step_scale"].values * design.scale
        noise, gaps = (
            self.scales["noise_scale"].values.copy(),
            np.diff(times, prepend=self.position),
        )
        gain = run_filter(mean, covariance, step_scale, noise, *table, gaps) - len(y) * np.log(
            noise
        )
        return replace(
            self,
            mean=mean,
            covariance=covariance,
            log_weight=self.log_weight + gain,
            position=times[-1],
        )

    def _predictive_of(self, rows: Rows) -> Predictive:
        if rows.position.min() < self.position:
            raise ValueError("A forecaster predicts from its last row on. Refit for earlier times.")
        positions, family = np.array([self.position]), self.table.family
        return Predictive(self.design_, family, self._posterior, positions, rows, self.seed)

    @cached_property
    def _posterior(self) -> xr.Dataset:
        """Equally weighted draws of the scales, and of the weights at the last time."""
        rng, p = np.random.default_rng([self.seed, 3]), len(self.design_.features)
        levels = (np.arange(self.n_draws) + 0.5) / self.n_draws
        chosen = np.searchsorted(np.cumsum(softmax(self.log_weight)), levels)
        z = rng.standard_normal((self.n_draws, self.mean.shape[1]))
        states = draw_states(self.mean, self.covariance, chosen, z)
        draws = {name: (own.dims, own.values[chosen]) for name, own in self.scales.items()}
        weights = self.design_.to_user_units(states[:, None, :p])
        draws["weights"] = ("draw", "time", "feature"), weights
        draws["entity_effects"] = ("draw", "entity"), states[:, p:]
        return xr.Dataset(
            {name: (("chain", *dims), values[None]) for name, (dims, values) in draws.items()}
        )
