"""From a table and the command's options to the rows, columns and family of a fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.cli.terms import evaluate, split_names
from bayes_wtk.data.cells import MISSING_WORDS
from bayes_wtk.data.columns import Source, as_frame, finite_numbers
from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.data.timegrid import parse_times
from bayes_wtk.report.style import count

# A column that nobody asked for may not add more weights than this.
_MAX_UNASKED_CATEGORIES = 30


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options as typed."""

    time: str
    target: str
    features: str | None = None
    static: str = ""
    categorical: str = ""
    drop: str = ""
    entity: str | None = None
    exposure: str | None = None
    trials: str | None = None
    family: str | None = None
    season: str | None = None
    trend: bool | None = None
    lags: int | None = None


@dataclass(frozen=True)
class Task:
    """What to fit. Rows are numbered from 1, below the header.

    Attributes
    ----------
    columns, terms : the estimators' arguments that name columns, and that add terms in time. A
        term that was not asked for, or against, is missing.
    family : a regression family, "categorical" or "binomial".
    notes : sentences on the choices made, and on what was left out.
    """

    X: pd.DataFrame
    y: pd.Series
    future: pd.DataFrame | None
    columns: dict[str, Any]
    terms: dict[str, Any]
    family: str
    notes: list[str]


def assign_roles(table: pd.DataFrame, request: Request) -> Task:
    table = as_frame(table).set_axis(pd.RangeIndex(1, len(table) + 1))
    for term in split_names(request.categorical):
        values = evaluate(term, table, "--categorical")[0]
        table[values.name] = values.convert_dtypes().astype("category")
    y, taken = evaluate(request.target, table, "--target")
    if y.dtype == "str":
        y = y.mask(y.str.lower().isin(set(MISSING_WORDS) - {"none", "-"}))
    of_target, X, roles = set(taken), table[[]].copy(), {}
    for role in ("time", "entity", "exposure", "trials"):
        if (term := getattr(request, role)) is not None:
            values, used = evaluate(term, table, f"--{role}")
            if values.name in X or values.name == y.name:
                raise ValueError(f"--{role}: {values.name!r} already has another role.")
            X[values.name], roles[role] = values, str(values.name)
            taken |= used

    dropped = [evaluate(term, table, "--drop")[0].name for term in split_names(request.drop)]
    unused = dict.fromkeys(dropped, "dropped")
    if request.features is None:
        rest = [name for name in table.columns if name not in taken and name not in dropped]
        unused |= {name: why for name in rest if (why := _why_not_a_feature(table[name]))}
        terms = [name for name in rest if name not in unused]
    else:
        terms = split_names(request.features)
    is_all_static = request.static == "all" and "all" not in table
    static = [] if is_all_static else split_names(request.static)
    static_names = [INTERCEPT] if INTERCEPT in static else []
    for term in [*terms, *(term for term in static if term != INTERCEPT)]:
        values, used = evaluate(term, table, "--static" if term in static else "--features")
        if used & of_target or values.name in roles.values():
            raise ValueError(f"{term!r} cannot be a feature: it already has another role.")
        if values.name not in dropped:
            X[values.name] = values
            unused.pop(values.name, None)
            static_names += [str(values.name)] * (term in static)

    observed, future, notes = _usable_rows(X, y, roles)
    y = y[observed]
    if y.dtype.kind == "f" and (y % 1 == 0).all() and y.abs().max() < 2**53:
        y = y.astype(int)
    family, why = _choose_family(y, request)
    if unused:
        notes.append(f"Not used: {'; '.join(f'{name} ({why})' for name, why in unused.items())}.")
    columns: dict[str, Any] = dict(roles)
    if is_all_static or static_names:
        columns["static"] = "all" if is_all_static else static_names
    ahead = X[future] if future.any() else None
    notes.insert(0, f"Family: {family}, {why}.")
    return Task(X[observed], y, ahead, columns, _time_terms(request), family, notes)


