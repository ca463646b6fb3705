"""Tables as people save them: delimited text, spreadsheets and Parquet."""

from __future__ import annotations

import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from bayes_wtk.data.atomic import FilePath
from bayes_wtk.data.cells import check_decimal, convert_columns, read_text, tidy
from bayes_wtk.data.columns import find_name
from bayes_wtk.data.headers import header_row

_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def read_table(
    path: FilePath,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    date_format: str | None = None,
    labels: Sequence[str] | Callable[[list[str]], Sequence[str]] = (),
) -> pd.DataFrame:
    """Read delimited text, the first table in an .xlsx file, or a .parquet file.

    Titles above the header, empty rows and spaces around cells are dropped. A column becomes
    numbers or dates if all its cells are; months and quarters become their first days. What can
    be read in two ways is an error that names the argument which settles it.

    Parameters
    ----------
    sep : the character between cells; found from the file by default.
    decimal : "." or ","; the other one, and spaces, may separate thousands.
    encoding : of a text file, such as "cp1252" or "utf-16".
    date_format : as for `strptime`, such as "%d/%m/%Y".
    labels : the columns to keep as text, so that 007 and 7 stay apart; or a function that picks
        them from the header's names.
    """
    path = Path(path)
    check_decimal(decimal)
    if path.suffix.lower() == ".parquet":
        # As floats, long whole numbers with gaps would lose their last digits.
        table = pd.read_parquet(path, to_pandas_kwargs={"integer_object_nulls": True})
        table = table.reset_index(drop=table.index.names == [None])
        table = table.rename(columns=str)
        cells, sep = table.select_dtypes(["str", "object"]).apply(tidy), ","
    else:
        if path.suffix.lower() == ".xlsx":
            cells, sep = _sheet_cells(path, decimal or "."), ","
        else:
            cells, sep = _text_cells(path, "\t" if sep == r"\t" else sep, encoding)
        table = cells = _under_header(cells, path)
    names = table.columns.tolist()
    asked = labels(names) if callable(labels) else [labels] if isinstance(labels, str) else labels
    kept = [find_name(name, names, "labels") for name in asked]
    converted = convert_columns(
        cells.drop(columns=kept, errors="ignore"), sep, decimal, date_format
    )
    table[converted.columns] = converted
    for name in kept:
        column = table[name]
        table[name] = tidy(column.convert_dtypes() if column.dtype.kind == "f" else column)
    return table


def _sheet_cells(path: Path, decimal: str) -> pd.DataFrame:
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            options = {"header": None, "dtype": object, "na_filter": False}
            sheets = (pd.read_excel(book, name, **options) for name in book.sheet_names)
            sheet = next((sheet for sheet in sheets if min(sheet.shape) > 1), None)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise ValueError(f"{path.name} is not a complete .xlsx file: {error}") from error
    if sheet is None:
        raise ValueError(f"No sheet of {path.name} holds a table with rows of data.")
    # Numbers are spelled as those typed as text are, so that one reading serves both.
    return sheet.map(lambda c: str(c).replace(".", decimal) if isinstance(c, float) else c)


def _text_cells(path: Path, sep: str | None, encoding: str) -> tuple[pd.DataFrame, str]:
    if sep is not None and len(sep) != 1:
        raise ValueError(f"The separator (`sep`, --sep) must be one character, not {sep!r}.")
    text = read_text(path, encoding)
    try:
        sep, width = _dialect(text, sep)
        # pandas splits: DuckDB, when it pads short lines, drops all after an unclosed quote.
        cells = pd.read_csv(
            io.StringIO(text),
            sep=sep,
            names=range(width),
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
        )
    except (duckdb.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"{path.name} cannot be split into cells ({str(error).splitlines()[0]}). Look for an "
            "unclosed quote, or name the separator with `sep` (--sep)."
        ) from error
    return cells, sep


def _dialect(text: str, sep: str | None) -> tuple[str, int]:
    """Return the separator, and the number of cells in the longest line."""
    # DuckDB gets a copy: it takes one kind of line end, and reads [ ] * in a name as a pattern.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        copy = Path(folder, "table.csv")
        copy.write_text(text, encoding="utf-8", newline="\n")
        return database.execute(
            "SELECT Delimiter, len(Columns) FROM sniff_csv(?, all_varchar = true, comment = '', "
            f"null_padding = true, sample_size = -1{', sep = ?' if sep else ''})",
            [str(copy), sep] if sep else [str(copy)],
        ).fetchall()[0]


def _under_header(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the rows below the header, named by it, with NaN for an empty cell."""
    cells = cells.apply(tidy).dropna(how="all")
    if len(cells) < 2:
        raise ValueError(f"{path.name} has no rows of data.")
    at = header_row(cells)
    if at is None:
        raise ValueError(f"{path.name} has no header: its first row must name the columns.")
    if at == len(cells) - 1:
        raise ValueError(f"{path.name} has no rows of data.")
    names, body = cells.iloc[at], cells.iloc[at + 1 :].reset_index(drop=True)
    used = names.notna() | body.notna().any()
    names, body = names[used], body.loc[:, used]
    if len(names) == 1:
        raise ValueError(
            f"{path.name} reads as one column, {names.iloc[0][:60]!r}. Name the separator with "
            "`sep` (--sep)."
        )
    # pandas and R leave the first column, their index, unnamed.
    names.iloc[:1] = names.iloc[:1].fillna("index")
    if names.hasnans:
        extra = body.loc[:, names.isna()].iloc[:, 0].dropna()
        raise ValueError(
            f"Row {extra.index[0] + 1} of {path.name} has a cell, {extra.iloc[0]!r}, in a column "
            "that the header does not name."
        )
    if names.duplicated().any():
        raise ValueError(
            f"{path.name} has two columns named {names[names.duplicated()].iloc[0]!r}."
        )
    return body.set_axis(names.tolist(), axis="columns")
