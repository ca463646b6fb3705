"""Collections of series, as one (series, channel, time) array in which NaN marks what is absent.

NaN at the end of a series is padding; anywhere else it is a gap.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bayes_wtk.data.shapes import check_has_columns, check_width
from bayes_wtk.data.work import check_memory


def as_collection(X: Any, name: str = "X") -> np.ndarray:
    """Return a 2-D array, a 3-D array or a ragged list as (series, channel, time) floats."""
    is_ragged = isinstance(X, list | tuple) or (
        len(getattr(X, "shape", ())) == 1 and np.asarray(X).dtype == object
    )
    values = _pad(list(X), name) if is_ragged else _floats(X, name)
    if values.ndim not in (2, 3):
        raise ValueError(
            f"{name} must be a collection of series, but has shape {values.shape}. Reshape your "
            "data to (series, time) or (series, channel, time), or pass a list of series."
        )
    check_has_columns(values.shape, name)
    if values.size == 0:
        raise ValueError(f"{name} is empty: its shape is {values.shape}.")
    values = values.reshape(len(values), -1, values.shape[-1])
    if np.isinf(values).any():
        series, _, step = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"Series {series} of {name} holds an infinite value (inf) at step {step}.")
    if (is_blank := np.isnan(values).any(axis=1).all(axis=1)).any():
        raise ValueError(
            f"Series {np.argmax(is_blank)} of {name} has no values: every step is missing (NaN)."
        )
    return np.ascontiguousarray(values[:, :, : series_lengths(values).max()])


def series_lengths(collection: np.ndarray) -> np.ndarray:
    """Return the length of each series without its padding."""
    present = ~np.isnan(collection).all(axis=1)
    return present.shape[1] - np.argmax(present[:, ::-1], axis=1)


def as_equal_length(X: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Return `X` as a (series, channel, time) array without padding or gaps, or raise.

    `shape` is the (channel, time) shape of the series that a model was fitted on.
    """
    collection = as_collection(X)
    lengths = series_lengths(collection)
    if lengths.min() < lengths.max():
        raise ValueError(
            f"A weight for each position needs series of equal length, but series "
            f"{lengths.argmin()} has {lengths.min()} steps and series {lengths.argmax()} has "
            f"{lengths.max()} (trailing NaN is padding). Resample them, or use WTKClassifier."
        )
    if np.isnan(collection).any():
        series, _, step = np.argwhere(np.isnan(collection))[0]
        raise ValueError(
            f"A weight for each position needs series without gaps, but series {series} is "
            f"missing (NaN) at step {step}. Fill the gaps, or use WTKClassifier."
        )
    if shape is not None:
        if collection.shape[1] != shape[0]:
            raise ValueError(
                f"The series have {collection.shape[1]} channel(s), but the model was fitted on "
                f"{shape[0]}."
            )
        check_width(collection.shape[2], shape[1], "it has a weight for each step of a series")
    return collection


def deviation(values: np.ndarray, axis: int | tuple[int, ...] | None = None) -> np.ndarray:
    """Return the standard deviation, or 1 where it is 0, even if squares overflow or vanish."""
    size = np.abs(values).max(axis, keepdims=True)
    spread = np.squeeze(size, axis) * (values / np.where(size > 0, size, 1.0)).std(axis)
    return np.where(spread > 0, spread, 1.0)


def check_channels(collection: np.ndarray, other: np.ndarray) -> None:
    """Raise unless the two collections have equally many channels."""
    if collection.shape[1] != other.shape[1]:
        raise ValueError(
            f"Series with {collection.shape[1]} channel(s) cannot be compared with series with "
            f"{other.shape[1]}. A series is (time,) or (channel, time)."
        )


def _floats(values: Any, name: str) -> np.ndarray:
    if hasattr(values, "toarray"):
        raise TypeError("Sparse input is not supported: pass a dense array.")
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    if hasattr(values, "isna") and np.asarray(values).dtype == object:  # pandas' NA is no float
        values = np.where(values.isna(), np.nan, values)
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} must hold numbers only, but holds dates or durations.")
    try:
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold numbers only: {error}") from error


def _pad(items: list[Any], name: str) -> np.ndarray:
    series = [_floats(item, f"Series {k} of {name}") for k, item in enumerate(items)]
    if not series:
        raise ValueError(f"{name} holds no series.")
    for k, values in enumerate(series):
        if values.ndim not in (1, 2):
            raise ValueError(
                f"Series {k} of {name} has shape {values.shape}, but a series is (time,) or "
                "(channel, time). Reshape your data; put a single series in a list."
            )
    series = [np.atleast_2d(values) for values in series]
    shape = len(series), len(series[0]), max(values.shape[1] for values in series)
    what = f"Padding {shape[0]:,} series to the longest, of {shape[2]:,} steps,"
    check_memory(2 * math.prod(shape), what, "Cut or resample the longest series.")
    padded = np.full(shape, np.nan)
    for k, values in enumerate(series):
        if len(values) != len(series[0]):
            raise ValueError(
                f"Series {k} of {name} has {len(values)} channel(s), but series 0 has "
                f"{len(series[0])}. A series is (time,) or (channel, time)."
            )
        padded[k, :, : values.shape[1]] = values
    return padded
