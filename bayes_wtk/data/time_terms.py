"""Features made from time alone: a trend, and Fourier terms for seasons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_wtk.data.parameters import is_number, is_whole
from bayes_wtk.data.timegrid import TimeGrid

Season = float | Sequence[float] | Mapping[float, int] | str | None
_HARMONICS = 6


@dataclass(frozen=True)
class TimeTerms:
    """`waves` lists (period in steps, harmonic); the trend is the time in steps."""

    trend: bool = False
    waves: tuple[tuple[float, int], ...] = ()

    @classmethod
    def fit(cls, grid: TimeGrid, season: Season, trend: bool) -> TimeTerms:
        waves: dict[float, tuple[float, int]] = {}
        for period, count in _periods(grid, season).items():
            if not (is_number(period) and period >= 2):
                raise ValueError(
                    f'season takes "auto" or periods of at least 2 time steps, not {period!r}.'
                )
            if not (is_whole(count) and 1 <= count <= 100):
                raise ValueError(f"season takes 1 to 100 harmonics for a period, not {count!r}.")
            for harmonic in range(1, int(min(count, period / 2)) + 1):
                waves.setdefault(round(harmonic / period, 9), (float(period), harmonic))
        return cls(bool(trend), tuple(waves.values()))

    @property
    def groups(self) -> dict[str, list[str]]:
        """The features' names, under "trend" and "season"."""
        seasonal = [f"season{period:.5g}_{name}{n}" for period, n, name in self._terms()]
        groups = {"trend": ["trend"] * self.trend, "season": seasonal}
        return {group: names for group, names in groups.items() if names}

    def encode(self, position: np.ndarray) -> np.ndarray:
        """Return the (features, rows) values at the given times."""
        waves = [
            getattr(np, name)(2 * np.pi * (n * position / period % 1))
            for period, n, name in self._terms()
        ]
        return np.reshape([position] * self.trend + waves, (self.trend + len(waves), len(position)))

    def _terms(self) -> list[tuple[float, int, str]]:
        # At half the period, the sine is zero on every step.
        return [
            (period, n, name)
            for period, n in self.waves
            for name in ("cos", "sin")
            if name == "cos" or 2 * n != period
        ]


def _periods(grid: TimeGrid, season: Season) -> Mapping[float, int]:
    if isinstance(season, Mapping):
        return season
    if isinstance(season, str) and season == "auto":
        span = grid.positions[-1] + 1
        season = [period for period in grid.calendar_periods() if 2 <= period <= span / 2]
    return dict.fromkeys([] if season is None else np.atleast_1d(season).tolist(), _HARMONICS)
