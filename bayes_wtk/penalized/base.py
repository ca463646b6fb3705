"""What the penalized table estimators share: from settings to a solved problem, and back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import clone

from bayes_wtk.data.columns import Column, as_frame, find_name, finite_numbers
from bayes_wtk.data.contract import check_arguments, fresh_fit
from bayes_wtk.data.design import Rows
from bayes_wtk.data.estimator import TableEstimator, as_target, estimator_parameters
from bayes_wtk.data.parameters import check_choice
from bayes_wtk.data.splits import RollingOrigin
from bayes_wtk.data.work import check_memory, progress
from bayes_wtk.kernels.threads import single_blas_thread
from bayes_wtk.penalized.changes import change_points
from bayes_wtk.penalized.families import Family
from bayes_wtk.penalized.penalties import PENALTIES, Recipe
from bayes_wtk.penalized.problem import Problem, Weights
from bayes_wtk.penalized.relevance import Noise, learn_relevance
from bayes_wtk.penalized.solver import minimize
from bayes_wtk.penalized.validation import (
    Candidates,
    checked_grid,
    forecast_losses,
    propose,
    rolling_folds,
    solve_path,
    validation_curve,
)

_IDLE_ALPHA = 1e-6
# On a standardized weight. It makes collinear weights unique, and keeps separated ones finite.
_FAINT_RIDGE = 1e-10


class Outcome(NamedTuple):
    """The target as the solver sees it. The user's is `center + scale * y`."""

    family: Family
    y: np.ndarray  # (outputs, rows)
    weight: np.ndarray  # (rows,)
    noise: Noise
    center: float = 0.0
    scale: float = 1.0

    def restore(self, weights: Weights) -> Weights:
        """Return the weights on the user's target."""
        path = self.scale * weights.path
        path[:, 0] += self.center
        if len(self.y) > 1:
            # A constant added to every class's intercept changes nothing.
            path[:, 0] -= path[0, 0].mean()
        return Weights(path, self.scale * weights.effects)


