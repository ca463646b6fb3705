"""A column of text as dates, with no guess where two formats differ."""

from __future__ import annotations

import re
import warnings
from datetime import date
from itertools import product

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bayes_wtk.data.readings import best_readings, first_difference, mostly

_QUARTERS = (r"^(\d{4})[ \-/:]?[Qq]([1-4])$", r"\1Q\2"), (r"^[Qq]([1-4])[ \-/]?(\d{4})$", r"\2Q\1")
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|[+-]\d\d:?\d\d)$"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# The formats that pandas may not guess: with a two-digit year or a 12-hour clock, or without a day.
_OTHER_FORMATS = [
    *(
        mark.join([*order, year]) + clock
        for order, mark, year, clock in product(
            (("%d", "%m"), ("%m", "%d")),
            "/.-",
            ("%y", "%Y"),
            _CLOCKS,
        )
    ),
    *(mark.join(["%y", "%m", "%d"]) + clock for mark, clock in product("/.-", _CLOCKS)),
    *("%d-%b-%y", "%b-%y", "%b %Y", "%B %Y", "%b-%Y", "%m/%Y", "%m-%Y", "%YM%m"),
    *("%G-W%V", "%GW%V", "%G W%V", "%G-W%V-%u"),
]
_SAMPLE = 200
# How far beyond this year a two-digit year may lie.
_YEARS_AHEAD = 20


def dates_in(text: pd.Series, form: str) -> pd.Series:
    """Return the cells that are dates in the format `form`. A week becomes its Monday."""
    if re.search("%[UVW]", form) and not re.search("%[aAuw]", form):
        text, form = text + " 1", f"{form} %u"
    timed = text[text.str.contains(":")]
    in_utc = len(timed) > 1 and timed.str.extract(_OFFSET)[1].nunique(dropna=False) > 1
    if in_utc and text.str.extract(r"(\d\d:[\d:.]+)")[0].nunique() == 1:
        # One time of day means days, which stay whole across a change to summer time.
        text, in_utc = text.str.replace(_OFFSET, r"\1", regex=True), False
        form = re.sub(" ?%z", "", form)
    try:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=in_utc).dropna()
    except (ValueError, re.error) as error:
        raise ValueError(f"Cannot read dates in the format {form!r}: {error}") from error
    return _with_centuries(dates) if "%y" in form and len(dates) else dates


def column_dates(text: pd.Series, date_format: str | None) -> pd.Series | None:
    """Return the cells that are dates, or None if most are not."""
    if date_format:
        given = dates_in(text, date_format)
        if mostly(given, text):
            return given
    sample = text.head(_SAMPLE)
    if not mostly(sample[sample.str.contains(r"\d[^\d.,]|[^\d.,]\d|\d\.\d+\.\d")], sample):
        return None
    if mostly(_quarters(sample), sample):
        return _quarters(text)
    formats = [form for form in _likely_formats(sample) if len(dates_in(sample, form))]
    readings = best_readings(
        _plausible({form: dates_in(text, form) for form in formats}, text), text
    )
    if not readings:
        return None
    dates, *others = readings.values()
    for other in others:
        if not dates.equals(other):
            raise ValueError(
                f"Column {text.name!r} holds {first_difference(text, dates, other)}, and no date "
                "in it shows the order of day, month and year. Give `date_format` (--date-format) "
                f"as {' or '.join(map(repr, readings))}."
            )
    return dates


def _plausible(readings: dict[str, pd.Series], text: pd.Series) -> dict[str, pd.Series]:
    """Drop a year-first reading that only fits because most days, such as 31, are also years."""

    def turns(dates: pd.Series) -> int:
        steps = dates.diff().dt.total_seconds()
        return min((steps < 0).sum(), (steps > 0).sum())

    def loses(form: str, dates: pd.Series, usual: pd.Series) -> bool:
        # With slashes or points the year comes last by custom, so days in one month are days.
        if "-" not in form and turns(dates) == turns(usual):
            return dates.max() - dates.min() >= usual.max() - usual.min()
        return turns(dates) > 2 * turns(usual)

    year_last = [got for form, got in readings.items() if form[:2] != "%y" and mostly(got, text)]
    return {
        form: dates
        for form, dates in readings.items()
        if form[:2] != "%y" or not any(loses(form, dates, usual) for usual in year_last)
    }


def _likely_formats(sample: pd.Series) -> list[str]:
    examples = sample.iloc[[0, len(sample) // 2, -1]]
    if examples.str.match(r"\d{4}-\d\d(?:-\d\d|$)").any():
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when `dayfirst` cannot hold
        guesses = {guess_datetime_format(*case) for case in product(examples, (False, True))}
    with_year = [form for form in guesses if form and "%Y" in form and not _year_day(form)]
    # May is both a full and a short name, so a guess from it tells neither.
    names = {form.replace("%B", "%b") for form in with_year}
    others = [form for form in _OTHER_FORMATS if any(_fits(cell, form) for cell in examples)]
    return sorted({*with_year, *names, *others})


def _fits(cell: str, form: str) -> bool:
    return "%V" in form or pd.notna(pd.to_datetime(cell, format=form, errors="coerce"))


def _year_day(form: str) -> bool:
    return form.startswith("%Y") and form[3:5] == "%d"


def _quarters(text: pd.Series) -> pd.Series:
    for spelling, plain in _QUARTERS:
        text = text.str.replace(spelling, plain, regex=True)
    text = text[text.str.fullmatch(r"\d{4}Q[1-4]")]
    return pd.Series(pd.PeriodIndex(text, freq="Q").to_timestamp(), text.index)


def _with_centuries(dates: pd.Series) -> pd.Series:
    """Keep dates with two-digit years together, as late as they can be without being far ahead."""
    years = np.unique(dates.dt.year % 100)
    if len(years) == 100:
        raise ValueError(
            f"Column {dates.name!r} holds every two-digit year, so nothing shows where it begins. "
            "Write its years with four digits."
        )
    limit = date.today().year + _YEARS_AHEAD
    last = limit - (limit - years[np.diff(years, append=years[0] + 100).argmax()]) % 100
    shifts = last - (last - dates.dt.year) % 100 - dates.dt.year
    moved = (part + pd.DateOffset(years=shift) for shift, part in dates.groupby(shifts))
    return pd.concat(moved).reindex(dates.index)
