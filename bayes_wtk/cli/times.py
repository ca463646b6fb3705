"""The time column of a file, which may spell its dates as whole numbers such as 202001."""

from __future__ import annotations

import pandas as pd

from bayes_wtk.data.dates import dates_in
from bayes_wtk.data.readings import mostly

_YEARS = range(1900, 2100)
# Each with the place value of its year. Months come before weeks, which can spell the same.
_COMPACT_FORMATS = {"%Y%m%d": 10**4, "%Y%m": 100, "%G%V": 100, "%Y%m%d%H": 10**6}


def compact_format(column: pd.Series) -> str | None:
    """Return the date format of a column of whole numbers, if it has one.

    As numbers, 201912 and 202001 would be 89 steps apart.
    """
    numbers = column.dropna()
    if numbers.dtype.kind not in "iuf" or numbers.empty or (numbers % 1 != 0).any():
        return None
    for form, place in _COMPACT_FORMATS.items():
        has_years = (numbers // place).isin(_YEARS).all()
        if has_years and mostly(dates_in(_digits(numbers), form), numbers):
            return form
    return None


def read_times(column: pd.Series, compact: str | None) -> pd.Series:
    """Return `column` as numbers or dates, or raise an error that names a row that is neither."""
    present = column.dropna()
    if compact is not None and column.dtype.kind in "iuf":
        present = _digits(present)
        times = dates_in(present, compact)
    elif column.dtype == "str":
        numbers = pd.to_numeric(present, errors="coerce").dropna()
        times = max(numbers, dates_in(present, "ISO8601"), key=len)
    else:
        return column
    if len(wrong := present.drop(times.index)):
        raise ValueError(
            f"The time column {column.name!r} holds {wrong.iloc[0]!r} in row {wrong.index[0]}, "
            "which cannot be read as a time. Delete the row if it is a total, a note or a header; "
            "otherwise correct it, or give the column's --date-format."
        )
    return times.reindex(column.index)


def _digits(numbers: pd.Series) -> pd.Series:
    return numbers.astype(int).astype("str")
