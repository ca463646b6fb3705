"""Paths over alpha, and choosing alpha and l1_ratio by forecasting from rolling origins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayes_wtk.data.parameters import is_whole
from bayes_wtk.data.splits import RollingOrigin
from bayes_wtk.data.work import progress
from bayes_wtk.penalized.families import Binomial, Multinomial
from bayes_wtk.penalized.hessian import PINNED
from bayes_wtk.penalized.penalties import Penalty, PenaltyScale, Recipe
from bayes_wtk.penalized.problem import Problem
from bayes_wtk.penalized.solver import minimize

_AUTOMATIC_L1_RATIOS = (1.0, 0.1)
_ALPHA_RATIO = 2.5
_MAX_ALPHAS = 25
_AUTOMATIC_ALPHAS = 8
# In the tie-break, the price of a degree of freedom, in units of deviance.
_PRICE_OF_FREEDOM = 2.5
# A candidate is out when it forecasts this many standard errors worse than the best.
_STANDARD_ERRORS = 3.0


class Fold(NamedTuple):
    origin: int  # the first step that training does not see
    test: slice  # of the problem's rows


class Candidates(NamedTuple):
    l1_ratios: np.ndarray  # (ratios,)
    alphas: np.ndarray  # (ratios, alphas), decreasing along each row
    criterion: np.ndarray | None = None  # (ratios, alphas) information criterion on all the rows


def checked_grid(alpha: Any, l1_ratio: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the alphas, largest first (None if they are to be proposed), and the l1_ratios."""
    if l1_ratio is None:
        l1_ratio = _AUTOMATIC_L1_RATIOS if alpha is None else 0.5
    l1_ratios = _numbers(l1_ratio, "l1_ratio", 1.0)
    return None if alpha is None else _numbers(alpha, "alpha", 1e30), l1_ratios


def _numbers(given: Any, name: str, most: float) -> np.ndarray:
    values = np.ravel(given)
    if (
        values.dtype.kind not in "fiu"
        or not values.size
        or not (values >= 0).all()
        or not (values <= most).all()
    ):
        raise ValueError(f"{name} must be one or more numbers from 0 to {most:g}, not {given!r}.")
    return np.unique(values.astype(float))[::-1]


def rolling_folds(problem: Problem, cv: RollingOrigin | int | None) -> list[Fold]:
    """Return the folds of `cv`. By default, steps with few rows are tested several at a time."""
    if not isinstance(cv, RollingOrigin):
        if not (cv is None or (is_whole(cv) and cv >= 1)):
            raise ValueError(f"cv must be a RollingOrigin or a number of origins, not {cv!r}.")
        rows_a_step = problem.starts[-1] / problem.n_steps
        horizon = int(np.clip(min(5 / rows_a_step, problem.n_steps / 20), 1, None))
        cv = RollingOrigin(n_splits=8 if cv is None else cv, horizon=horizon)
    starts = problem.starts
    origins = cv.origins(problem.n_steps)
    return [Fold(origin, slice(starts[origin], starts[origin + cv.horizon])) for origin in origins]


def solve_path(
    problem: Problem, scale: PenaltyScale, alphas: Iterable[float], l1_ratio: float, *, rough: bool
) -> Iterator[np.ndarray]:
    """Yield the solution at each alpha, each started from the one before."""
    theta = problem.start()
    for alpha in alphas:
        theta = minimize(problem, scale.at(alpha, l1_ratio), theta, rough=rough)
        yield theta


def propose(
    problem: Problem, scale: PenaltyScale, l1_ratios: np.ndarray, temperature: float
) -> Candidates:
    """Return, for each l1_ratio, the stretch of its path around the best information criterion."""
    largest = _largest_alpha(problem, scale)
    alphas, criteria = [], []
    for l1_ratio in l1_ratios:
        grid = largest / max(l1_ratio, 1e-3) / _ALPHA_RATIO ** np.arange(_MAX_ALPHAS)
        criterion: list[float] = []
        path = solve_path(problem, scale, grid, l1_ratio, rough=False)
        for alpha, theta in zip(grid, progress(path, "Proposing alphas"), strict=True):
            penalty = scale.at(alpha, l1_ratio).convex_bound(theta)
            criterion.append(_information_criterion(problem, penalty, theta, temperature))
            if len(criterion) >= max(_AUTOMATIC_ALPHAS, int(np.argmin(criterion)) + 4):
                break
        alphas.append(grid[: len(criterion)][-_AUTOMATIC_ALPHAS:])
        criteria.append(criterion[-_AUTOMATIC_ALPHAS:])
    return Candidates(l1_ratios, np.array(alphas), np.array(criteria))