@estimator_parameters
class PenalizedEstimator(TableEstimator, ABC):
    """Base of `PenalizedRegressor` and `PenalizedClassifier`, which minimise

        mean loss + alpha·l1_ratio·P(u) + ½·alpha·(1 - l1_ratio)·‖u‖²

    over weights β_t = δ_1 + ... + δ_t, where u_tj = penalty_factor_j · δ_tj / √(gap before t).

    Parameters
    ----------
    alpha : a number, several to validate, or None to propose and validate them.
    l1_ratio : a number from 0 to 1, or several to validate. None is 0.5 beside a given alpha, and
        otherwise validates 1 and 0.1.
    penalty : P. "elasticnet" is Σ|u|; "group_feature" sums the norm of each feature's increments,
        so that whole weights stay constant; "group_step" sums each step's, so that weights change
        together; "mcp" is the minimax concave penalty, which does not shrink large changes.
    gamma : MCP is flat beyond |u| = gamma·alpha·l1_ratio.
    penalty_factor : one number, or a mapping from features or columns (1 for the rest); inf holds
        a weight constant. "auto" is 1 beside a given alpha. With alpha=None it is 1 / (the
        weight's estimated step size), and inf where the data show no drift.
    standardize : whether the penalty acts on standardized features (and Gaussian target).
    penalize_initial : whether to penalize the first and the static weights, but for the intercept.
    cv : a `RollingOrigin`, or its number of origins; None suits both to the table.

    Attributes
    ----------
    weights_, increments_ : (time, feature), in the user's units. The first increment is the first
        weight. With more than two classes, "class" comes first.
    entity_effects_ : (entity,), or None.
    change_points_ : a table of the changes, in order of time.
    sparsity_ : the share of the possible increments that are exactly zero.
    alpha_, l1_ratio_, penalty_factor_ : the settings used. Passing them back repeats the fit.
    validation_curve_ : a Dataset over (l1_ratio, candidate), or None if there was no choice.
    objective_ : the minimum, in the units that the penalty acts on.
    """

    alpha: float | Sequence[float] | None = None
    l1_ratio: float | Sequence[float] | None = None
    penalty: str = "elasticnet"
    gamma: float = 3.0
    penalty_factor: str | float | Mapping[str, float] = "auto"
    standardize: bool = True
    penalize_initial: bool = False
    cv: RollingOrigin | int | None = None

    @fresh_fit
    @single_blas_thread
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the weights. `sample_weight` weights each row's loss, and the standardization."""
        alphas, l1_ratios = checked_grid(self.alpha, self.l1_ratio)
        problem, outcome = self._set_up(X, y, sample_weight)
        factor, temperature = self._given_factor(), None
        if alphas is None and problem.n_steps > 1:
            relevance = learn_relevance(problem, self._recipe(1.0), outcome.noise)
            temperature = relevance.temperature
            if isinstance(self.penalty_factor, str):
                factor = relevance.inverse_step
        problem = replace(problem, drifts=problem.drifts & np.isfinite(factor))
        recipe = self._recipe(factor)
        scale = recipe.lay_out(problem)

        if alphas is not None:
            candidates = Candidates(l1_ratios, np.tile(alphas, (len(l1_ratios), 1)))
        elif temperature is not None and len(scale.unit.kinked):
            candidates = propose(problem, scale, l1_ratios, temperature)
        else:  # Nothing moves, so there is nothing to choose.
            candidates = Candidates(l1_ratios[:1], np.full((1, 1), _IDLE_ALPHA))
        self._choose(problem, recipe, candidates)
        penalty = scale.at(self.alpha_, self.l1_ratio_)
        theta = minimize(problem, penalty, problem.start())
        self.objective_ = problem.loss(problem.predictor(theta)) + penalty.value(theta)

        self.penalty_factor_ = pd.Series(factor, self.design_.features, name="penalty_factor")
        self._weights = outcome.restore(problem.weights(theta))
        self.weights_ = self._label(self._weights)
        self.increments_ = self.weights_.copy(
            data=np.diff(self.weights_.to_numpy(), axis=-2, prepend=0.0)
        ).rename("increments")
        self.entity_effects_ = self._label_effects(self._weights.effects)
        moves = np.diff(self._weights.path[:, self.design_.drifts], axis=0)
        self.sparsity_ = float(np.mean(moves == 0)) if moves.size else 1.0
        return self

    @single_blas_thread
    def path(
        self, X: Any, y: Any, alphas: Sequence[float], sample_weight: Any = None
    ) -> xr.DataArray:
        """Return the (alpha, time, feature) weights, from the largest alpha down.

        Each fit starts from the one before. The estimator gives the other settings, as beside a
        given alpha, and is left as it was.
        """
        check_arguments(self, X, y, sample_weight)
        grid, l1_ratios = checked_grid(alphas, self.l1_ratio)
        if grid is None or len(l1_ratios) > 1:
            raise ValueError("A path needs alphas, and one l1_ratio.")
        model = clone(self)
        problem, outcome = model._set_up(X, y, sample_weight)
        scale = model._recipe(model._given_factor()).lay_out(problem)
        solutions = solve_path(problem, scale, grid, l1_ratios[0], rough=False)
        weights = [
            model._label(outcome.restore(problem.weights(theta)))
            for theta in progress(solutions, "Path", len(grid))
        ]
        return xr.concat(weights, pd.Index(grid, name="alpha"))

    @property
    def change_points_(self) -> pd.DataFrame:
        return change_points(self.design_, self._weights.path, self._leading().get("class"))

    @abstractmethod
    def _outcome(self, target: pd.Series, rows: Rows, weight: np.ndarray) -> Outcome:
        """Check and encode the target. `weight` is the rows' sample weights."""

    def _leading(self) -> dict[str, np.ndarray]:
        """Return the coordinates of the outputs, if there are several."""
        return {}

    def _trials(self) -> Column | None:
        return None

    def _set_up(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Outcome]:
        check_choice("penalty", self.penalty, PENALTIES)
        weight = counted = None
        if sample_weight is not None:
            X, y, weight = _weighted_rows(X, y, sample_weight)
            counted = weight
        if (trials := self._trials()) is not None:
            frame = as_frame(X)
            column = frame[find_name(trials, frame.columns, "trials")]
            counted = np.abs(finite_numbers(column.fillna(0), f"Column {column.name!r}"))
            counted = counted if weight is None else counted * weight
        training, target = self._fit_design(
            X, y, trials=trials, standardize=self.standardize, sample_weight=counted
        )
        rows, design = training.rows, self.design_
        weight = np.ones(len(target)) if weight is None else weight[training.index]
        outcome = self._outcome(target, rows, weight)
        problem = Problem(
            family=outcome.family,
            x=np.ascontiguousarray(rows.x.T),
            y=outcome.y,
            share=outcome.weight / outcome.weight.sum(),
            offset=np.zeros(len(target)) if rows.exposure is None else np.log(rows.exposure),
            starts=training.starts,
            drifts=design.drifts,
            entity=np.empty(0, int) if rows.entity is None else rows.entity,
            n_entities=0 if design.entities is None else len(design.entities),
        )
        _refuse_oversized(problem)
        self._entity_ridge = outcome.family.entity_precision / outcome.noise.n_observations
        return problem, outcome

    def _given_factor(self) -> np.ndarray:
        given, factor = self.penalty_factor, np.ones(len(self.design_.features))
        if isinstance(given, str) and given == "auto":
            return factor
        by_name = given.items() if isinstance(given, Mapping | pd.Series) else [(None, given)]
        for name, value in by_name:
            if not (isinstance(value, Real) and float(value) > 0):
                raise ValueError(
                    'penalty_factor must be "auto", a positive number or a mapping from features '
                    f"to such numbers, not {given!r}."
                )
            factor[... if name is None else self.design_.select(name, "penalty_factor")] = value
        return factor

    def _recipe(self, factor: np.ndarray | float) -> Recipe:
        design = self.design_
        cost = np.zeros((len(design.grid), len(design.features)))
        cost[1:] = factor / np.sqrt(design.grid.gaps)[:, None]
        # A constant column says nothing that the intercept does not, so its weight is left at 0.
        ridge = np.where(design.spread > 0, _FAINT_RIDGE * (design.spread / design.scale) ** 2, 1.0)
        ridge[0] = 0.0
        if self.penalize_initial:
            cost[0, 1:] = np.broadcast_to(np.where(np.isinf(factor), 1.0, factor), len(ridge))[1:]
            ridge[:] = 0.0
        elif self.standardize and checked_grid(self.alpha, self.l1_ratio)[1].any():
            # Once centred, a feature that has not yet varied could pose as the intercept.
            cost[1:][np.arange(1, len(cost))[:, None] <= design.first_varied] = np.inf
        return Recipe(self.penalty, cost, ridge, self._entity_ridge, self.gamma)

    def _choose(self, problem: Problem, recipe: Recipe, candidates: Candidates) -> None:
        """Set `alpha_`, `l1_ratio_` and `validation_curve_`."""
        self.validation_curve_, row, column = None, 0, 0
        if candidates.alphas.size > 1:
            folds = rolling_folds(problem, self.cv)
            losses = forecast_losses(problem, recipe, candidates, folds)
            origins = self.design_.grid.labels[[fold.origin for fold in folds]].rename("origin")
            self.validation_curve_ = validation_curve(candidates, losses, origins)
            row, column = np.argwhere(self.validation_curve_["chosen"].to_numpy())[0]
        self.alpha_ = float(candidates.alphas[row, column])
        self.l1_ratio_ = float(candidates.l1_ratios[row])

    def _label(self, weights: Weights) -> xr.DataArray:
        path, leading = self.design_.to_user_units(weights.path.transpose(2, 0, 1)), self._leading()
        return self.design_.label(path if leading else path[0], **leading)

    def _label_effects(self, effects: np.ndarray) -> xr.DataArray | None:
        if self.design_.entities is None:
            return None
        coords = {**self._leading(), "entity": self.design_.entities.rename("entity")}
        values = effects.T if len(coords) > 1 else effects[:, 0]
        return xr.DataArray(values, coords=coords, dims=list(coords), name="entity_effects")

    def _predictor(self, rows: Rows) -> np.ndarray:
        """Return the (outputs, rows) linear predictor, without exposure."""
        path, effects = self._weights
        positions = self.design_.grid.positions
        eta = np.zeros((path.shape[2], len(rows.x)))
        index = np.interp(rows.position, positions, np.arange(len(positions)))
        before, after = np.floor(index).astype(int), np.ceil(index).astype(int)
        for feature, weight in zip(rows.x.T, path.transpose(1, 2, 0), strict=True):
            low = weight[:, before]
            eta += feature * (low + (index - before) * (weight[:, after] - low))
        if rows.entity is not None:
            eta += np.where(rows.entity >= 0, effects.T[:, rows.entity], 0.0)
        return eta


def _weighted_rows(X: Any, y: Any, sample_weight: Any) -> tuple[Any, pd.Series, np.ndarray]:
    """Check the weights, and leave out the rows that have none."""
    frame, given = as_frame(X), np.asarray(sample_weight)
    if given.shape != (len(frame),):
        raise ValueError(f"X has {len(frame)} rows but sample_weight has shape {given.shape}.")
    weight = finite_numbers(pd.Series(given, frame.index), "sample_weight")
    if (weight < 0).any() or not weight.any():
        raise ValueError("sample_weight must not be negative, nor all zero.")
    kept = frame[weight > 0]
    target = as_target(y, len(frame))[weight > 0]
    return kept if hasattr(X, "columns") else kept.to_numpy(), target, weight[weight > 0]


def _refuse_oversized(problem: Problem) -> None:
    n_weights, n_drifting = np.array([len(problem.x), problem.drifts.sum()]) * problem.n_outputs
    blocks = 4 * n_weights * (problem.n_steps * n_drifting + n_weights)
    check_memory(
        blocks + 2 * problem.n_outputs**2 * len(problem.share),
        f"{n_drifting:,} drifting weights over {problem.n_steps:,} steps",
        "Make some weights static, or use coarser times or fewer classes.",
    )
