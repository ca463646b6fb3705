"""Views: the ways in which the default kernel turns a series into a cloud of points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d

from bayes_wtk.data.series import series_lengths
from bayes_wtk.transport.subsequences import Normalization, Subsequences

SHORT_WINDOWS = (3, 9)
_LONG_WINDOWS = (0.5, 0.3, 0.1)
_DILATIONS = 6
_WIDEST_SPAN = 0.7
_NORMALIZATIONS: dict[Normalization, str] = {None: "values", "center": "changes", "zscore": "shape"}
_POINTS_EXACT = 40
_POINTS_SLICED = (128, 1024)
_LONGEST_EXACT = 128  # points in a subsequence; a longer one is smoothed and dilated


@dataclass(frozen=True)
class View:
    """`count` evenly spread subsequences of a series, smoothed over `dilation` steps.

    Attributes
    ----------
    exact : whether clouds are compared by exact transport, or slice by slice.
    differenced : whether the series is first replaced by its steps.
    timed : whether a subsequence's position in its series is one more coordinate.
    floor : (channels, 1, 1) added in quadrature to the deviation that "zscore" divides by, so that
        a flat stretch is not blown up into noise.
    clock : the scale of the position, which spreads it as much as all other coordinates together.
    """

    window: int
    dilation: int
    count: int
    exact: bool
    normalize: Normalization = None
    differenced: bool = False
    timed: bool = False
    floor: np.ndarray | None = None
    clock: float = 0.0

    @property
    def name(self) -> str:
        subject = "differences" if self.differenced else _NORMALIZATIONS[self.normalize]
        spacing = f" {self.dilation} apart" if self.dilation > 1 else ""
        timing = ", with position" if self.timed else ""
        return f"{subject}, {self.window} points{spacing}{timing}{', exact' if self.exact else ''}"

    @property
    def span(self) -> int:
        return (self.window - 1) * self.dilation + 1 + self.differenced

    def scaled_to(self, collection: np.ndarray) -> View:
        """Return the view with the `floor` and `clock` that suit these series."""
        view = self
        if self.normalize == "zscore":
            deviation = self._windows(collection)[0].std(axis=2)
            floor = 0.3 * np.median(deviation, axis=(0, 2)) + 0.02 * deviation.mean(axis=(0, 2))
            view = replace(view, floor=np.maximum(floor, 1e-6)[:, None, None])
        if self.timed:
            spread = np.sqrt(view.points(collection)[0].var(axis=(0, 2)).sum())
            view = replace(view, clock=float(np.sqrt(12) * spread))
        return view

    def points(self, collection: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (series, coordinate, count) clouds, and where their subsequences start."""
        windows, starts = self._windows(collection)
        if self.floor is not None:
            windows /= np.sqrt(np.mean(windows**2, axis=2, keepdims=True) + self.floor**2)
        points = windows.reshape(len(collection), -1, self.count)
        if self.timed:
            last = np.maximum(series_lengths(collection) - self.span, 1)[:, None]
            points = np.hstack([points, self.clock * (starts / last - 0.5)[:, None]])
        return points, starts

    def _windows(self, collection: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (series, channel, window, count) subsequences, and their starts."""
        if (short := self.span - collection.shape[2]) > 0:
            collection = np.pad(collection, [(0, 0), (0, 0), (0, short)], constant_values=np.nan)
        values = _filled(collection)
        if self.dilation > 1:
            values = uniform_filter1d(values, self.dilation, mode="nearest")
        if self.differenced:
            collection, values = np.diff(collection), np.diff(values)
        cut = Subsequences(self.window, 1, self.dilation, self.normalize and "center")
        usable = cut.usable(collection)
        # A series that is too short or too broken for this one view is seen with its gaps filled.
        broken = ~usable.any(axis=1)
        last = np.maximum(series_lengths(collection[broken]) - cut.span, 0)
        usable[broken] = np.arange(usable.shape[1]) <= last[:, None]
        ranks = (2 * np.arange(self.count) + 1) * usable.sum(axis=1)[:, None] // (2 * self.count)
        starts = np.take_along_axis(np.argsort(~usable, axis=1, kind="stable"), ranks, axis=1)
        return cut.points(values, starts).reshape(*values.shape[:2], -1, self.count), starts


def default_views(length: int) -> list[View]:
    """Return the views for series that usually have `length` steps."""
    views = []
    for window in dict.fromkeys(min(window, length) for window in SHORT_WINDOWS):
        widest = max(1, _WIDEST_SPAN * (length - 2) / max(window - 1, 1))
        for dilation in dict.fromkeys(map(round, np.geomspace(1, widest, _DILATIONS).tolist())):
            available = length - (window - 1) * dilation
            # Smoothing makes close neighbours redundant: two points for each dilation suffice.
            count = min(available, int(np.clip(2 * available / dilation, *_POINTS_SLICED)))
            views += [
                View(window, dilation, count, exact=False, normalize=normalize, timed=timed)
                for normalize, timed in product(_NORMALIZATIONS, (False, True))
            ]
    for span in dict.fromkeys(max(2, round(fraction * length)) for fraction in _LONG_WINDOWS):
        dilation = -(-span // _LONGEST_EXACT)
        if (count := min(length - span, _POINTS_EXACT)) > 0:
            views += [
                View(span // dilation, dilation, count, exact=True, differenced=differenced)
                for differenced in (False, True)
            ]
    return views


def _filled(collection: np.ndarray) -> np.ndarray:
    """Return the series with gaps interpolated, and their last values held through the padding."""
    values = collection.copy()
    steps = np.arange(values.shape[2])
    for series, channel in np.argwhere(np.isnan(values).any(axis=2)):
        row = values[series, channel]
        known = ~np.isnan(row)
        row[:] = np.interp(steps, steps[known], row[known])
    return values
