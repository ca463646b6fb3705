"""The one description of a table that every table estimator works from.

Inside an estimator, feature j of a row is (x_j - center_j) / scale_j, and the first is always 1.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.data.columns import (
    Column,
    Source,
    as_frame,
    distinct_labels,
    find_name,
    finite_numbers,
    label_codes,
)
from bayes_wtk.data.lags import Lags, Recursion
from bayes_wtk.data.shapes import check_width
from bayes_wtk.data.time_terms import Season, TimeTerms
from bayes_wtk.data.timegrid import TimeGrid
from bayes_wtk.data.work import check_memory

INTERCEPT = "intercept"


class Rows(NamedTuple):
    """Any rows of a table as arrays, in the table's order."""

    x: np.ndarray  # (rows, features), scaled, column-major; column 0 is 1
    position: np.ndarray  # (rows,) time since the first training step, in typical gaps
    entity: np.ndarray | None  # (rows,) position in Design.entities; -1 for a new one
    exposure: np.ndarray | None  # (rows,)
    trials: np.ndarray | None  # (rows,)

    @property
    def sizes(self) -> np.ndarray:
        """(rows,) the exposure or the trials, or else 1."""
        given = self.trials if self.exposure is None else self.exposure
        return np.ones(len(self.position)) if given is None else given

    def take(self, index: np.ndarray) -> Rows:
        """Return the rows at the given positions."""
        columns: list[Any] = [None if column is None else column[index] for column in self]
        return Rows(*columns)


@dataclass(frozen=True)
class TrainingRows:
    """The rows that a fit uses, sorted by time."""

    rows: Rows
    index: np.ndarray  # (rows,) position in the user's table: y[index] lines up with these rows
    step: np.ndarray  # (rows,) position in Design.grid
    starts: np.ndarray  # (steps + 1,) step t holds the rows starts[t]:starts[t + 1]
    n_left_out: int  # rows with zero or missing exposure or trials, or too early for the lags


@dataclass(frozen=True)
class Roles:
    """The columns that are not features. A `time` of None means the index."""

    time: str | None
    entity: str | None
    exposure: str | None
    trials: str | None

    @classmethod
    def find(cls, frame: pd.DataFrame, **columns: Column | None) -> Roles:
        names = {
            role: None if column is None else find_name(column, frame.columns, role)
            for role, column in columns.items()
        }
        given = [name for name in names.values() if name is not None]
        if len(set(given)) < len(given):
            shared = max(given, key=given.count)
            roles = " and ".join(role for role, name in names.items() if name == shared)
            raise ValueError(f"Column {shared!r} is given as {roles}, but can have one role only.")
        return cls(**names)


def time_values(X: Any, time: Column | None) -> pd.Series | pd.Index:
    """Return the column of `X` that `time` names or, if that is None, its date index."""
    frame = as_frame(X)
    if time is not None:
        return frame[find_name(time, frame.columns, "time")]
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        return frame.index
    raise ValueError("Name the time column with `time=`, or give X a date or period index.")


