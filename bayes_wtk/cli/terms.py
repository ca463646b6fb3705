"""Columns as a command line names them: in any letter case, or as a^2, a*b and log(a)."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_wtk.data.columns import find_name, finite_numbers


class _Term(NamedTuple):
    operation: str  # "column", "log", "*" or "^"
    text: str = ""  # the column's name, or the exponent
    parts: tuple[_Term, ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names] or [self.text]


def split_names(text: str) -> list[str]:
    """Split at commas; a name that holds one goes in double quotes."""
    return [
        name.strip() for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()
    ]


def named_columns(terms: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return those of `names` that one of `terms` spells."""
    return [name for term in terms if (name := _spelled(term, names)) in names]


def is_logarithm(term: str, names: Sequence[str]) -> bool:
    """Return whether `term` takes a logarithm last, unlike log(a)*b or a column so named."""
    return _parse(term, names).operation == "log"


def evaluate(
    term: str, table: pd.DataFrame, option: str, log: bool = False
) -> tuple[pd.Series, set[str]]:
    """Return a term's values or their log, named as the table spells it, and the columns used."""
    parsed = _parse(term, list(table.columns))
    return _values(_Term("log", parts=(parsed,)) if log else parsed, table, option), {*parsed.names}


def _parse(term: str, names: Sequence[str]) -> _Term:
    """Read `term` with the fewest names, which may themselves hold brackets, * and ^."""

    def cost(reading: _Term) -> tuple[int, int]:
        unknown = [name for name in reading.names if name not in names]
        return len("".join(unknown)), len(reading.names)

    @cache
    def read(text: str) -> _Term:
        text = _spelled(text, names)
        readings = [_Term("column", text)]
        if logged := re.fullmatch(r"(?i)log\((.+)\)", text, re.DOTALL):
            readings.append(_Term("log", parts=(read(logged[1]),)))
        for star in re.finditer(r"(?<=.)\*(?=\s*\S)", text):
            readings.append(
                _Term("*", parts=(read(text[: star.start()]), read(text[star.end() :])))
            )
        if power := re.fullmatch(r"(.+?)(?:\^|\*\*)(\d)", text, re.DOTALL):
            readings.append(_Term("^", power[2], (read(power[1]),)))
        return min(readings, key=cost)

    return read(term)


def _values(term: _Term, table: pd.DataFrame, option: str) -> pd.Series:
    if term.operation == "column":
        return table[find_name(term.text, table.columns, option)]
    parts = [_values(part, table, option) for part in term.parts]
    for part in parts:
        finite_numbers(part.dropna(), f"{option}: column {part.name!r}")
    left, right = parts[0].astype(float), parts[-1].astype(float)
    if term.operation == "*":
        return (left * right).rename(f"{left.name}*{right.name}")
    if term.operation == "^":
        return (left ** int(term.text)).rename(f"{left.name}^{term.text}")
    if (left <= 0).any():
        row = (left <= 0).idxmax()
        raise ValueError(
            f"{option}: log({left.name}) needs values above 0, but row {row} has {left[row]:g}."
        )
    return np.log(left).rename(f"log({left.name})")


def _spelled(term: str, names: Sequence[str]) -> str:
    """Return the one of `names` that `term` spells, or else `term`."""
    if term in names:
        return term
    alike = [name for name in names if _loosely(name) == _loosely(term)]
    return alike[0] if len(alike) == 1 else term.strip()


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
