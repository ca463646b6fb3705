"""Rolling-origin backtests: several methods on the same folds, each from the past alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed
from sklearn.base import is_classifier
from tqdm import tqdm

from bayes_wtk.evaluate.baselines import make_baselines
from bayes_wtk.evaluate.conformal import PointForecasts, conformalize
from bayes_wtk.evaluate.fitting import by_name
from bayes_wtk.evaluate.folds import MAX_DEFAULT_ORIGINS, Folds, default_span
from bayes_wtk.evaluate.predictions import Arrays, concatenate, has_draws, stack_methods
from bayes_wtk.evaluate.rolling import Run, roll, samples_at_every_origin
from bayes_wtk.evaluate.scoreboard import scoreboard
from bayes_wtk.evaluate.timed_table import TimedTable
from bayes_wtk.evaluate.weights import predicts_counts

MAX_PREDICTIONS = 20_000_000
_SAMPLED_ORIGINS = 5
# How far the known steps may grow before scaling, priors and tuning are redone.
_POSTERIOR_GROWTH, _POINT_GROWTH = 1.0, 0.25
_FEATURES = {
    True: "Scores are conditional on the actual features of the predicted rows, which a real "
    "forecast may lack.",
    False: "No feature from after an origin was used.",
}


def backtest(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    horizon: int = 1,
    *,
    origins: int | None = None,
    test_from: Any = None,
    window: int | None = None,
    refit: bool = False,
    baselines: bool = True,
    n_jobs: int | None = None,
) -> xr.Dataset:
    """Predict the `horizon` steps after each of many origins, from the rows up to that origin.

    Parameters
    ----------
    estimators : table estimators by name, all regressors or all classifiers.
    origins : how many, spread evenly over the last quarter of the steps (at most 50 steps), or over
        as many more as they need. By default one a step, but 5 if each needs new sampling.
    test_from : the first time to predict; the origins are then spread from there to the end.
    window : fit on the last so many steps only. By default the window expands.
    refit : fit and tune from scratch at every origin. By default a Gaussian posterior is carried
        forward by a filter, and the other methods keep their tuning for a while.
    baselines : add "Static", the first estimator's regression without drift, and "Naive", which
        repeats the last step.
    n_jobs : joblib's, over the folds. None leaves the cores to each fit, unless a
        `joblib.parallel_config` says otherwise.

    Returns
    -------
    A Dataset over "model" and "row", with a row for each origin and each row of `X` predicted from
    it. Their coordinates are `row` (the position in `X`), `time`, `origin` (the last known time)
    and `horizon`. It holds the variables of `evaluate.predictions`, the mean `scores`, and the
    number of full `fits`. `attrs["features"]` says whether actual future features were used.
    """
    estimators = by_name(estimators)
    table = TimedTable.describe(estimators, X, y)
    n_steps = len(table.design.grid)
    first = None if test_from is None else table.origin(test_from)
    if origins is None:
        origins = default_span(n_steps) if first is None else MAX_DEFAULT_ORIGINS
        if any(
            (refit and has_draws(estimator)) or samples_at_every_origin(estimator, table, window)
            for estimator in estimators.values()
        ):
            origins = min(origins, _SAMPLED_ORIGINS)
    folds = Folds.spread(n_steps, first, origins, horizon, window)
    tested = run_folds(estimators, table, folds, refit=refit, baselines=baselines, n_jobs=n_jobs)
    return tested.dataset


class Backtest(NamedTuple):
    dataset: xr.Dataset
    checks: dict[str, list[Any]]  # the convergence of each posterior fit, by method
    skipped: dict[str, str]


def run_folds(
    estimators: Mapping[str, Any],
    table: TimedTable,
    folds: Folds,
    *,
    refit: bool = False,
    baselines: bool = True,
    skip_failures: bool = False,
    n_jobs: int | None = None,
) -> Backtest:
    """Backtest on given folds. `skip_failures` leaves out later methods that refuse the data."""
    first = next(iter(estimators.values()))
    added = make_baselines(first, table.design.roles) if baselines else {}
    methods = {**estimators, **{name: added[name] for name in added if name not in estimators}}
    _check_size(table, folds, len(methods))
    required = list(estimators)[: 1 if skip_failures else None]
    runs = _roll_all(methods, table, folds, refit, required, n_jobs)
    skipped = {name: run.error for name, run in runs.items() if run.error is not None}
    runs = {name: run for name, run in runs.items() if name not in skipped}

    is_count = any(map(predicts_counts, estimators.values()))
    predictions = {}
    for name, run in runs.items():
        predictions[name] = concatenate([run.predictions[cut] for cut in folds.cuts])
        if _intervals(methods[name]) == "conformal":
            predictions[name] |= _conformal(run, table, folds, is_count)
    dataset = stack_methods(predictions, _predicted_rows(table, folds)).assign_coords(
        intervals=("model", [_intervals(methods[name]) for name in runs]),
        baseline=("model", [name not in estimators for name in runs]),
    )
    board = scoreboard(dataset)
    dataset.coords["score"] = list(board.columns)
    dataset["scores"] = ("model", "score"), board.to_numpy()
    dataset["fits"] = "model", [run.n_fits for run in runs.values()]
    dataset.attrs = {
        "features": _FEATURES[bool(table.design.sources)],
        "first_training_steps": int(folds.cuts[0] - folds.start(folds.cuts[0])),
    }
    return Backtest(dataset, {name: run.checks for name, run in runs.items()}, skipped)


def latest(backtest: xr.Dataset) -> xr.Dataset:
    """Return each predicted row of the table once, from the last origin that predicted it."""
    is_last = ~backtest.indexes["row"].duplicated(keep="last")
    return backtest.isel(row=is_last).drop_dims("score", errors="ignore")


def _intervals(estimator: Any) -> str:
    if has_draws(estimator):
        return "posterior"
    return "none" if is_classifier(estimator) else "conformal"


def _roll_all(
    methods: Mapping[str, Any],
    table: TimedTable,
    folds: Folds,
    refit: bool,
    required: list[str],
    n_jobs: int | None,
) -> dict[str, Run]:
    """Return each method's runs, joined. How they are split does not depend on `n_jobs`."""
    tasks: list[tuple[str, list[int]]] = []
    for name, estimator in methods.items():
        growth = _POSTERIOR_GROWTH if has_draws(estimator) else _POINT_GROWTH
        if refit or samples_at_every_origin(estimator, table, folds.window):
            growth = 0.0
        warm_up = [folds.warm_up()] if _intervals(estimator) == "conformal" else []
        tasks += [
            (name, run) for cuts in [folds.cuts, *warm_up] for run in folds.runs(cuts, growth)
        ]
    results = Parallel(n_jobs, return_as="generator")(
        delayed(roll)(methods[name], table, folds, cuts) for name, cuts in tasks
    )
    joined, total = {name: Run() for name in methods}, sum(len(cuts) for _, cuts in tasks)
    with tqdm(desc="Backtest", total=total, unit="fold", leave=False, disable=None) as progress:
        for (name, cuts), run in zip(tasks, results, strict=True):
            if run.error is not None and name in required:
                raise ValueError(f"{name}: {run.error}")
            joined[name].predictions |= run.predictions
            joined[name].n_fits += run.n_fits
            joined[name].checks += run.checks
            joined[name].error = joined[name].error or run.error
            progress.update(len(cuts))
    return joined


