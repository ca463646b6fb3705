"""exp, log and log Γ without branches or library calls, so that loops over rows vectorise.

Each is accurate to about 1e-13, relative.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from bayes_wtk.statespace.lanes import inlined

_LOG_2 = math.log(2.0)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(17, 0, -2))
_STIRLING_SERIES = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_SLOPE_SERIES = (-1 / 132, 1 / 240, -1 / 252, 1 / 120, -1 / 12)
_SHIFT = 8


@intrinsic
def _reinterpret(_: Any, value: Any) -> Any:
    """Read a float's bits as an integer, or the reverse."""
    other = types.int64 if value == types.float64 else types.float64

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(other))

    return other(value), build


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@inlined
def exp(x: float) -> float:
    """Return eˣ, with x held within ±700."""
    x = 700.0 if x > 700.0 else x
    x = -700.0 if x < -700.0 else x
    n = np.floor(x * (1 / _LOG_2) + 0.5)
    power = _reinterpret((np.int64(np.int32(n)) + 1023) << 52)
    return power * _polynomial(_EXP_SERIES, x - n * _LOG_2)


@inlined
def log1p(x: float) -> float:
    """Return log(1 + x), for finite x >= 0."""
    bits = _reinterpret(1.0 + x)
    n = (bits - _ROOT_HALF_BITS) >> 52
    excess = x if n == 0 else _reinterpret(bits - (n << 52)) - 1.0
    ratio = excess / (2.0 + excess)
    return np.int32(n) * _LOG_2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@inlined
def log_rising(a: float, y: float) -> tuple[float, float]:
    """Return log Γ(a + y) - log Γ(a) - y log a, and ψ(a + y) - ψ(a); stable for huge a.

    Both arguments are moved up by `_SHIFT`, to where Stirling's series holds.
    """
    excess, top, bottom, top_slope, bottom_slope = 0.0, 1.0, 1.0, 0.0, 0.0
    for i in range(_SHIFT):
        excess += (1.0 + excess) * y * (1.0 / (a + i))
        top, top_slope = top * (a + y + i), top_slope * (a + y + i) + top
        bottom, bottom_slope = bottom * (a + i), bottom_slope * (a + i) + bottom
    low, high = 1.0 / (a + _SHIFT), 1.0 / (a + y + _SHIFT)
    growth = log1p(y * low)
    value = (a + _SHIFT - 0.5) * growth + y * (log1p((y + _SHIFT) / a) - 1.0) - log1p(excess)
    value += high * _polynomial(_STIRLING_SERIES, high * high)
    value -= low * _polynomial(_STIRLING_SERIES, low * low)
    slope = growth + 0.5 * (low - high) + (bottom_slope / bottom - top_slope / top)
    slope += high * high * _polynomial(_STIRLING_SLOPE_SERIES, high * high)
    slope -= low * low * _polynomial(_STIRLING_SLOPE_SERIES, low * low)
    return value, slope
