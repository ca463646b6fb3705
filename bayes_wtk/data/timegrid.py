"""The user's time labels, as positions on a line whose unit is the typical gap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_wtk.data.columns import factorize, finite_numbers
from bayes_wtk.data.parameters import is_whole

Clock = Literal["number", "period", "month", "business day", "day", "instant"]

# In months. Four days lets "the last business day of each month" count as monthly.
_MONTH_TOLERANCE = 0.14
_DAY = pd.Timedelta(days=1)
_YEAR = 365.25
_CYCLES = {
    "month": (12,),
    "business day": (5, _YEAR * 5 / 7),
    "day": (7, _YEAR),
    "instant": (86_400, 7 * 86_400, _YEAR * 86_400),
}
MAX_HORIZON = 100_000


@dataclass(frozen=True)
class TimeGrid:
    """The distinct training times, in order.

    Attributes
    ----------
    labels : one for each step, as the user wrote them (text becomes dates).
    clock : what is counted between two labels.
    ticks : (steps,) the labels on that clock.
    typical_gap : the median gap between steps, on that clock.
    """

    labels: pd.Index
    clock: Clock
    ticks: np.ndarray
    typical_gap: float

    @classmethod
    def fit(cls, times: Any) -> tuple[TimeGrid, np.ndarray]:
        """Return the grid of `times`, and each row's step on it."""
        codes, distinct = _distinct_times(times)
        steps, labels = pd.factorize(distinct, sort=True)
        clock = _choose_clock(labels)
        ticks = _ticks(labels, clock, labels)
        typical_gap = float(np.median(np.diff(ticks))) if len(ticks) > 1 else 1.0
        return cls(labels, clock, ticks, typical_gap), steps[codes]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def positions(self) -> np.ndarray:
        """(steps,) time since the first step, in typical gaps."""
        return (self.ticks - self.ticks[0]) / self.typical_gap

    @property
    def gaps(self) -> np.ndarray:
        """(steps - 1,) time between neighbouring steps, in typical gaps."""
        return np.diff(self.ticks) / self.typical_gap

    def locate(self, times: Any) -> np.ndarray:
        """Return the position of any times: seen, in a gap, earlier or later."""
        codes, distinct = _distinct_times(times)
        ticks = _ticks(self._like_labels(distinct), self.clock, self.labels)
        return ((ticks - self.ticks[0]) / self.typical_gap)[codes]

    def future(self, horizon: int) -> pd.Index:
        """Return the labels of the next `horizon` steps."""
        if not (is_whole(horizon) and 1 <= horizon <= MAX_HORIZON):
            raise ValueError(
                f"horizon must be from 1 to {MAX_HORIZON:,} whole steps, not {horizon}."
            )
        labels, gap, ahead = self.labels, self.typical_gap, np.arange(1, horizon + 1)
        if self.clock == "instant":
            return labels[-1] + pd.to_timedelta(ahead * gap, unit="s")
        if self.clock == "number":
            stays_whole = labels.dtype.kind in "iu" and gap.is_integer()
            return pd.Index(labels[-1] + ahead * (int(gap) if stays_whole else gap))
        counts = (ahead * round(gap)).tolist()
        if self.clock == "period":
            return pd.PeriodIndex.from_ordinals(labels.asi8[-1] + counts, freq=labels.freq)
        wall = labels.tz_localize(None)
        step = _calendar_step(self.clock, wall)
        dates = pd.DatetimeIndex([wall[-1] + step(n) for n in counts])
        return dates.tz_localize(labels.tz, np.ones(horizon, bool), nonexistent="shift_forward")

    def calendar_periods(self) -> list[float]:
        """Return the lengths, in steps, of the days, weeks and years that these times can show."""
        if self.clock == "period":
            return TimeGrid.fit(self.labels.to_timestamp())[0].calendar_periods()
        periods = [length / self.typical_gap for length in _CYCLES.get(self.clock, ())]
        return [period for period in periods if period >= 2]

    def _like_labels(self, times: pd.Index) -> pd.Index:
        labels = self.labels
        if (self.clock == "number") != pd.api.types.is_numeric_dtype(times):
            raise ValueError(
                f"The model was fitted on times like {labels[0]}, and cannot place {times[0]}."
            )
        if self.clock == "number":
            return times
        if isinstance(times, pd.PeriodIndex):
            times = times.to_timestamp()
        if self.clock == "period":
            return times.tz_localize(None).to_period(labels.freq)
        if times.tz is None or labels.tz is None:
            return times.tz_localize(labels.tz)
        return times.tz_convert(labels.tz)