@dataclass(frozen=True)
class Design:
    """What a fit learned about its table, and the way back to the user's units.

    Attributes
    ----------
    columns : every column of the training table.
    sources : the columns that are features.
    terms, lags : the features made from time and from the target, which follow the sources'.
    features : the weights' names; the first is "intercept".
    drifts : (features,) False for a static weight, and for a column that never varies.
    center, scale : (features,) the scaling. A drifting feature is centred only if the intercept
        drifts too, because otherwise centring would change the model.
    mean, spread : (features,) each feature's mean and standard deviation, in the user's units.
    jump : (features,) the distance between the values of a feature that has two; otherwise 0.
    first_varied : (features,) the first step by which the feature has taken two values: 0 for
        the intercept, and the number of steps for a constant column. A category also waits for
        its reference to occur.
    entities : the units' labels.
    """

    columns: tuple[str, ...]
    roles: Roles
    grid: TimeGrid
    sources: tuple[Source, ...]
    terms: TimeTerms
    lags: Lags | None
    features: tuple[str, ...]
    drifts: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    jump: np.ndarray
    first_varied: np.ndarray
    entities: pd.Index | None

    @classmethod
    def fit(
        cls,
        X: Any,
        *,
        time: Column | None = None,
        static: Column | Sequence[Column] | None = None,
        entity: Column | None = None,
        exposure: Column | None = None,
        trials: Column | None = None,
        season: Season = None,
        drifting_season: bool = False,
        trend: bool = False,
        lags: tuple[Lags, np.ndarray] | None = None,
        standardize: bool = True,
        sample_weight: np.ndarray | None = None,
    ) -> tuple[Design, TrainingRows]:
        """Describe `X`, and return its usable rows. `sample_weight` weights the scaling.

        `lags` gives empty `Lags`, and the numeric target of each row of `X` to fill them from.
        """
        frame = as_frame(X)
        roles = Roles.find(frame, time=time, entity=entity, exposure=exposure, trials=trials)
        n_given = len(frame)
        kept = informative = _informative_rows(frame, roles)
        if lags is not None and len(kept):
            earlier = frame.iloc[informative]
            kept = kept[_has_history(earlier, roles, max(lags[0].orders))]
        if len(kept) == 0:
            raise ValueError(f"X has no rows to fit (0 sample(s) usable out of {n_given}).")
        if len(kept) < n_given:
            frame = frame.iloc[kept]
        grid, step = TimeGrid.fit(time_values(frame, roles.time))
        if (step[1:] < step[:-1]).any():
            order = np.argsort(step, kind="stable")
            frame, step, kept = frame.iloc[order], step[order], kept[order]

        taken = vars(roles).values()
        sources = tuple(Source.fit(frame[name]) for name in frame.columns if name not in taken)
        entities = None if roles.entity is None else distinct_labels(frame[roles.entity])
        terms, history = TimeTerms.fit(grid, season, trend), None
        if lags is not None:
            history = lags[0].extended(_place(earlier, roles, grid, entities), lags[1][informative])
        groups = _groups(sources, terms, history)
        features = tuple(name for names in groups.values() for name in names)
        rows = _place(frame, roles, grid, entities, step)
        values = _encode(frame, rows, sources, terms, history)
        weight = None if sample_weight is None else sample_weight[kept]
        mean, spread, jump, first_change = _summarize(values, weight)
        for source in sources:
            if source.categories is not None:
                own = np.isin(features, source.features)
                reference = np.argmin(values[own].any(axis=0))
                first_change[own] = np.maximum(first_change[own], reference)
        first_varied = np.append(step, len(grid))[first_change]
        first_varied[0] = 0
        drifts = ~_static_mask(static, frame, groups) & (first_varied < len(grid))
        for group, names in terms.groups.items():
            drifts[np.isin(features, names)] &= group == "season" and drifting_season

        center = np.where(drifts[0] | ~drifts, mean, 0.0)
        scale = np.where(spread > 0, spread, np.where(mean == 0, 1.0, np.abs(mean)))
        if not standardize:
            center, scale = np.zeros_like(mean), np.ones_like(mean)
        center[0] = 0.0
        design = cls(
            columns=tuple(frame.columns),
            roles=roles,
            grid=grid,
            sources=sources,
            terms=terms,
            lags=history,
            features=features,
            drifts=drifts,
            center=center,
            scale=scale,
            mean=mean,
            spread=spread,
            jump=jump,
            first_varied=first_varied,
            entities=entities,
        )
        rows = design._scaled(rows, values)
        starts = np.searchsorted(step, np.arange(len(grid) + 1))
        return design, TrainingRows(rows, kept, step, starts, n_given - len(kept))

    def as_table(self, X: Any) -> pd.DataFrame:
        """Return `X` with the fit's columns. They are found by name; an array's, by position."""
        frame = as_frame(X)
        if not hasattr(X, "columns") and not isinstance(X, pd.Series):
            reason = "an array has the training table's columns, in their order"
            check_width(frame.shape[1], len(self.columns), reason)
            frame = frame.set_axis(self.columns, axis="columns")
        if len(frame) == 0:
            raise ValueError("X has no rows.")
        for name in self.columns:
            if name != self.roles.trials:
                find_name(name, frame.columns, "X lacks a column that the fit had")
        return frame

    def encode(self, X: Any) -> Rows:
        """Return any rows as arrays. Lags come from the known targets: see `unroll`."""
        frame = self.as_table(X)
        rows = _place(frame, self.roles, self.grid, self.entities)
        return self._scaled(rows, _encode(frame, rows, self.sources, self.terms, self.lags))

    def unroll(self, rows: Rows) -> Recursion | None:
        """Return how to predict `rows` if some of their lags lie in the future; otherwise None."""
        if self.lags is None:
            return None
        recursion, known = self.lags.unroll(rows)
        if (recursion.source < 0).all():
            return None
        made = np.concatenate([self.terms.encode(recursion.rows.position), known]).T
        last = slice(-made.shape[1], None)
        recursion.rows.x[:, last] = (made - self.center[last]) / self.scale[last]
        return recursion

    @property
    def planned(self) -> list[str]:
        """The columns whose future values only the user can give."""
        return [name for name in self.columns if name not in (self.roles.time, self.roles.entity)]

    def future(self, horizon: int) -> pd.DataFrame:
        """Return the rows of the next `horizon` steps, if time and entity are all they need."""
        roles, times = self.roles, self.grid.future(horizon)
        if needed := self.planned:
            raise ValueError(
                f"A forecast needs future values of {needed}: pass the future rows, not a horizon."
            )
        n_entities = 1 if self.entities is None else len(self.entities)
        _check_size(horizon * n_entities, len(self.features))
        frame = pd.DataFrame(index=times.repeat(n_entities))
        if self.entities is not None:
            frame[roles.entity] = np.tile(self.entities, horizon)
        return frame if roles.time is None else frame.reset_index(names=roles.time)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The features' names, by the column or term that they come from."""
        return _groups(self.sources, self.terms, self.lags)

    def to_user_units(self, weights: np.ndarray) -> np.ndarray:
        """Turn (..., features) weights on the scaled features into weights on the user's."""
        converted = weights / self.scale
        converted[..., 0] -= converted @ self.center
        return converted

    def label(self, weights: np.ndarray, **leading: Any) -> xr.DataArray:
        """Label (..., steps, features) weights; `leading` gives the first axes' coordinates."""
        coords = {**leading, "time": self.grid.labels, "feature": list(self.features)}
        return xr.DataArray(weights, coords=coords, dims=list(coords), name="weights")

    def select(self, name: str, role: str) -> np.ndarray:
        """Return the (features,) mask of the feature, or the source column, called `name`."""
        return _select(name, self.groups, role)

    def _scaled(self, rows: Rows, values: np.ndarray) -> Rows:
        values -= self.center[:, None]
        values /= self.scale[:, None]
        return rows._replace(x=values.T)


