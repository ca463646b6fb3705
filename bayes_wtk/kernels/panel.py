"""A table as one series for each entity, and the recent history behind any row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import sparse

from bayes_wtk.data.lags import Records
from bayes_wtk.data.work import check_memory, progress

# Rows this many steps past the last record are forecast as if they were just this far.
_MAX_SKIPPED = 500

type Predictor = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
type Filler = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Panel:
    """One record for each entity and time: the mean of its rows. Sorted by entity, then time.

    Attributes
    ----------
    entity, position : (records,) whose each is, and when.
    values : (records, channels) the features, then the target; 0 is the training mean.
    """

    entity: np.ndarray
    position: np.ndarray
    values: np.ndarray

    @classmethod
    def of(
        cls, entity: np.ndarray, position: np.ndarray, values: np.ndarray
    ) -> tuple[Panel, np.ndarray]:
        """Return the panel of these rows, and each row's record."""
        records, record = Records.of(entity, position)
        return cls(*records, _means(values, record)), record

    @property
    def records(self) -> Records:
        return Records(self.entity, self.position)

    def extended(self, later: Panel) -> Panel:
        """Return the panel with the records of `later` too."""
        entity, position = map(np.concatenate, zip(self.records, later.records, strict=True))
        return Panel.of(entity, position, np.vstack([self.values, later.values]))[0]

    def histories(self, entity: np.ndarray, position: np.ndarray, length: int) -> np.ndarray:
        """Return the (queries, channels, length) records strictly before each position.

        Before an entity's first record, its history is the training mean.
        """
        check_memory(
            3 * len(entity) * length * self.values.shape[1],
            f"{len(entity):,} histories of {length:,} steps and {self.values.shape[1]:,} columns",
            "Shorten the history, or use fewer columns or rows.",
        )
        records = self.records.before(entity, position, range(length, 0, -1)).T
        values = self.values[records] * (records >= 0)[..., None]
        return np.ascontiguousarray(values.transpose(0, 2, 1))

    def unroll(self, queries: Panel, length: int, predict: Predictor, fill: Filler) -> np.ndarray:
        """Return the histories of `queries`, whose values are features only.

        Past this panel's last time, each query extends its entity's history, with the target
        from `predict(records, features, histories)`. A step that no query covers is predicted
        too, as record -1, with the features `fill(latest features, position)`.
        """
        histories = self.histories(queries.entity, queries.position, length)
        origin, cadence = self.position.max(), self.records.cadence
        future = np.flatnonzero(queries.position > origin)
        _, first, counts = np.unique(queries.entity[future], return_index=True, return_counts=True)
        head, stop = future[first], future[first] + counts
        current, now = histories[head], np.full(len(head), origin)
        for _ in progress(count(), "Steps ahead"):
            now = np.maximum(now, queries.position[head] - _MAX_SKIPPED * cadence)
            is_due = queries.position[head] - now < 1.5 * cadence
            histories[head[is_due]] = current[is_due]
            goes_on = head + is_due < stop  # the last query's own target is not needed
            if not goes_on.any():
                break
            head, stop, current, now, is_due = (
                part[goes_on] for part in (head, stop, current, now, is_due)
            )
            now = np.where(is_due, queries.position[head], now + cadence)
            filled = fill(current[:, : queries.values.shape[1], -1], now)
            features = np.where(is_due[:, None], queries.values[head], filled)
            record = np.hstack([features, predict(np.where(is_due, head, -1), features, current)])
            current = np.concatenate([current[:, :, 1:], record[:, :, None]], axis=2)
            head = head + is_due
        return histories


def _means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    share = 1 / np.bincount(group)[group]
    return sparse.csr_array((share, (group, np.arange(len(group))))) @ values