def _time_terms(request: Request) -> dict[str, Any]:
    season: Any = request.season
    if season not in (None, "auto", "none"):
        season = pd.to_numeric(split_names(season), errors="coerce").tolist()
        if not season or np.isnan(season).any():
            raise ValueError(
                f"--season takes periods in steps, auto or none, not {request.season!r}."
            )
    terms = {"season": season, "trend": request.trend, "lags": request.lags}
    return {name: None if v == "none" else v for name, v in terms.items() if v is not None}


def _why_not_a_feature(column: pd.Series) -> str | None:
    present = column.dropna()
    if len(present) < len(column) / 2:
        return "mostly empty"
    if column.dtype.kind == "M":
        return "dates"
    n_distinct = present.nunique()
    if n_distinct == 1:
        return "constant"
    if pd.api.types.is_numeric_dtype(column):
        is_row_number = len(present) > 2 and (np.diff(present.astype(float)) == 1).all()
        return "numbers the rows" if is_row_number else None
    if column.dtype == "category":
        return None
    if (
        n_distinct > max(len(present) / 2, 5)
        and pd.to_numeric(present, errors="coerce").isna().all()
    ):
        return "names the rows"
    if len(Source.fit(present).features) >= _MAX_UNASKED_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {n_distinct} categories. If it names the units followed "
            "over time, pass it as --entity; otherwise --drop it, or list it in --features."
        )
    return None


def _usable_rows(
    X: pd.DataFrame, y: pd.Series, roles: dict[str, str]
) -> tuple[pd.Series, pd.Series, list[str]]:
    """Return which rows to fit, which to forecast, and a note on the others."""
    time = X[roles["time"]].dropna()
    if time.dtype == "str":
        # A stray word, such as Total, leaves numbers as text: name it, and not the first number.
        numbers = pd.to_numeric(time, errors="coerce")
        if numbers.notna().mean() > 0.5:
            finite_numbers(time, f"The time column {time.name!r}")
    when = pd.Series(parse_times(time), time.index).reindex(X.index)
    is_ahead = y.isna() & (when > when[y.notna()].max())
    faults = {f"no {name}": column.isna() for name, column in X.items()}
    faults[f"no {y.name}"] = y.isna() & ~is_ahead
    for name in (roles.get("exposure"), roles.get("trials")):
        if name is not None:
            faults[f"{name} of 0"] = X[name] == 0
    table = pd.DataFrame(faults)
    left_out = table.any(axis="columns")
    causes = ", ".join(f"{n:,} with {cause}" for cause, n in table.sum().items() if n)
    observed, future = ~left_out & ~is_ahead, ~left_out & is_ahead
    if not observed.any():
        raise ValueError(f"No row is complete: there are {causes}.")
    notes = []
    if left_out.any():
        notes.append(f"Left out {left_out.sum():,} of {count(len(X), 'row')}: {causes}.")
    return observed, future, notes


def _choose_family(y: pd.Series, request: Request) -> tuple[str, str]:
    n_distinct = y.nunique()
    if n_distinct == 1:
        raise ValueError(f"The target {y.name!r} is constant: it is {y.iloc[0]} in every row.")
    if request.trials is not None:
        if request.family not in (None, "categorical"):
            raise ValueError(f"--trials makes the family binomial, and not {request.family}.")
        return "binomial", "as there are trials"
    if request.family is not None:
        return request.family, "as asked"
    if request.exposure is not None:
        return "negative_binomial", "as there is an exposure"
    if Source.fit(y).categories is not None or (n_distinct == 2 and y.dtype.kind != "f"):
        return "categorical", f"as {y.name} has {n_distinct} classes"
    if y.dtype.kind in "iu" and y.min() >= 0:
        return "negative_binomial", f"as {y.name} holds counts (--family chooses another)"
    return "gaussian", f"as {y.name} is continuous (--family chooses another)"
