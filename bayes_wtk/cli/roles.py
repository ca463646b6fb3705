"""From a table and the command's options to the rows, columns and family of a fit."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.cli.terms import evaluate, is_logarithm, named_columns, split_names
from bayes_wtk.cli.times import compact_format, read_times
from bayes_wtk.data.cells import MISSING_WORDS
from bayes_wtk.data.columns import Source, as_frame
from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.data.estimator import COUNT_FAMILIES, count_target
from bayes_wtk.data.timegrid import parse_times
from bayes_wtk.report.style import count, write_time

# A column that nobody asked for may not add more weights than this.
_MAX_UNASKED_CATEGORIES = 30
# Such as order_id and storeID, and the names that pandas gives an index.
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^index$)|[a-z]I[dD]$|^Unnamed: 0")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options as typed."""

    time: str
    target: str
    log_target: bool = False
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

    def labels(self, names: list[str]) -> list[str]:
        """Return those of a table's `names` that are to be read as text."""
        entity = [] if self.entity is None else [self.entity]
        return named_columns([*split_names(self.categorical), *entity], names)


@dataclass(frozen=True)
class Task:
    """What to fit. Rows are numbered from 1, below the header.

    Attributes
    ----------
    columns, terms : the estimators' arguments that name columns, and that add terms in time. A
        term that was not asked for, or against, is missing.
    family : a regression family, "categorical" or "binomial".
    is_logged : whether `y` is a logarithm that the command took.
    compact : the date format of times that the file spells as whole numbers.
    notes : sentences on the choices made, and on what was left out.
    """

    X: pd.DataFrame
    y: pd.Series
    future: pd.DataFrame | None
    columns: dict[str, Any]
    terms: dict[str, Any]
    family: str
    is_logged: bool
    compact: str | None
    notes: list[str]


def numbered(table: pd.DataFrame) -> pd.DataFrame:
    """Number the rows from 1, below the header, as messages do."""
    return as_frame(table).set_axis(pd.RangeIndex(1, len(table) + 1))


def assign_roles(table: pd.DataFrame, request: Request) -> Task:
    table = numbered(table)
    for name in request.labels(list(table.columns)):
        table[name] = _as_labels(table[name])
    for term in split_names(request.categorical):
        values = evaluate(term, table, "--categorical")[0]
        table[values.name] = values.convert_dtypes().astype("category")
    y, of_target = evaluate(request.target, table, "--target", request.log_target)
    is_logged = request.log_target or is_logarithm(request.target, list(table.columns))
    if y.dtype == "str":
        y = y.mask(y.str.lower().isin(set(MISSING_WORDS) - {"none", "-"}))
    taken, X, roles = set(of_target), table[[]].copy(), {}
    for role in ("time", "entity", "exposure", "trials"):
        if (term := getattr(request, role)) is not None:
            values, used = evaluate(term, table, f"--{role}")
            if values.name in X or values.name == y.name:
                raise ValueError(f"--{role}: {values.name!r} already has another role.")
            X[values.name], roles[role] = values, str(values.name)
            taken |= used
    time = roles["time"]
    compact = compact_format(X[time])
    X[time] = read_times(X[time], compact)

    features, static, unused = _features(table, request, taken, of_target, roles)
    X = pd.concat([X, features], axis="columns")
    for column in (y, *(X[name] for name in X)):
        _refuse_two_spellings(column)
    observed, future, notes = _usable_rows(X, y, roles)
    y = y[observed]
    if y.dtype.kind == "f" and (y % 1 == 0).all() and y.abs().max() < 2**53:
        y = y.astype(int)
    family, why = _choose_family(y, request)
    if family in COUNT_FAMILIES:
        count_target(y)
    notes.insert(0, f"Family: {family}, {why}.")
    if compact is not None:
        first = X[time].first_valid_index()
        notes.append(f"Time: {table[time][first]:.0f} is read as {write_time(X[time][first])}.")
    if unused:
        notes.append(f"Not used: {'; '.join(f'{name} ({why})' for name, why in unused.items())}.")
    columns = roles | ({"static": static} if static else {})
    ahead = X[future] if future.any() else None
    terms = _time_terms(request)
    return Task(X[observed], y, ahead, columns, terms, family, is_logged, compact, notes)


def _as_labels(column: pd.Series) -> pd.Series:
    """Make labels numbers, which sort 2 before 10, if each is plainly a different whole one."""
    if column.dtype != "str":
        return column
    present = column.mask(column.str.lower().isin(MISSING_WORDS))
    labels = present.dropna().drop_duplicates()
    if labels.empty or not labels.str.fullmatch(r"[-+]?\d[\d.,:/ -]*").all():
        return column  # among words, NA may be North America
    is_plain = labels.str.fullmatch(r"(0|-?[1-9][0-9]{0,14})(\.0)?").all()
    return pd.to_numeric(present) if is_plain and pd.to_numeric(labels).is_unique else present


