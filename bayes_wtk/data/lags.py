"""Earlier values of the target, as features.

A record is one entity (or the whole table) at one time. Its value is its rows' mean target: for two
classes the share of the second, and for counts the logarithm of (total + ½) / exposure. Lag n of a
row is the value of the n-th record before it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayes_wtk.data.parameters import is_whole

if TYPE_CHECKING:
    from bayes_wtk.data.design import Rows

MAX_FILLER_ROWS = 1_000_000
_MAX_LAGS = 100
_COMMON_GAPS = 0.9


def lag_orders(lags: Any) -> tuple[int, ...]:
    """Return the lags that an estimator's `lags` asks for: none, 1 to that, or the listed ones."""
    if lags is None or np.array_equal(lags, 0):
        return ()
    orders = np.arange(1, min(lags, _MAX_LAGS + 1) + 1) if is_whole(lags) else np.unique(lags)
    if orders.dtype.kind != "i" or not 1 <= len(orders) <= _MAX_LAGS or orders[0] < 1:
        raise ValueError(
            f"lags takes a count up to {_MAX_LAGS}, or whole numbers from 1; got {lags!r}."
        )
    return tuple(orders.tolist())


class Records(NamedTuple):
    """Sorted by entity, then time."""

    entity: np.ndarray
    position: np.ndarray

    @classmethod
    def of(cls, entity: np.ndarray | None, position: np.ndarray) -> tuple[Records, np.ndarray]:
        """Return the rows' records, and the one that each row belongs to."""
        keys, record = np.unique(_keys(entity, position), return_inverse=True)
        return cls(keys.real.astype(int), keys.imag.copy()), record

    def before(
        self, entity: np.ndarray | None, position: np.ndarray, orders: Sequence[int]
    ) -> np.ndarray:
        """Return the (orders, rows) record that each lag refers to, or -1 if there is none."""
        known, wanted = _keys(*self), _keys(entity, position)
        index = np.searchsorted(known, wanted) - np.array(orders)[:, None]
        return np.where(index >= np.searchsorted(known.real, wanted.real), index, -1)

    @property
    def cadence(self) -> float:
        """The time that an entity's next record may take, before a record counts as skipped.

        A fit takes the record before as lag 1 whatever the gap, so a common gap must skip nothing.
        """
        gaps = np.diff(self.position)[np.diff(self.entity) == 0]
        return float(np.quantile(gaps, _COMMON_GAPS, method="lower")) if len(gaps) else np.inf


class Recursion(NamedTuple):
    """How to predict rows whose lags are not yet known: time by time, each from those before.

    Attributes
    ----------
    rows : the rows asked for, then copies that stand in for the future steps that they skip.
    record : (rows,) the unknown record that each row belongs to, or -1.
    source : (orders, rows) the unknown record that each lag refers to, or -1 where `rows` has it.
    size : (unknown records,) the total exposure, trials or number of rows of each.
    """

    rows: Rows
    record: np.ndarray
    source: np.ndarray
    size: np.ndarray


@dataclass(frozen=True)
class Lags:
    orders: tuple[int, ...]
    is_log: bool
    records: Records
    values: np.ndarray

    @classmethod
    def empty(cls, lags: Any, is_log: bool) -> Lags:
        """Return the `lag_orders`, with no history yet."""
        return cls(lag_orders(lags), is_log, Records(np.empty(0, int), np.empty(0)), np.empty(0))

    @property
    def features(self) -> list[str]:
        return [f"lag{order}" for order in self.orders]

    def value(self, total: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Return records' values, from the sums of their rows' targets and sizes."""
        size = np.where(size > 0, size, 1.0)
        return np.log((total + 0.5) / size) if self.is_log else total / size

    def extended(self, rows: Rows, y: np.ndarray) -> Lags:
        """Return the lags with the records of `rows`, which are later, added to the history."""
        new, record = Records.of(rows.entity, rows.position)
        values = self.value(np.bincount(record, y), np.bincount(record, rows.sizes))
        joined = [np.concatenate(pair) for pair in zip(self.records, new, strict=True)]
        order = np.lexsort(joined[::-1])
        order = order[joined[0][order] >= 0]
        records = Records(joined[0][order], joined[1][order])
        return replace(self, records=records, values=np.append(self.values, values)[order])

    def encode(self, entity: np.ndarray | None, position: np.ndarray) -> np.ndarray:
        """Return (orders, rows) values from the history; its mean stands in where it has none."""
        index = self.records.before(entity, position, self.orders)
        return np.append(self.values, self.values.mean())[index]

    def unroll(self, rows: Rows) -> tuple[Recursion, np.ndarray]:
        """Return the recursion for `rows`, and the (orders, rows) values that are known already.

        The features of the copies are still those of the rows that they were made from.
        """
        entity = np.zeros(len(rows.x), int) if rows.entity is None else rows.entity
        last = self.records.before(entity, np.full(len(entity), np.inf), [1])[0]
        is_future = (last >= 0) & (rows.position > self.records.position[last])
        records = self._with(entity[is_future], rows.position[is_future])
        previous = records.position[records.before(entity, rows.position, [1])[0]]
        cadence = self.records.cadence
        skipped = is_future * np.maximum(np.rint((rows.position - previous) / cadence) - 1, 0)
        if skipped.sum() > MAX_FILLER_ROWS:
            raise ValueError(
                f"These times are too far ahead: the lags up to them need {skipped.sum():,.0f} "
                f"simulated rows, and the limit is {MAX_FILLER_ROWS:,}. Predict nearer times."
            )
        copied = np.repeat(np.arange(len(entity)), skipped.astype(int))
        back = np.cumsum(skipped)[copied] - np.arange(len(copied))
        take = np.append(np.arange(len(entity)), copied)
        position = np.append(rows.position, rows.position[copied] - back * cadence)
        rows = rows.take(take)._replace(position=position)

        entity, is_future = entity[take], is_future[take]
        records = self._with(entity[is_future], position[is_future])
        is_known = np.isin(_keys(*records), _keys(*self.records))
        unknown = np.append(np.where(is_known, -1, np.cumsum(~is_known) - 1), -1)
        own = np.searchsorted(_keys(*records), _keys(entity, position))
        record = np.where(is_future, unknown[own], -1)
        size = np.bincount(record[is_future], rows.sizes[is_future])
        values = np.full(len(unknown), self.values.mean())
        values[:-1][is_known] = self.values
        index = records.before(entity, position, self.orders)
        return Recursion(rows, record, unknown[index], size), values[index]

    def _with(self, entity: np.ndarray, position: np.ndarray) -> Records:
        known = self.records
        return Records.of(np.append(known.entity, entity), np.append(known.position, position))[0]


def _keys(entity: np.ndarray | None, position: np.ndarray) -> np.ndarray:
    """Return complex numbers, which NumPy orders by real part and then by imaginary part."""
    keys = np.empty(len(position), complex)
    keys.real, keys.imag = 0 if entity is None else entity, position
    return keys
