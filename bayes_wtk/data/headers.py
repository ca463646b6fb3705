"""Telling a table's header from the titles above it and the data below.

DuckDB's `sniff_csv` is not used for this: it takes a title for the header if it pads short
lines, and otherwise skips rows of data to reach a longer line.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayes_wtk.data.cells import MISSING_WORDS

_TOP_ROWS = 60
# A number, date or time in figures, unlike the names 10y and "2020 sales".
_VALUE = r"\W*\d(?:[\W\d]|[eETQWM][-+]?\d|Z$)*"
_PERIOD = r"(?:1[89]|2[01])\d\d(?:[-/QM].+)?"


def header_row(cells: pd.DataFrame) -> int | None:
    """Return the position of the header among rows that are not empty, or None if there is none.

    It is the first row with a cell beyond the first column. A later row takes its place only if
    the rows above cannot be data: they are narrower, or have no figures where the data begin.
    """
    top = cells.head(_TOP_ROWS).dropna(axis="columns", how="all")
    flat = pd.Series(top.to_numpy().ravel(), dtype="str")
    is_present, is_value, has_digit, is_period = (
        found.to_numpy(bool).reshape(top.shape)
        for found in (
            flat.notna() & ~flat.str.lower().isin(MISSING_WORDS),
            flat.str.fullmatch(_VALUE),
            flat.str.contains(r"\d"),
            flat.str.fullmatch(_PERIOD),
        )
    )
    is_word, widths = is_present & ~is_value, top.iloc[:, 1:].count(axis="columns").to_numpy()
    first = int(np.argmax(widths > 0))

    def names_periods(row: int) -> bool:
        periods = top.iloc[row][is_value[row]]
        is_run = periods.is_unique and periods.tolist() in (sorted(periods), sorted(periods)[::-1])
        is_data = len(periods) == 1 and is_period[row + 1 :, is_value[row]].all()
        are_periods = 0 < len(periods) < top.shape[1] and is_period[row, is_value[row]].all()
        return bool(are_periods and is_run and not is_data)

    headers = []
    for row in range(first, len(top) - 1):
        has_figures = has_digit[row + 1 :].sum(axis=0) > is_present[row + 1 :].sum(axis=0) / 2
        # The first column of an array that pandas wrote is named 0.
        opens_data = is_value[row, 0] and (row > first or top.iloc[row, 0] != "0")
        is_above_figures = is_word[row] & has_figures & (~has_digit[row] | is_word[row].all())
        is_below_titles = widths[:row].max(initial=0) < min(widths[row], widths[row + 1 :].max())
        if (
            is_below_titles or (is_above_figures[0] and not has_digit[first : row + 1, 0].any())
        ) and (names_periods(row) or (is_above_figures.any() and not opens_data)):
            headers.append(row)
        if opens_data:
            break
    if not (is_value[first].any() or top.iloc[first][~is_word[first]].count()):
        headers.insert(0, first)
    return max(headers, key=lambda row: (widths[row], is_word[row, 1:].sum()), default=None)
