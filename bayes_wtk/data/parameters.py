"""What each parameter may be. A name means the same in every estimator and function."""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import inf
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

type Rule = tuple[Callable[[Any], bool], str]


def is_whole(value: Any) -> TypeGuard[int]:
    """Return whether `value` is an integer, and not a bool."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    """Return whether `value` is a finite real number, and not a bool."""
    return isinstance(value, Real) and not isinstance(value, bool) and -inf < float(value) < inf


def _is_seed(value: Any) -> bool:
    is_source = isinstance(value, np.random.Generator | np.random.RandomState | None)
    return is_source or (is_whole(value) and 0 <= value < 2**32)


_COUNT: Rule = lambda value: is_whole(value) and value >= 1, "a whole number of at least 1"
_POSITIVE: Rule = lambda value: is_number(value) and value > 0, "positive and finite"
_SIZE: Rule = lambda value: is_number(value) and value >= 0, "finite and not negative"
_FLAG: Rule = lambda value: isinstance(value, bool | np.bool_), "True or False"

RULES: dict[str, Rule] = {
    **dict.fromkeys(["stride", "dilation", "history", "n_landmarks", "n_components"], _COUNT),
    "draws": _COUNT,
    **dict.fromkeys(["n_splits", "horizon", "min_train_steps", "n_steps", "rows_per_step"], _COUNT),
    **dict.fromkeys(["C", "gamma", "signal"], _POSITIVE),
    **dict.fromkeys(["epsilon", "threshold", "noise_scale"], _SIZE),
    **dict.fromkeys(["initial_scale", "step_scale", "intercept_step_scale"], _SIZE),
    **dict.fromkeys(["trend", "drifting_season", "standardize", "penalize_initial"], _FLAG),
    "n_features": (lambda value: is_whole(value) and value >= 0, "a whole number, not negative"),
    "prob": (lambda value: is_number(value) and 0 < value < 1, "between 0 and 1"),
    "random_state": (_is_seed, "None, a whole number from 0 to 2**32 - 1, or a NumPy generator"),
    "n_jobs": (
        lambda value: value is None or (is_whole(value) and value != 0),
        "None (all cores) or a whole number other than 0",
    ),
    "window": (
        lambda value: value >= 1 if is_whole(value) else is_number(value) and 0 < value <= 1,
        "a length (an int of at least 1) or a fraction in (0, 1]",
    ),
}


def check_parameters(**values: Any) -> None:
    """Raise unless each value follows the rule for its name."""
    for name, value in values.items():
        _check(name, value, *RULES[name])


def check_counts(**values: Any) -> None:
    """Raise unless each value is a whole number of at least 1, whatever its name."""
    for name, value in values.items():
        _check(name, value, *_COUNT)


def _check(name: str, value: Any, is_valid: Callable[[Any], bool], wording: str) -> None:
    if not is_valid(value):
        raise ValueError(f"{name} must be {wording}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")