def forecast_losses(
    problem: Problem, recipe: Recipe, candidates: Candidates, folds: Sequence[Fold]
) -> np.ndarray:
    """Return the (ratios, alphas, folds) mean loss on each fold's test rows.

    A row weighs the same against the penalty in every fold as in the whole table, so that one
    alpha smooths as much in each.
    """
    losses = np.empty((*candidates.alphas.shape, len(folds)))
    for f, fold in enumerate(progress(folds, "Validating")):
        past = problem.before(fold.origin)
        scale = recipe.lay_out(past)
        for r, l1_ratio in enumerate(candidates.l1_ratios):
            path = solve_path(past, scale, candidates.alphas[r], l1_ratio, rough=True)
            losses[r, :, f] = [past.forecast_loss(theta, fold.test) for theta in path]
    return losses


def validation_curve(candidates: Candidates, losses: np.ndarray, origins: Sequence) -> xr.Dataset:
    """Label the losses, and mark the chosen candidate.

    That is the best forecaster or, if there is an information criterion, the best by it among
    those whose forecasts are not clearly worse: a few origins can rule a candidate out, but seldom
    tell the good ones apart.
    """
    dims = ("l1_ratio", "candidate")
    mean, n_folds = losses.mean(axis=-1), losses.shape[-1]
    best = np.unravel_index(np.argmin(mean), mean.shape)
    error = (losses - losses[best]).std(axis=-1) / np.sqrt(max(n_folds - 1, 1))
    curve = xr.Dataset(
        {
            "loss": (dims, mean),
            "standard_error": (dims, error),
            "fold_loss": ((*dims, "origin"), losses),
        },
        coords={
            "l1_ratio": candidates.l1_ratios,
            "alpha": (dims, candidates.alphas),
            "origin": origins,
        },
    )
    score = mean
    if candidates.criterion is not None:
        curve["criterion"] = dims, candidates.criterion
        plausible = (mean <= mean[best] + _STANDARD_ERRORS * error) | (n_folds < 3)
        score = np.where(plausible, candidates.criterion, np.inf)
    curve["chosen"] = dims, np.arange(score.size).reshape(score.shape) == np.argmin(score)
    return curve


def _largest_alpha(problem: Problem, scale: PenaltyScale) -> float:
    """Return the least alpha at which the lasso leaves every penalized parameter at zero."""
    unit = scale.unit
    held = Penalty(np.zeros_like(unit.l1), unit.l2, unit.held | (unit.l1 > 0))
    theta = minimize(problem, held, problem.start())
    gradient = problem.expand(theta).gradient(theta)
    pull = np.maximum(np.abs(gradient), 1e-9 * problem.gradient_scale)
    return 1.001 * float(unit.norms(pull[unit.kinked] / unit.l1[unit.kinked]).max())


def _information_criterion(
    problem: Problem, penalty: Penalty, theta: np.ndarray, temperature: float
) -> float:
    """Return the deviance plus a price on the increments' effective degrees of freedom."""
    quadratic = problem.expand(theta)
    curvature = penalty.on_support(theta)[1]
    variances = quadratic.hessian.factor(curvature).increment_variances()
    diagonal = curvature.diagonal[: len(variances)]
    if curvature.spike is not None:
        diagonal = diagonal - curvature.spike[: len(variances)] ** 2
    freedom = np.sum(np.clip(1 - diagonal * variances, 0, 1), where=diagonal < PINNED)
    freedom += np.count_nonzero(theta[len(variances) :])
    deviance = 2 * quadratic.value(theta) / temperature
    if isinstance(problem.family, Binomial | Multinomial) and not (problem.y % 1).any():
        # Near separation few rows are informative, about twice the deviance, and the
        # criterion needs its small-sample correction.
        freedom *= 1 + freedom / max(2 * deviance, 1e-3)
    return deviance + _PRICE_OF_FREEDOM * float(freedom)