def _places(table: TimedTable, cuts: Any, horizon: int) -> tuple[np.ndarray, ...]:
    """Return each prediction's position in the table, its cut and its step."""
    spans = [np.r_[table.span(cut, cut + horizon)] for cut in cuts]
    position = np.concatenate(spans)
    step = np.searchsorted(table.starts, position, side="right") - 1
    return position, np.repeat(cuts, [len(span) for span in spans]), step


def _predicted_rows(table: TimedTable, folds: Folds) -> xr.Dataset:
    position, cut, step = _places(table, folds.cuts, folds.horizon)
    origin: pd.Index = table.design.grid.labels[cut - 1]
    rows = table.rows.isel(row=position)
    return rows.assign_coords(origin=("row", origin), horizon=("row", step - cut + 1))


def _conformal(run: Run, table: TimedTable, folds: Folds, is_count: bool) -> Arrays:
    cuts = sorted(run.predictions)
    position, cut, step = _places(table, cuts, folds.horizon)
    prediction = np.concatenate([run.predictions[cut]["prediction"] for cut in cuts])
    made = PointForecasts(cut, step, prediction, table.rows["observed"].values[position])
    return conformalize(made, folds.cuts[0], is_count)


def _check_size(table: TimedTable, folds: Folds, n_methods: int) -> None:
    n_rows = np.sum(table.starts[folds.cuts + folds.horizon] - table.starts[folds.cuts])
    if n_rows * n_methods > MAX_PREDICTIONS:
        raise ValueError(
            f"This backtest would hold {n_rows * n_methods:,} predictions, and the limit is "
            f"{MAX_PREDICTIONS:,}. Ask for fewer origins or a shorter horizon."
        )