def _place(
    frame: pd.DataFrame,
    roles: Roles,
    grid: TimeGrid,
    entities: pd.Index | None,
    step: np.ndarray | None = None,
) -> Rows:
    """Return the rows without their features. Knowing their `step` saves reading the times."""
    return Rows(
        np.empty((len(frame), 0)),
        grid.locate(time_values(frame, roles.time)) if step is None else grid.positions[step],
        None if entities is None else label_codes(frame[roles.entity], entities),
        _sizes(frame, roles.exposure),
        _sizes(frame, roles.trials),
    )


def _has_history(frame: pd.DataFrame, roles: Roles, depth: int) -> np.ndarray:
    step = pd.Series(TimeGrid.fit(time_values(frame, roles.time))[1])
    entity = 0 * step if roles.entity is None else pd.factorize(frame[roles.entity])[0]
    has_history = (step.groupby(entity).rank(method="dense") > depth).to_numpy()
    if not has_history.any():
        raise ValueError(f"A lag of {depth} needs more time steps than the table has.")
    return has_history


def _informative_rows(frame: pd.DataFrame, roles: Roles) -> np.ndarray:
    keep = np.ones(len(frame), dtype=bool)
    for name in (roles.exposure, roles.trials):
        if name is not None:
            keep &= (frame[name].fillna(0) != 0).to_numpy(bool)
    return np.flatnonzero(keep)


