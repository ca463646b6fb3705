"""A file's text as numbers and dates, with no guess where two readings differ.

DuckDB's own typing is not used: it reads 03/04/2020 day first and 1.234 as a fraction without a
word, and knows no quarters, month names or decimal commas.
"""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from bayes_wtk.data.dates import column_dates, dates_in
from bayes_wtk.data.readings import best_readings, first_difference, mostly

# Missing in a column of numbers or dates. Among labels they stay: NA may be North America.
MISSING_WORDS = (
    *("na", "n/a", "<na>", "nan", "nat", "null", "none", "-", ".", "?"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)

_GROUP_MARKS = " \u00a0\u202f'’"
_CURRENCY = "[$€£¥]"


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
        values = column_dates(text, date_format) if date_format or not readings[name] else None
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


def _number_readings(text: pd.Series, marks: str) -> dict[str, pd.Series]:
    return best_readings({mark: numbers_in(text, mark) for mark in marks}, text)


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
        f"Column {text.name!r} holds {first_difference(text, first, others[0])}, where the mark "
        "may be decimal or separate thousands. Name the `decimal` mark (--decimal)."
    )
