"""Finding the user's columns, and turning them into numeric features."""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayes_wtk.data.parameters import is_whole
from bayes_wtk.data.shapes import check_has_columns

Column = str | int
MAX_CATEGORIES = 500


def as_frame(X: Any) -> pd.DataFrame:
    """Return `X` as a DataFrame with text column names; an array's are x0, x1, ..."""
    if sparse.issparse(X):
        raise TypeError("Sparse input is not supported: pass a DataFrame or a dense array.")
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if not isinstance(X, pd.DataFrame):
        if hasattr(X, "to_pandas"):
            return _sort_categories(as_frame(X.to_pandas()))
        values = np.asarray(X, dtype=object if isinstance(X, list) else None)
        if values.ndim != 2:
            raise ValueError(
                f"X must be a table, but is a {type(X).__name__} of shape {values.shape}. Reshape "
                "your data to (rows, columns), or make it a DataFrame."
            )
        if np.ma.is_masked(X):
            values = np.where(X.mask, np.nan, values)
        check_has_columns(values.shape)
        names = [f"x{position}" for position in range(values.shape[1])]
        X = pd.DataFrame(values, columns=names, copy=False).infer_objects()
    if X.columns.inferred_type != "string":
        X = X.rename(columns=str)
    if X.columns.has_duplicates:
        raise ValueError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
    return X


def find_name(name: Column, names: Sequence[str], role: str) -> str:
    """Return the one of `names` that `name` spells, or gives the position of."""
    names = list(names)
    if is_whole(name) and -len(names) <= name < len(names):
        return names[name]
    if str(name) in names:
        return str(name)
    folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f"Did you mean {folded[nearest[0]]!r}?" if nearest else f"Choose from {names[:30]}."
    raise ValueError(f"{role}: there is no {name!r}. {hint}")


def finite_numbers(column: pd.Series, what: str) -> np.ndarray:
    """Return `column` as floats, or raise an error that names the first row that is not one."""
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} holds complex numbers.")
    if _holds_dates(column):
        raise ValueError(f"{what} must hold numbers, but holds dates or durations.")
    numeric = column if column.dtype.kind in "fiub" else pd.to_numeric(column, errors="coerce")
    values = numeric.to_numpy(float)
    finite = np.isfinite(values)
    if not finite.all():
        row = int(np.argmin(finite))
        raise ValueError(
            f"{what} must hold finite numbers (no NaN or inf), but row {column.index[row]} holds "
            f"{str(column.iloc[row])!r}{_and_the_rest(~finite)}"
        )
    return values


def factorize(column: pd.Series, what: str, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Return each row's code and the distinct values, or name the first row that has no value."""
    try:
        codes, distinct = pd.factorize(column, sort=sort)
    except TypeError as error:
        kinds = sorted({type(value).__name__ for value in column})
        raise TypeError(
            f"{what} holds values of type {' and '.join(kinds)}, but each value in this argument "
            "must be a string, a number or a date, and all of one kind."
        ) from error
    if (codes < 0).any():
        raise ValueError(
            f"{what} is missing (NaN) in row {column.index[np.argmin(codes)]}"
            f"{_and_the_rest(codes < 0)}"
        )
    return codes, distinct


def distinct_labels(column: pd.Series) -> pd.Index:
    """Return the labels that occur, sorted, or in the order of a categorical column."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories().cat.categories
    return factorize(column, f"Column {column.name!r}", sort=True)[1]


def label_codes(column: pd.Series, labels: pd.Index) -> np.ndarray:
    """Return each row's position in `labels`, or -1 for a new label."""
    codes, present = factorize(column, f"Column {column.name!r}")
    return labels.get_indexer(present)[codes]


@dataclass(frozen=True)
class Source:
    """One column of the user's table, and the features made from it.

    A column of numbers is one feature. A column of categories has an indicator for each category
    but the first, which is the reference; `shares` are the categories' training frequencies.
    """

    name: str
    categories: pd.Index | None = None
    shares: np.ndarray | None = None

    @classmethod
    def fit(cls, column: pd.Series) -> Source:
        name = str(column.name)
        if column.dtype == object:
            column = column.infer_objects()
        if column.dtype.kind in "fiubc" or (column.dtype == object and _is_numeric(column)):
            return cls(name)
        if _holds_dates(column):
            raise ValueError(f"Column {name!r} holds dates. Use it as the time, or drop it.")
        categories = distinct_labels(column)
        shares = np.bincount(label_codes(column, categories)) / len(column)
        if not isinstance(column.dtype, pd.CategoricalDtype):
            _refuse_numbers_with_stray_text(column, categories, shares)
        if len(categories) > MAX_CATEGORIES:
            raise ValueError(
                f"Column {name!r} has {len(categories):,} categories, and the limit is "
                f"{MAX_CATEGORIES}. If it names units, pass it as `entity`; otherwise drop it."
            )
        return cls(name, categories, shares)

    @property
    def features(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories[1:]]

    @property
    def reference(self) -> Hashable | None:
        """The category that the others are compared with; None for a column of numbers."""
        return None if self.categories is None else self.categories[0]

    def encode(self, column: pd.Series) -> np.ndarray:
        """Return the (features, rows) values of `column`."""
        if self.categories is None or self.shares is None:
            return finite_numbers(column, f"Column {self.name!r}")[None]
        codes = label_codes(column, self.categories)
        indicators = (codes == np.arange(1, len(self.categories))[:, None]).astype(float)
        if (codes < 0).any():
            warnings.warn(
                f"Column {self.name!r} has categories that were not seen in training, such as "
                f"{column.iloc[np.argmin(codes)]!r}. They count as the average category.",
                stacklevel=2,
            )
            indicators[:, codes < 0] = self.shares[1:, None]
        return indicators


def _and_the_rest(is_wrong: np.ndarray) -> str:
    n_rows = is_wrong.sum()
    return f" ({n_rows} such rows). Drop or fill them." if n_rows > 1 else ". Drop or fill it."


def _sort_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Polars lists unordered categories as it met them, which must not choose the reference."""
    for name, column in frame.select_dtypes("category").items():
        if not column.cat.ordered:
            frame[name] = column.cat.reorder_categories(column.cat.categories.sort_values())
    return frame


def _holds_dates(column: pd.Series) -> bool:
    return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)


def _is_numeric(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column)
    return kind in {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}


def _refuse_numbers_with_stray_text(
    column: pd.Series, categories: pd.Index, shares: np.ndarray
) -> None:
    is_text = pd.to_numeric(categories, errors="coerce").isna()
    if 0 < shares[is_text].sum() < 0.2 or np.sum(~is_text) > max(10, 4 * is_text.sum()):
        found = "stored as text"
        if is_text.any():
            row = int(np.argmax(column.isin(categories[is_text])))
            found = f"and the text {column.iloc[row]!r} in row {column.index[row]}"
        raise ValueError(
            f"Column {column.name!r} holds numbers {found}. Make it numeric, or categorical if "
            "its values are labels."
        )
