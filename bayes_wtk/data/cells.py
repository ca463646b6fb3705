"""Columns of text as numbers and dates, with no guess where two readings differ.

DuckDB's own typing is not used: it reads 03/04/2020 day first and 1.234 as a fraction without a
word, and knows no quarters, month names or decimal commas.
"""

from __future__ import annotations

import warnings
from itertools import product

import pandas as pd
from pandas.tseries.api import guess_datetime_format

# Missing in a column of numbers or dates. Among labels they stay: NA may be North America.
MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", ".", "?")

_SPACES = " \u00a0\u202f'’"
_CURRENCY = "[$€£¥]"
_QUARTERS = (r"^(\d{4})[ \-/:]?[Qq]([1-4])$", r"\1Q\2"), (r"^[Qq]([1-4])[ \-/]?(\d{4})$", r"\2Q\1")
# The formats that pandas does not guess: those with two-digit years, or without a day.
_OTHER_FORMATS = [
    *(
        f"{mark.join(order)}{mark}%y"
        for order, mark in product((("%d", "%m"), ("%m", "%d")), "/.-")
    ),
    *("%d-%b-%y", "%b-%y", "%b %Y", "%B %Y", "%b-%Y", "%m/%Y", "%m-%Y", "%YM%m"),
]
_SAMPLE = 200


def convert_columns(
    cells: pd.DataFrame, sep: str, decimal: str | None, date_format: str | None
) -> pd.DataFrame:
    """Return `cells` with each column as numbers, dates or text.

    A column with a few stray words stays text, its other cells respelled the plain way, so that
    whatever uses it can name the word.
    """
    present = {
        name: column[~column.str.lower().isin(MISSING_WORDS)].dropna()
        for name, column in cells.items()
    }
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
    if date_format and not any(
        _mostly(_parse(text, date_format), text) for text in present.values()
    ):
        raise ValueError(f"No column has dates in the format {date_format!r}.")
    return table


def _mostly(values: pd.Series, text: pd.Series) -> bool:
    return len(values) > 0.8 * len(text)


def _best(readings: dict[str, pd.Series], text: pd.Series) -> dict[str, pd.Series]:
    """Keep the readings that explain the most cells, if that is most of the column."""
    most = max(map(len, readings.values()), default=0)
    return {key: got for key, got in readings.items() if len(got) == most and _mostly(got, text)}


def _number_readings(text: pd.Series, marks: str) -> dict[str, pd.Series]:
    return _best({mark: _numbers(text, mark) for mark in marks}, text)


def _numbers(text: pd.Series, mark: str) -> pd.Series:
    """Return the cells that are numbers when `mark` is the decimal mark."""
    if len(text) and text.iloc[0].endswith("%"):
        return _numbers(text[text.str.endswith("%")].str.rstrip("% \u00a0"), mark) / 100
    for symbol in text.head(1).str.findall(_CURRENCY).explode().dropna():
        text = text.str.replace(symbol, "").str.strip()
    text = text.str.replace("−", "-")
    group = f"[{_SPACES}{',' if mark == '.' else '.'}]"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+)"
    number = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
    text = text[text.str.fullmatch(rf"[+-]?(?:{number}|inf|infinity)", case=False)]
    plain = text.str.replace(group, "", regex=True).str.replace(",", ".").str.lstrip("+")
    whole_numbers = plain.str.fullmatch(r"-?[0-9]{1,18}").all()
    return plain.astype("int64[pyarrow]" if whole_numbers else "double[pyarrow]").astype(
        "int64" if whole_numbers else "float64"
    )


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
        given = _parse(text, date_format)
        if _mostly(given, text):
            return given
    sample = text.head(_SAMPLE)
    if not _mostly(sample[sample.str.contains(r"\d[^\d.,]|[^\d.,]\d|\d\.\d+\.\d")], sample):
        return None
    if _mostly(_quarters(sample), sample):
        return _quarters(text)
    formats = [form for form in _likely_formats(sample) if len(_parse(sample, form))]
    readings = _best({form: _parse(text, form) for form in formats}, text)
    if not readings:
        return None
    (form, dates), *others = readings.items()
    for other_form, other in others:
        if not dates.equals(other):
            raise ValueError(
                f"Column {text.name!r} holds {_first_difference(text, dates, other)}, and no date "
                "in it shows whether the day or the month comes first. Give `date_format` "
                f"(--date-format) as {form!r} or {other_form!r}."
            )
    return dates


def _likely_formats(sample: pd.Series) -> list[str]:
    examples = sample.iloc[[0, len(sample) // 2, -1]]
    if examples.str.match(r"\d{4}-\d\d(?:-\d\d|$)").any():
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when `dayfirst` cannot hold
        guesses = {guess_datetime_format(*case) for case in product(examples, (False, True))}
    with_year = [form for form in guesses if form and "%Y" in form and not _year_day(form)]
    # May is both a full and a short name, so a guess from it tells neither.
    names = {form.replace("%B", "%b") for form in with_year}
    return sorted({*with_year, *names}) or _OTHER_FORMATS


def _year_day(form: str) -> bool:
    return form.startswith("%Y") and form[3:5] == "%d"


def _parse(text: pd.Series, form: str) -> pd.Series:
    offsets = text[text.str.contains(":")].str.extract(
        r":\d\d(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)$", expand=False
    )
    in_utc = offsets.nunique(dropna=False) > 1
    return pd.to_datetime(text, format=form, errors="coerce", utc=in_utc).dropna()


def _quarters(text: pd.Series) -> pd.Series:
    for spelling, plain in _QUARTERS:
        text = text.str.replace(spelling, plain, regex=True)
    text = text[text.str.fullmatch(r"\d{4}Q[1-4]")]
    return pd.Series(pd.PeriodIndex(text, freq="Q").to_timestamp(), text.index)


def _first_difference(text: pd.Series, one: pd.Series, other: pd.Series) -> str:
    row = one.ne(other).idxmax()
    return f"{text[row]!r} in row {row + 1}"
