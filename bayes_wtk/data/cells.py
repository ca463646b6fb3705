"""A file's text as numbers and dates, with no guess where two readings differ.

DuckDB's own typing is not used: it reads 03/04/2020 day first and 1.234 as a fraction without a
word, and knows no quarters, month names or decimal commas.
"""

from __future__ import annotations

import re
import warnings
from datetime import date
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

# Missing in a column of numbers or dates. Among labels they stay: NA may be North America.
MISSING_WORDS = (
    *("na", "n/a", "<na>", "nan", "nat", "null", "none", "-", ".", "?"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)

_GROUP_MARKS = " \u00a0\u202f'’"
_CURRENCY = "[$€£¥]"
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


def read_text(path: Path, encoding: str) -> str:
    not_text = ValueError(
        f"{path.name} is not text in the encoding {encoding}. Name its `encoding` (--encoding): "
        "Excel's CSV is often cp1252, and its Unicode Text is utf-16, which without a byte-order "
        "mark is utf-16-le or utf-16-be. If it is not a text file, save it as one."
    )
    try:
        text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise not_text from error
    if "\0" in text:  # UTF-16 and UTF-32 can decode as UTF-8, with NULs between the letters
        raise not_text
    if not text.strip():
        raise ValueError(f"{path.name} is empty.")
    return text


def tidy(text: pd.Series) -> pd.Series:
    """Remove the differences that a reader cannot see, and make an empty cell NaN."""
    text = text.astype("str").str.normalize("NFC").str.replace("\u00a0", " ").str.strip()
    return text.mask(text == "")


def convert_columns(
    cells: pd.DataFrame, sep: str, decimal: str | None, date_format: str | None
) -> pd.DataFrame:
    """Return `cells` with each column as numbers, dates, truth values or text.

    A column with a few stray words stays text, its other cells respelled the plain way, so that
    whatever uses it can name the word.
    """
    present = {
        name: column[~column.str.lower().isin(MISSING_WORDS)].dropna()
        for name, column in cells.items()
    }
    if date_format and not any(
        mostly(dates_in(text, date_format), text) for text in present.values()
    ):
        raise ValueError(
            f"No column has dates in the format {date_format!r}. In a format, 31/01/2020 is "
            "%d/%m/%Y."
        )
    readings = {name: _number_readings(text, decimal or ".,") for name, text in present.items()}
    marks_shown = {next(iter(found)) for found in readings.values() if len(found) == 1}
    table = cells.copy()
    for name, text in present.items():
        values = _dates(text, date_format) if date_format or not readings[name] else None
        if values is None and readings[name]:
            values = _choose_numbers(text, readings[name], marks_shown, sep)
        if text.empty:
            table[name] = float("nan")
        elif values is not None and len(values) == len(text):
            table[name] = values
        elif values is not None:
            table[name] = text.mask(text.index.isin(values.index), values.astype("str"))
        elif text.str.fullmatch("true|false", case=False).all():
            table[name] = (text.str.lower() == "true").astype("boolean")
    return table


def check_decimal(decimal: str | None) -> None:
    if decimal not in {None, ".", ","}:
        raise ValueError(f"The `decimal` mark (--decimal) must be '.' or ',', not {decimal!r}.")


def numbers_in(text: pd.Series, mark: str) -> pd.Series:
    """Return the cells that are numbers when `mark` is the decimal mark."""
    if len(text) and text.iloc[0].endswith("%"):
        return numbers_in(text[text.str.endswith("%")].str.rstrip("% "), mark) / 100
    for symbol in text.head(1).str.findall(_CURRENCY).explode().dropna():
        text = text.str.replace(symbol, "").str.strip()
    text = text.str.replace("−", "-")
    if text.str.endswith((")", "-")).any():  # accounts write a negative number as (5) or 5-
        text = text.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    group = f"[{_GROUP_MARKS}{',' if mark == '.' else '.'}]"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+)"
    number = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
    text = text[text.str.fullmatch(rf"[+-]?(?:{number}|inf|infinity)", case=False)]
    plain = text.str.replace(group, "", regex=True).str.replace(",", ".").str.lstrip("+")
    kind = "int64" if plain.str.fullmatch(r"-?[0-9]{1,18}").all() else "float64"
    return plain.astype(f"{kind}[pyarrow]").astype(kind)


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


def mostly(values: pd.Series, text: pd.Series) -> bool:
    return len(values) > 0.8 * len(text)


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


def _best(readings: dict[str, pd.Series], text: pd.Series) -> dict[str, pd.Series]:
    """Keep the readings that explain the most cells, if that is most of the column."""
    most = max(map(len, readings.values()), default=0)
    return {key: got for key, got in readings.items() if len(got) == most and mostly(got, text)}


def _number_readings(text: pd.Series, marks: str) -> dict[str, pd.Series]:
    return _best({mark: numbers_in(text, mark) for mark in marks}, text)


def _choose_numbers(
    text: pd.Series, readings: dict[str, pd.Series], marks_shown: set[str], sep: str
) -> pd.Series:
    first, *others = readings.values()
    if not others or first.equals(others[0]):
        return first
    if sep != "," and len(marks_shown) == 1:
        return readings[next(iter(marks_shown))]
    expects_point = sep == "," or (sep != ";" and not text.str.contains(",").any())
    if expects_point and "," not in marks_shown:
        return readings["."]
    raise ValueError(
        f"Column {text.name!r} holds {_first_difference(text, first, others[0])}, where the mark "
        "may be decimal or separate thousands. Name the `decimal` mark (--decimal)."
    )


def _dates(text: pd.Series, date_format: str | None) -> pd.Series | None:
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
    readings = _best(_plausible({form: dates_in(text, form) for form in formats}, text), text)
    if not readings:
        return None
    dates, *others = readings.values()
    for other in others:
        if not dates.equals(other):
            raise ValueError(
                f"Column {text.name!r} holds {_first_difference(text, dates, other)}, and no date "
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


def _first_difference(text: pd.Series, one: pd.Series, other: pd.Series) -> str:
    row = one.ne(other).idxmax()
    return f"{text[row]!r} in row {row + 1}"
