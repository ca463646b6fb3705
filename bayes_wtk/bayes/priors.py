"""Priors as plain data in the user's units, and the defaults that are scaled to a table."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.data.columns import find_name
from bayes_wtk.data.design import Design
from bayes_wtk.data.parameters import is_number

# Defaults, in units of the outcome (its standard deviation, or 1 on a log or logit scale) for a
# typical change in the feature. The drifts are medians of the movement over the whole table.
_INITIAL_SCALE = {"identity": 10.0, "log": 2.5, "logit": 2.5}
_LEVEL_DRIFT = 1.0
_WEIGHT_DRIFT = 0.25
_SHAPES = {"nu": 10.0, "dispersion": 10.0}
MIN_NU = 2.0


@dataclass(frozen=True)
class Fixed:
    """A scale that is known, and so is not sampled."""

    fixed: float

    def __repr__(self) -> str:
        return f"Fixed({self.fixed:g})"


Scale = float | Fixed


@dataclass(frozen=True, kw_only=True)
class Prior:
    """The prior of a random-walk model. Whatever is left as None is scaled to the data.

        first weight ~ N(initial_mean, initial_scale²)
        each later weight ~ N(the one before, step_scale² · gap)
        entity effect ~ N(a regression on the entity's mean features, entity_scale²)

    The gap is in typical time steps. A number given for a scale, `nu` or `dispersion` is the median
    of a half-Cauchy prior (shifted to start at 2, for `nu`); `Fixed(value)` fixes it. The first
    three fields take one value for all features, or a dict by feature or source column.

    All is in the user's units. The prior of "intercept" describes the level at the features' means
    (but with drifting features at zero, if the intercept is static).
    """

    step_scale: Scale | Mapping[str, Scale] | None = None
    initial_mean: float | Mapping[str, float] | None = None
    initial_scale: float | Mapping[str, float] | None = None
    noise_scale: Scale | None = None
    nu: Scale | None = None
    dispersion: Scale | None = None
    entity_scale: Scale | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the prior as data that JSON can hold."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Prior:
        """Undo `to_dict`."""

        def read(value: Any) -> Any:
            if not isinstance(value, Mapping):
                return value
            if list(value) == ["fixed"]:
                return Fixed(**value)
            return {name: read(entry) for name, entry in value.items()}

        for name in data:
            find_name(str(name), list(cls.__dataclass_fields__), "prior")
        return cls(**{name: read(value) for name, value in data.items()})

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each parameter and feature, with its distribution in words."""
        rows = []
        for feature, scale in _by_name(self.initial_scale).items():
            mean = _by_name(self.initial_mean).get(feature, 0.0)
            rows.append(("first weight", feature, f"Normal({mean:.4g}, {scale:.4g})"))
        for name in ("step_scale", "noise_scale", "nu", "dispersion", "entity_scale"):
            for feature, scale in _by_name(getattr(self, name)).items():
                floor, median = floor_and_median(name, scale)
                shift = f"{floor:g} + " if floor else ""
                text = f"{shift}HalfCauchy({median:.4g})" if median else f"fixed at {floor:.4g}"
                rows.append((name, feature, text))
        return pd.DataFrame(rows, columns=["parameter", "feature", "prior"])

    def __str__(self) -> str:
        table = self.to_frame()
        return table.to_string(index=False) if len(table) else repr(self)

    def by_feature(self, name: str) -> np.ndarray:
        """Return a field of a resolved prior, in the order of the features."""
        return np.array(list(getattr(self, name).values()))


def floor_and_median(name: str, scale: Scale) -> tuple[float, float]:
    """Write a scale as floor + HalfCauchy(median); the median is 0 if it is fixed."""
    if isinstance(scale, Fixed):
        return scale.fixed, 0.0
    floor = MIN_NU if name == "nu" else 0.0
    return floor, scale - floor


def typical_change(design: Design) -> np.ndarray:
    """Return each feature's standard deviation, but half the jump of an indicator.

    A rare category's tiny deviation would give its weight a huge prior.
    """
    change = np.where(design.spread > 0, design.spread, design.scale)
    return np.where(design.jump > 0, design.jump / 2, change)


def resolve(
    given: Prior | Mapping[str, Any] | None,
    design: Design,
    *,
    link: str,
    shapes: tuple[str, ...],
    level: float,
    unit: float,
) -> Prior:
    """Return `given` with every gap filled. `level` and `unit` describe the outcome's η."""
    if not isinstance(given, Prior | Mapping | None):
        raise TypeError(f"prior must be a Prior, a dict or None, not {given!r}.")
    if not isinstance(given, Prior):
        given = Prior.from_dict(given or {})
    change = typical_change(design)
    per_feature = unit / change
    is_level = np.arange(len(change)) == 0
    drift = np.where(is_level, _LEVEL_DRIFT, _WEIGHT_DRIFT)
    initial_scale = _INITIAL_SCALE[link] * per_feature
    # Features that are not centred move the intercept by as much as their weights allow.
    initial_scale[0] *= 2 * math.hypot(1, *((design.mean - design.center) / change)[1:])
    defaults = {
        "step_scale": drift * per_feature / math.sqrt(max(design.grid.positions[-1], 1)),
        "initial_mean": np.where(is_level, level, 0.0),
        "initial_scale": initial_scale,
    }
    resolved: dict[str, Any] = {
        name: _override(name, default, getattr(given, name), design)
        for name, default in defaults.items()
    }
    present = [*shapes, *(["entity_scale"] if design.entities is not None else [])]
    for name, default in {"noise_scale": unit, "entity_scale": unit, **_SHAPES}.items():
        value = getattr(given, name)
        if name in present:
            resolved[name] = _checked(name, default if value is None else value)
        elif value is not None:
            raise ValueError(f"prior: this model has no {name}.")
    return Prior(**resolved)


def _override(name: str, default: np.ndarray, given: Any, design: Design) -> dict[str, Any]:
    values = np.array(default.tolist(), dtype=object)
    if isinstance(given, Mapping):
        # Source columns first, so that a single category can differ from the rest of its column.
        for key in sorted(given, key=lambda key: key in design.features):
            values[design.select(key, f"prior {name}")] = _checked(name, given[key])
    elif given is not None:
        values[:] = _checked(name, given)
    if name == "step_scale":
        values[~design.drifts] = Fixed(0.0)
    return dict(zip(design.features, values, strict=True))


def _checked(name: str, value: Any) -> Any:
    is_fixed = isinstance(value, Fixed) and not name.startswith("initial")
    number = value.fixed if is_fixed else value
    least = {"initial_mean": -math.inf, "nu": 1.0 if is_fixed else MIN_NU}.get(name, 0.0)
    is_static = is_fixed and name == "step_scale" and number == 0
    if not (is_number(number) and (number > least or is_static)):
        raise ValueError(f"prior: {name} must be a finite number above {least:g}, not {value!r}.")
    return Fixed(float(number)) if is_fixed else float(number)


def _by_name(value: Any) -> Mapping[str, Any]:
    if value is None:
        return {}
    return value if isinstance(value, Mapping) else {"": value}
