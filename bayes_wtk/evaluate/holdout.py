"""The backtest inside a comparison: it predicts every held-out step, and stays quick."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayes_wtk.data.design import time_values
from bayes_wtk.data.parameters import check_parameters
from bayes_wtk.data.timegrid import parse_times
from bayes_wtk.evaluate.backtesting import Backtest, run_folds
from bayes_wtk.evaluate.folds import MAX_DEFAULT_ORIGINS, Folds
from bayes_wtk.evaluate.rolling import samples_at_every_origin
from bayes_wtk.evaluate.timed_table import TimedTable

_MAX_DEFAULT_HORIZON = 12
# Where each origin needs sampling, they share this many weights, a row counting as a tenth of one.
_SAMPLED_WEIGHTS, _FEWEST_ORIGINS, _MOST_ORIGINS = 12_000, 2, 10
_SHORT_RUN = {"chains": 2, "tune": 200, "draws": 300}
# Mean scores need far fewer draws than a weight's interval does.
_SHORT_MAX_RHAT, _SHORT_MIN_ESS, _SHORT_MAX_DIVERGENCES = 1.1, 25, 10


def hold_out(
    estimators: Mapping[str, Any],
    table: TimedTable,
    first: int,
    horizon: int | None,
    future: Any,
    skip_failures: bool,
) -> Backtest:
    """Backtest from step `first` on. Only the checks that cast doubt on the scores are kept.

    The folds leave no gaps. For that a given horizon takes as many origins as it needs, while the
    default one, that of the `future` rows, grows.
    """
    slow = [name for name in estimators if samples_at_every_origin(estimators[name], table)]
    n_steps = len(table.design.grid)
    span, origins = n_steps - first, _affordable_origins(table) if slow else MAX_DEFAULT_ORIGINS
    if horizon is None:
        times = [0] if future is None else parse_times(time_values(future, table.design.roles.time))
        horizon = max(min(len(set(times)), _MAX_DEFAULT_HORIZON), math.ceil(span / origins))
    check_parameters(horizon=horizon)
    horizon, origins = min(horizon, span), max(origins, math.ceil(span / horizon))
    methods = {**estimators, **{name: _shortened(estimators[name]) for name in slow}}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The sampler did not converge", ConvergenceWarning)
        folds = Folds.spread(n_steps, first, origins, horizon)
        scored = run_folds(methods, table, folds, skip_failures=skip_failures)
    doubts = {
        name: [check for check in checks if _is_doubtful(check, name in slow)]
        for name, checks in scored.checks.items()
    }
    return scored._replace(checks=doubts)


def _affordable_origins(table: TimedTable) -> int:
    n_outputs = table.rows.sizes.get("class", 2) - 1
    size = n_outputs * (len(table.design.grid) * len(table.design.features) + len(table.X) // 10)
    return min(max(_SAMPLED_WEIGHTS // size, _FEWEST_ORIGINS), _MOST_ORIGINS)


def _shortened(posterior: Any) -> Any:
    sizes = {name: min(getattr(posterior, name), most) for name, most in _SHORT_RUN.items()}
    return clone(posterior).set_params(**sizes)


def _is_doubtful(check: Any, is_short: bool) -> bool:
    if not is_short:
        return not check.ok
    return not (
        check.max_rhat <= _SHORT_MAX_RHAT
        and check.min_ess >= _SHORT_MIN_ESS
        and check.divergences <= _SHORT_MAX_DIVERGENCES
    )
