"""The season, trend and horizon that the command chooses when it is given none."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.data.design import Design

_LONGEST_HORIZON = 30
_N_STRETCHES = 8
_SEASONAL_SHARE = 0.25
_SPARE_STEPS = 10


def default_horizon(design: Design) -> int:
    """Return a tenth of the steps, at most 30, rounded up to whole turns of the shortest season."""
    horizon = min(max(round(len(design.grid) / 10), 1), _LONGEST_HORIZON)
    period = min((period for period, _ in design.terms.waves), default=1)
    return round(math.ceil(horizon / period) * period)


def has_trend(step: np.ndarray, values: np.ndarray) -> bool:
    """Return whether the means of eight stretches of time all rise, or all fall.

    A random walk does so a few times in a hundred.
    """
    if step.max() < 2 * _N_STRETCHES:
        return False
    means = pd.Series(values).groupby(step * _N_STRETCHES // (step.max() + 1)).mean()
    return bool(abs(np.sign(np.diff(means)).sum()) == _N_STRETCHES - 1)


def has_season(X: pd.DataFrame, values: np.ndarray, columns: dict[str, Any]) -> bool:
    """Return whether the calendar explains a quarter of the moves that the features leave.

    Moves are the differences between the means of neighbouring steps, which drift hardly affects.
    """
    design, training = Design.fit(X, **columns, season="auto")
    rows = pd.DataFrame(np.column_stack([training.rows.x, values[training.index]]))
    moves = np.diff(rows.groupby(training.step).mean(), axis=0)
    x, y = moves[:, :-1], moves[:, -1]
    if not design.terms.waves or len(y) < x.shape[1] + _SPARE_STEPS:
        return False

    def variance_left(x: np.ndarray) -> float:
        return float(np.var(y - x @ np.linalg.lstsq(x, y)[0], ddof=x.shape[1]))

    without = x[:, ~design.select("season", "season")]
    return variance_left(x) < (1 - _SEASONAL_SHARE) * variance_left(without)