def parse_times(times: Any) -> pd.Index:
    """Return each row's time as a number, a date or a period, so that times can be ordered."""
    codes, distinct = _distinct_times(times)
    return distinct[codes]


def _distinct_times(times: Any) -> tuple[np.ndarray, pd.Index]:
    column = pd.Series(times)
    what = "The time" if column.name is None else f"The time column {column.name!r}"
    codes, distinct = factorize(column, what)
    if distinct.dtype == object or isinstance(distinct, pd.CategoricalIndex):
        distinct = pd.Index(distinct.tolist())
    if isinstance(distinct, pd.DatetimeIndex | pd.PeriodIndex):
        return codes, distinct
    if isinstance(distinct, pd.TimedeltaIndex):
        return codes, distinct / _DAY
    if pd.api.types.is_numeric_dtype(distinct):
        finite_numbers(column, what)
        return codes, distinct
    dates = pd.to_datetime(distinct, format="ISO8601", errors="coerce")
    if dates.hasnans:
        raise ValueError(
            f"Cannot read {distinct[dates.isna()][0]!r} as a time. Give numbers, dates, periods "
            "or text like 2020-03-31."
        )
    return codes, dates


def _choose_clock(labels: pd.Index) -> Clock:
    if isinstance(labels, pd.PeriodIndex):
        return "period"
    if not isinstance(labels, pd.DatetimeIndex):
        return "number"
    wall = labels.tz_localize(None)
    if len(wall) < 2 or (wall - wall.normalize()).nunique() > 1 or wall.has_duplicates:
        return "instant"
    months = _months(wall, wall)
    if (months == months.round()).all() and (np.diff(months) > 0).all():
        return "month"
    days = np.diff((wall - wall[0]) / _DAY)
    skips_weekends = (wall.day_of_week < 5).all() and (np.diff(wall.day_of_week) < 0).any()
    return "business day" if skips_weekends and np.median(days) == 1 else "day"


def _calendar_step(clock: Clock, wall: pd.DatetimeIndex) -> Callable[[int], Any]:
    """Return a maker of offsets of n ticks that keep to the dates' place in the calendar."""
    if clock != "month":
        return pd.offsets.BDay if clock == "business day" else lambda n: n * _DAY
    if wall.day.nunique() > 1 or wall.is_month_end.all():
        for anchor in (pd.offsets.MonthEnd, pd.offsets.BMonthEnd, pd.offsets.BMonthBegin):
            if (wall + anchor(0) == wall).all():
                return anchor
    return lambda n: pd.DateOffset(months=n, day=wall.day[-12:].max())


def _ticks(times: pd.Index, clock: Clock, labels: pd.Index) -> np.ndarray:
    if clock == "number":
        if times.dtype.kind == labels.dtype.kind == "i":
            # Subtract first: a float cannot hold nanoseconds since 1970.
            return (times.to_numpy(np.int64) - labels[0]).astype(float)
        return times.to_numpy(float) - float(labels[0])
    if clock == "period":
        return (times.asi8 - labels.asi8[0]).astype(float)
    if clock == "instant":
        return ((times - labels[0]) / pd.Timedelta(seconds=1)).to_numpy()
    # Calendars count on the wall clock, where a change to summer time shortens no day.
    wall, seen = times.tz_localize(None), labels.tz_localize(None)
    if clock == "month":
        return _months(wall, seen)
    if clock == "day":
        return ((wall - seen[0]) / _DAY).to_numpy()
    weeks, day = np.divmod(((wall - seen[0]) / _DAY).to_numpy() + seen[0].day_of_week, 7)
    return 5 * weeks + np.interp(day, [0, 4, 7], [0, 4, 5])


def _months(times: pd.DatetimeIndex, seen: pd.DatetimeIndex) -> np.ndarray:
    """Count months; a date near the day of the month on which `seen` falls is a whole number."""

    def elapsed(dates: pd.DatetimeIndex) -> np.ndarray:
        return (12 * dates.year + dates.month + (dates.day - 1) / dates.days_in_month).to_numpy()

    usual_day = np.angle(np.exp(2j * np.pi * elapsed(seen)).mean()) / (2 * np.pi)
    months = elapsed(times) - usual_day
    return np.where(np.abs(months - months.round()) < _MONTH_TOLERANCE, months.round(), months)
