"""Intervals for point forecasts, from the errors that the same method made before.

    half-width at level p = the ⌈p (n + 1)⌉-th smallest of n earlier absolute errors

Only errors at the same horizon count, and only those whose outcome the fold knows. With too few of
them a bound is NaN. The errors of counts are measured in units of √(prediction + 1).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayes_wtk.evaluate.predictions import QUANTILES, Arrays, draw_scores

_MAX_OFFSETS = 250
_FEWEST_ERRORS = 9  # what a 90% interval needs


class PointForecasts(NamedTuple):
    """Each is (rows,), in order of `cut`, the first unknown step, and then of the row's `step`."""

    cut: np.ndarray
    step: np.ndarray
    prediction: np.ndarray
    observed: np.ndarray


def conformalize(made: PointForecasts, first_cut: int, is_count: bool) -> Arrays:
    """Return the `bounds`, `crps` and `pit` of the forecasts made at `first_cut` and later."""
    unit = np.sqrt(np.maximum(made.prediction, 0) + 1) if is_count else np.ones(len(made.cut))
    errors, ahead = np.abs(made.observed - made.prediction) / unit, made.step - made.cut
    found = {name: np.full(len(unit), np.nan) for name in ("crps", "pit")}
    found["bounds"] = np.full((len(unit), len(QUANTILES)), np.nan)
    signed_levels, floor = 2 * np.array(QUANTILES) - 1, 0.0 if is_count else -np.inf

    def around(rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return np.maximum(made.prediction[rows] + offsets[:, None] * unit[rows], floor)

    for distance in np.unique(ahead):
        alike = np.flatnonzero(ahead == distance)
        for cut in np.unique(made.cut[made.cut >= first_cut]):
            past = np.sort(errors[alike[made.step[alike] < cut]])
            if len(past) < _FEWEST_ERRORS:
                continue
            rows = alike[made.cut[alike] == cut]
            ranks = np.ceil(np.round(np.abs(signed_levels) * (len(past) + 1), 9)).astype(int)
            found["bounds"][rows] = around(rows, np.sign(signed_levels) * past[ranks - 1]).T
            n_offsets = min(len(past), _MAX_OFFSETS)
            offsets = past[((np.arange(n_offsets) + 0.5) * len(past) / n_offsets).astype(int)]
            draws = around(rows, np.append(-offsets, offsets))
            for name, values in draw_scores(draws, made.observed[rows]).items():
                found[name][rows] = values
    return {name: values[made.cut >= first_cut] for name, values in found.items()}
