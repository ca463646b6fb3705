"""The estimators behind the names that --methods takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bayes_wtk as bw
from bayes_wtk.cli.roles import Task
from bayes_wtk.cli.terms import split_names
from bayes_wtk.data.columns import find_name
from bayes_wtk.data.estimator import COUNT_FAMILIES

# Each is built on demand, so that a method that is not asked for is not even imported.
type Menu = dict[str, tuple[str, Callable[[], Any]]]


def table_methods(names: str | None, task: Task, draws: int, seed: int) -> dict[str, Any]:
    columns = task.columns | task.terms
    sampler = {**columns, "draws": draws, "random_state": seed}
    if task.family in ("categorical", "binomial"):
        menu: Menu = {
            "posterior": ("Posterior", lambda: bw.RandomWalkClassifier(**sampler)),
            "penalized": ("Penalized", lambda: bw.PenalizedClassifier(**columns)),
            "krein": ("Kreĭn SVM", lambda: bw.KreinHistoryClassifier(**columns)),
        }
        if task.family == "binomial":
            del menu["krein"]  # it takes labels, and not counts of successes
    else:
        loss = "poisson" if task.family in COUNT_FAMILIES else "gaussian"
        menu = {
            "posterior": (
                "Posterior",
                lambda: bw.RandomWalkRegressor(family=task.family, **sampler),
            ),
            "penalized": ("Penalized", lambda: bw.PenalizedRegressor(family=loss, **columns)),
            "krein": ("Kreĭn SVM", lambda: bw.KreinHistoryRegressor(**columns)),
        }
    return _choose(names, menu)


def series_methods(names: str | None, draws: int, seed: int) -> dict[str, Any]:
    sampler: dict[str, Any] = {"draws": draws, "random_state": seed}
    menu: Menu = {
        "krein": ("Kreĭn SVM", lambda: bw.WTKClassifier(random_state=seed)),
        "paper": ("Paper's protocol", lambda: bw.WTKClassifier(protocol="paper")),
        "bayesian": ("Bayesian WTK", lambda: bw.BayesianWTKClassifier(**sampler)),
        "posterior": ("Posterior weights", lambda: bw.RandomWalkSeriesClassifier(**sampler)),
        "penalized": ("Penalized weights", lambda: bw.PenalizedSeriesClassifier()),
    }
    return _choose(names, menu)


def _choose(names: str | None, menu: Menu) -> dict[str, Any]:
    asked = menu if names is None else split_names(names)
    chosen = [menu[find_name(name, list(menu), "--methods")] for name in asked]
    if not chosen:
        raise ValueError(f"--methods needs at least one of {', '.join(menu)}.")
    return {title: build() for title, build in chosen}
