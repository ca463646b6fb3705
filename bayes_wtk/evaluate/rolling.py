"""One method through a run of origins: fitted at the first, then brought up to date cheaply."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_wtk.data.design import Design
from bayes_wtk.data.lags import lag_orders
from bayes_wtk.evaluate.folds import Folds
from bayes_wtk.evaluate.predictions import Arrays, has_draws, predict_table
from bayes_wtk.evaluate.timed_table import TimedTable

_TUNED = ("alpha", "l1_ratio", "penalty_factor", "C")


@dataclass
class Run:
    """The predictions by cut, the number of full fits and their samplers' checks, and any error."""

    predictions: dict[int, Arrays] = field(default_factory=dict)
    n_fits: int = 0
    checks: list[Any] = field(default_factory=list)
    error: str | None = None


def roll(estimator: Any, table: TimedTable, folds: Folds, cuts: list[int]) -> Run:
    """Predict from each of `cuts`. A warm-up fold that the method refuses is passed over."""
    run, fitted, known = Run(), None, 0
    for cut in cuts:
        try:
            fitted = None if fitted is None else _updated(fitted, table, folds, known, cut)
            if fitted is None:
                fitted = clone(estimator).fit(*table.between(folds.start(cut), cut))
                run.n_fits += 1
                run.checks += [fitted.convergence_] if hasattr(fitted, "convergence_") else []
            known, test = cut, table.span(cut, cut + folds.horizon)
            rows = table.rows.isel(row=test)
            run.predictions[cut] = predict_table(fitted, table.X.iloc[test], rows)
        except ValueError as error:
            if cut >= folds.cuts[0]:
                return Run(
                    error=f"With the rows up to {table.design.grid.labels[cut - 1]}: {error}"
                )
            fitted = None
    return run


def samples_at_every_origin(estimator: Any, table: TimedTable, window: int | None = None) -> bool:
    """Return whether this is a posterior that the forward filter cannot carry."""
    if not has_draws(estimator):
        return False
    if window is not None or not hasattr(estimator, "advance"):
        return True
    from bayes_wtk.bayes.forecaster import can_filter  # slow to import; only posteriors need it

    terms = {"season": estimator.season, "trend": estimator.trend, "entity": estimator.entity}
    design = Design.fit(table.X, **vars(table.design.roles) | terms)[0]
    n_lags = len(lag_orders(estimator.lags))
    n_entities = 0 if design.entities is None else len(design.entities)
    return not can_filter(estimator.family, len(design.features) + n_lags + n_entities)


def _updated(fitted: Any, table: TimedTable, folds: Folds, known: int, cut: int) -> Any:
    """Return `fitted`, which knows the steps before `known`, at `cut`; None asks for a full fit."""
    can_advance = hasattr(fitted, "advance") and folds.window is None
    if can_advance and (moved := fitted.advance(*table.between(known, cut))) is not None:
        return moved
    tuned = {name: getattr(fitted, f"{name}_") for name in _TUNED if hasattr(fitted, f"{name}_")}
    if not tuned:
        return None
    try:
        refitted = clone(fitted).set_params(**tuned).fit(*table.between(folds.start(cut), cut))
    except ValueError:  # a tuned feature is gone, as when a category leaves the window
        return None
    is_alike = np.array_equal(refitted.design_.spread > 0, fitted.design_.spread > 0)
    return refitted if is_alike else None  # otherwise a feature is new, and has no tuning