def _sizes(frame: pd.DataFrame, name: str | None) -> np.ndarray | None:
    if name is None or name not in frame:
        return None
    sizes = finite_numbers(frame[name], f"Column {name!r}")
    if (sizes < 0).any():
        raise ValueError(f"Column {name!r} is negative in row {frame.index[np.argmin(sizes)]}.")
    return sizes


def _groups(sources: Sequence[Source], terms: TimeTerms, lags: Lags | None) -> dict[str, list[str]]:
    groups = [(INTERCEPT, [INTERCEPT]), *((s.name, s.features) for s in sources)]
    groups += [*terms.groups.items(), *([] if lags is None else [("lags", lags.features)])]
    for names in ([name for name, _ in groups], [name for _, own in groups for name in own]):
        if len(set(names)) < len(names):
            raise ValueError(
                f"Two features would be named {max(names, key=names.count)!r}. Rename or drop the "
                "column; the model adds its own intercept, trend, season and lags."
            )
    return dict(groups)


def _encode(
    frame: pd.DataFrame, rows: Rows, sources: Sequence[Source], terms: TimeTerms, lags: Lags | None
) -> np.ndarray:
    _check_size(len(frame), sum(map(len, _groups(sources, terms, lags).values())))
    blocks = [np.ones((1, len(frame))), *(source.encode(frame[source.name]) for source in sources)]
    blocks.append(terms.encode(rows.position))
    if lags is not None:
        blocks.append(lags.encode(rows.entity, rows.position))
    return np.concatenate(blocks)


def _check_size(n_rows: int, n_features: int) -> None:
    check_memory(
        2 * n_rows * (n_features + 4),
        f"{n_rows:,} rows of {n_features:,} features",
        "Use fewer rows, categories, harmonics or lags.",
    )


def _summarize(values: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Return each feature's mean, deviation, jump and first row unlike row 0."""
    n_rows = values.shape[1]
    share = np.full(n_rows, 1 / n_rows) if weight is None else weight / weight.sum()
    summaries = []
    for feature in values:
        moved = feature - feature[0]
        size = np.abs(moved).max()
        # A column that differs by rounding alone is constant: scaling it would amplify noise.
        if size <= 1e-15 * abs(feature[0]):
            summaries.append((feature[0], 0.0, 0.0, n_rows))
            continue
        moved /= size
        first = int(np.argmax(moved != 0))
        jump = size * ((moved == 0) | (moved == moved[first])).all()
        shift = np.einsum("i,i", moved, share)
        moved -= shift
        spread = size * np.sqrt(np.einsum("i,i,i", moved, moved, share))
        summaries.append((feature[0] + size * shift, spread, jump, first))
    return tuple(np.array(column) for column in zip(*summaries, strict=True))


def _select(name: str, groups: Mapping[str, list[str]], role: str) -> np.ndarray:
    features = [feature for names in groups.values() for feature in names]
    choices = {**{feature: [feature] for feature in features}, **groups}
    return np.isin(features, choices[find_name(name, list(choices), role)])


def _static_mask(
    static: Column | Sequence[Column] | None, frame: pd.DataFrame, groups: Mapping[str, list[str]]
) -> np.ndarray:
    mask = np.full(sum(map(len, groups.values())), isinstance(static, str) and static == "all")
    if static is None or mask.all():
        return mask
    names: Any = static if pd.api.types.is_list_like(static) else [static]
    for name in names:
        text = name if isinstance(name, str) else find_name(name, frame.columns, "static")
        mask |= _select(text, groups, "static")
    return mask
