"""How far each weight moved between two times, and how sure that is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, softmax

from bayes_wtk.bayes.prediction import tail_levels
from bayes_wtk.bayes.priors import typical_change
from bayes_wtk.bayes.table_model import TableModel
from bayes_wtk.bayes.walks import weights_at
from bayes_wtk.data.design import Design
from bayes_wtk.data.parameters import check_parameters

# The default threshold: a tenth of the outcome's unit, for a typical change in the feature.
_THRESHOLD = 0.1
_COLUMNS = ["column", "reference", "start", "end", "weight_start", "weight_end"]
_COLUMNS += ["change", "lower", "upper", "threshold", "probability"]
_EFFECTS = {"identity": None, "log": "rate_ratio", "logit": "points"}


def drift_table(
    table: TableModel,
    posterior: xr.Dataset,
    start: Any,
    end: Any,
    threshold: float | Mapping[str, float] | None,
    prob: float,
) -> pd.DataFrame:
    """Build the table that `RandomWalkRegressor.drift_table` describes."""
    design, grid = table.design, table.design.grid
    start, end = grid.labels[0] if start is None else start, grid.labels[-1] if end is None else end
    first, last = grid.locate([start])[0], grid.locate([end])[0]
    if first > last:
        raise ValueError(f"start ({start}) is after end ({end}).")
    varied = np.append(grid.positions, np.inf)[design.first_varied]
    origins = np.maximum(first, varied)
    shown = np.flatnonzero(table.drifts & (origins < last))
    draws = _draws_at(design, posterior, np.unique([last, *origins[shown]]))
    thresholds, levels = _thresholds(table, threshold), tail_levels(prob)
    sources = {name: source for source in design.sources for name in source.features}
    columns = {name: group for group, names in design.groups.items() for name in names}
    effect = _EFFECTS[table.family.link]

    records, index = [], []
    for j in shown.tolist():
        name, before, after = design.features[j], draws[origins[j]], draws[last]
        source = sources.get(name)
        change = after[..., j] - before[..., j]
        effects = np.exp(change) if effect == "rate_ratio" else change
        if effect == "points":
            effects = _points(design, j, before, after)
        for c, label in enumerate([None] if table.classes is None else table.classes):
            index.append(name if table.classes is None else (label, name))
            record = [
                columns[name],
                None if source is None else source.reference,
                start if first >= varied[j] else grid.labels[design.first_varied[j]],
                end,
                before[:, c, j].mean(),
                after[:, c, j].mean(),
                change[:, c].mean(),
                *np.quantile(change[:, c], levels),
                thresholds[j],
                np.mean(np.abs(change[:, c]) > thresholds[j]),
            ]
            records.append(
                record + list(np.quantile(effects[:, c], [0.5, *levels]) if effect else [])
            )
    header = _COLUMNS + ([effect, f"{effect}_lower", f"{effect}_upper"] if effect else [])
    if table.classes is None:
        return pd.DataFrame(records, pd.Index(index, name="feature"), header)
    return pd.DataFrame(
        records, pd.MultiIndex.from_tuples(index, names=["class", "feature"]), header
    )


def _draws_at(design: Design, posterior: xr.Dataset, times: np.ndarray) -> dict[float, np.ndarray]:
    """Return (draw, class, feature) weights by time, with the level in the intercept's place."""
    step_scale = posterior["step_scale"].values.reshape(-1, len(design.features))
    weights = posterior["weights"].values.reshape(
        len(step_scale), -1, len(design.grid), len(design.features)
    )
    to_level = np.eye(len(design.features))
    to_level[:, 0] = design.mean
    rng = np.random.default_rng(0)
    walk = weights_at(
        times, design.grid.positions, weights, step_scale, rng, joint=True, center=design.center
    )
    return {times[index]: drawn @ to_level for index, drawn in walk}


def _thresholds(table: TableModel, given: float | Mapping[str, float] | None) -> np.ndarray:
    thresholds = _THRESHOLD * table.unit / typical_change(table.design)
    if given is not None:
        by_name = given.items() if isinstance(given, Mapping) else [(None, given)]
        for name, value in by_name:
            check_parameters(threshold=value)
            thresholds[... if name is None else table.design.select(name, "threshold")] = value
    return thresholds


def _points(design: Design, j: int, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return how many percentage points the effect of one unit of feature j changed by.

    Both effects are taken at the same average row, so a move of the level alone shows as none.
    """

    def percent(logits: np.ndarray) -> np.ndarray:
        return 100 * (expit(logits) if logits.shape[1] == 1 else softmax(logits, axis=1))

    if j == 0:
        return percent(after[..., 0]) - percent(before[..., 0])
    level, mean = (before[..., 0] + after[..., 0]) / 2, design.mean[j]
    is_indicator = design.jump[j] == 1 and 0 < mean < 1
    low, high = (-mean, 1 - mean) if is_indicator else np.array([-1e-3, 1e-3]) * design.spread[j]

    def effect(weight: np.ndarray) -> np.ndarray:
        return (percent(level + high * weight) - percent(level + low * weight)) / (high - low)

    return effect(after[..., j]) - effect(before[..., j])