def _features(
    table: pd.DataFrame,
    request: Request,
    taken: set[str],
    of_target: set[str],
    roles: dict[str, str],
) -> tuple[pd.DataFrame, Any, dict[str, str]]:
    """Return the features, the estimators' `static`, and why each other column is not used."""
    dropped = [evaluate(term, table, "--drop")[0].name for term in split_names(request.drop)]
    if needed := taken.intersection(dropped):
        raise ValueError(f"--drop: {min(needed)!r} already has another role.")
    unused = dict.fromkeys(dropped, "dropped")
    if request.features is None:
        rest = [name for name in table.columns if name not in taken and name not in dropped]
        unused |= {name: why for name in rest if (why := _why_not_a_feature(table[name]))}
        terms = [name for name in rest if name not in unused]
    else:
        terms = split_names(request.features)
    is_all_static = request.static.lower() == "all" and request.static not in table
    asked = [] if is_all_static else split_names(request.static)
    static_terms = [term for term in asked if term.lower() != INTERCEPT]
    features, static = {}, [INTERCEPT] if asked != static_terms else []
    for term in [*terms, *static_terms]:
        values, used = evaluate(term, table, "--static" if term in asked else "--features")
        if values.name in roles.values() or used & of_target:
            raise ValueError(f"{term!r} cannot be a feature: it already has another role.")
        if values.name not in dropped:
            features[values.name] = values
            unused.pop(values.name, None)
            static += [str(values.name)] * (term in asked)
    return pd.DataFrame(features, table.index), "all" if is_all_static else static, unused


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
        numbers = present.to_numpy(float)
        if len(numbers) > 2 and (np.diff(numbers) == 1).all():
            return "numbers the rows"
        is_id = _ID_NAME.search(str(column.name)) and (numbers == numbers.round()).all()
        return "an identifier: see --entity and --categorical" if is_id else None
    if column.dtype == "category":
        return None
    if _names_the_rows(present):
        return "names the rows"
    if len(Source.fit(present).features) >= _MAX_UNASKED_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {n_distinct} categories. If it names the units followed "
            "over time, pass it as --entity; otherwise --drop it, or list it in --features."
        )
    return None


def _names_the_rows(column: pd.Series) -> bool:
    """Return whether most rows have a text of their own. Numbers with stray words do not count."""
    if column.dtype != "str":
        return False
    texts = pd.Series(column.unique())
    n_words = pd.to_numeric(texts, errors="coerce").isna().sum()
    return len(texts) > max(len(column) / 2, 5) and n_words > 0.2 * len(texts)


def _refuse_two_spellings(column: pd.Series) -> None:
    if column.dtype != "str":
        return
    labels = column.dropna().drop_duplicates()
    keys = labels.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if keys.duplicated().any():
        twins = labels[keys == keys[keys.duplicated()].iloc[0]].head(2)
        found = " and ".join(f"{label!r} in row {row}" for row, label in twins.items())
        raise ValueError(
            f"Column {column.name!r} holds {found}. Spell them alike or, if they are different "
            "labels, list the column in --categorical."
        )


def _usable_rows(
    X: pd.DataFrame, y: pd.Series, roles: dict[str, str]
) -> tuple[pd.Series, pd.Series, list[str]]:
    """Return which rows to fit, which to forecast, and a note on the others."""
    time = X[roles["time"]].dropna()
    when = pd.Series(parse_times(time), time.index).reindex(X.index)
    is_ahead = y.isna() & (when > when[y.notna()].max())
    faults = {f"no {name}": column.isna() for name, column in X.items()}
    faults[f"no {y.name}"] = y.isna() & ~is_ahead
    for name in (roles.get("exposure"), roles.get("trials")):
        if name is not None:
            faults[f"{name} of 0"] = X[name] == 0
    table = pd.DataFrame(faults)
    left_out = table.any(axis="columns")
    causes = ", ".join(
        f"{n:,} with {cause} ({'first in ' * (n > 1)}row {table[cause].idxmax()})"
        for cause, n in table.sum().items()
        if n
    )
    observed, future = ~left_out & ~is_ahead, ~left_out & is_ahead
    if not observed.any():
        raise ValueError(f"No row is complete: there are {causes}.")
    notes = []
    if left_out.any():
        notes.append(f"Left out {left_out.sum():,} of {count(len(X), 'row')}: {causes}.")
    return observed, future, notes


def _choose_family(y: pd.Series, request: Request) -> tuple[str, str]:
    n_distinct = y.nunique()
    if len(y) == 1:
        raise ValueError("The table has one complete row, which is too few to fit.")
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
    if _names_the_rows(y):
        raise ValueError(
            f"The target {y.name!r} holds text, such as {y.iloc[0]!r}, that differs in most rows. "
            "Make it numeric or, if these are classes, list it in --categorical."
        )
    if Source.fit(y).categories is not None or (n_distinct == 2 and y.dtype.kind != "f"):
        return "categorical", f"as {y.name} has {n_distinct} classes"
    if y.dtype.kind in "iu" and y.min() >= 0:
        return "negative_binomial", (
            f"as {y.name} is whole and never negative, like a count. If it is a measurement, pass "
            "--family gaussian"
        )
    return "gaussian", f"as {y.name} is continuous (--family chooses another)"
