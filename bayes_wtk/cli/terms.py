"""Columns as a command line names them: in any letter case, or as a^2, a*b and log(a)."""

from __future__ import annotations

import csv
import re

import numpy as np
import pandas as pd

from bayes_wtk.data.columns import find_name, finite_numbers


def split_names(text: str) -> list[str]:
    """Split at commas; a name that holds one goes in double quotes."""
    return [
        name.strip() for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()
    ]


def evaluate(term: str, table: pd.DataFrame, option: str) -> tuple[pd.Series, set[str]]:
    """Return a term's values, named as the table spells it, and the columns that it uses."""
    term = term.strip()
    spelled = [name for name in table.columns if _loosely(name) == _loosely(term)]
    if term in table.columns or len(spelled) == 1:
        name = term if term in table.columns else spelled[0]
        return table[name], {name}
    if (logged := re.fullmatch(r"log\(([^()]+)\)", term)) is not None:
        values, used = _numbers(logged[1], table, option)
        if (values <= 0).any():
            row = (values <= 0).idxmax()
            raise ValueError(
                f"{option}: {term} needs values above 0, but row {row} has {values[row]:g}."
            )
        return np.log(values).rename(f"log({values.name})"), used
    if (product := re.fullmatch(r"([^*]+)\*([^*].*)", term)) is not None:
        (left, used), (right, more) = (_numbers(part, table, option) for part in product.groups())
        return (left * right).rename(f"{left.name}*{right.name}"), used | more
    if (power := re.fullmatch(r"(.+?)(?:\^|\*\*)(\d)", term)) is not None:
        values, used = _numbers(power[1], table, option)
        return (values ** int(power[2])).rename(f"{values.name}^{power[2]}"), used
    name = find_name(term, table.columns, option)
    return table[name], {name}


def _numbers(term: str, table: pd.DataFrame, option: str) -> tuple[pd.Series, set[str]]:
    values, used = evaluate(term, table, option)
    finite_numbers(values.dropna(), f"{option}: column {values.name!r}")
    return values.astype(float), used


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
