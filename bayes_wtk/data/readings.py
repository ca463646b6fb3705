"""Rival readings of a column of text: each holds the cells that it can explain."""

from __future__ import annotations

import pandas as pd


def mostly(values: pd.Series, text: pd.Series) -> bool:
    return len(values) > 0.8 * len(text)


def best_readings(readings: dict[str, pd.Series], text: pd.Series) -> dict[str, pd.Series]:
    """Keep the readings that explain the most cells, if that is most of the column."""
    most = max(map(len, readings.values()), default=0)
    return {key: got for key, got in readings.items() if len(got) == most and mostly(got, text)}


def first_difference(text: pd.Series, one: pd.Series, other: pd.Series) -> str:
    row = one.ne(other).idxmax()
    return f"{text[row]!r} in row {row + 1}"
