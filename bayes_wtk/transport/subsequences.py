"""Cutting series into the subsequences that transport moves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from bayes_wtk.data.parameters import check_choice, check_parameters, is_whole
from bayes_wtk.data.series import as_collection, check_channels, series_lengths
from bayes_wtk.data.work import check_memory
from bayes_wtk.transport.scans import MAX_COLUMNS

type Normalization = Literal["center", "zscore"] | None


class Bags(NamedTuple):
    """Subsequence k < counts[s] of series s is values[s, :, starts[s, k]:][:, :window]."""

    values: np.ndarray  # (series, channel, time)
    starts: np.ndarray  # (series, largest count)
    counts: np.ndarray  # (series,)
    window: int


@dataclass(frozen=True)
class Subsequences:
    """Which subsequences stand for a series. Those that touch a gap are left out.

    Attributes
    ----------
    window : the number of points in each.
    stride : the steps between the starts of neighbouring subsequences.
    dilation : the steps between neighbouring points of one subsequence.
    normalize : "center" subtracts each one's mean, channel by channel; "zscore" also divides by
        its standard deviation, and leaves a constant one at zero.
    """

    window: int
    stride: int = 1
    dilation: int = 1
    normalize: Normalization = None

    def __post_init__(self) -> None:
        check_parameters(window=self.window, stride=self.stride, dilation=self.dilation)
        check_choice("normalize", self.normalize, (None, "center", "zscore"))

    @property
    def span(self) -> int:
        """The number of steps from the first point of a subsequence to its last."""
        return (self.window - 1) * self.dilation + 1

    def usable(self, collection: np.ndarray) -> np.ndarray:
        """Return the (series, subsequence) mask of those that touch no gap or padding."""
        missing = np.isnan(collection).any(axis=1)
        n_candidates = len(range(0, missing.shape[1] - self.span + 1, self.stride))
        if n_candidates == 0 or not missing.any():
            return np.ones((len(collection), n_candidates), dtype=bool)
        return ~self._slide(missing)[:, :: self.stride].any(axis=-1)

    def starts(self, collection: np.ndarray, name: str = "X") -> tuple[np.ndarray, np.ndarray]:
        """Return where each series' subsequences start, and how many it has."""
        usable = self.usable(collection)
        counts = usable.sum(axis=1)
        if not counts.all():
            series = int(np.argmin(counts))
            length = series_lengths(collection)[series]
            cause = f"it has {length} steps" if length < self.span else "each touches a gap (NaN)"
            raise ValueError(
                f"Series {series} of {name} has no subsequence that spans {self.span} steps: "
                f"{cause}. Use a shorter window."
            )
        return self.stride * np.argsort(~usable, axis=1, kind="stable")[:, : counts.max()], counts

    def points(self, collection: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the (series, channel * window, subsequence) values of the subsequences."""
        check_memory(
            3 * starts.size * collection.shape[1] * self.window,
            f"{starts.size:,} subsequences of {self.window:,} points",
            "Use a larger stride or a shorter window.",
        )
        series = np.arange(len(collection))[:, None]
        windows = self._slide(collection)[series, :, starts].transpose(0, 2, 3, 1)
        if self.normalize:
            # Taking the first point off first makes a constant subsequence exactly zero.
            windows = windows - windows[:, :, :1]
            windows -= windows.mean(axis=2, keepdims=True)
        if self.normalize == "zscore":
            size = np.abs(windows).max(axis=2, keepdims=True)
            windows /= np.where(size > 0, size, 1.0)
            windows /= np.where(size > 0, windows.std(axis=2, keepdims=True), 1.0)
        return np.ascontiguousarray(windows.reshape(len(collection), -1, starts.shape[1]))

    def pair_size(self, X: np.ndarray, Y: np.ndarray | None) -> int:
        """Return the size of the largest cost matrix between X and Y (or X), or refuse it."""
        extents = [self._extent(*self.starts(Z)) for Z in (X, Y) if Z is not None]
        return extents[0] * extents[-1]

    def bags(self, collection: np.ndarray) -> Bags:
        """Return the subsequences in the form whose costs are quickest to compute."""
        starts, counts = self.starts(collection)
        self._extent(starts, counts)
        if self._has_sliding_costs:
            return Bags(np.array(collection, order="C"), starts, counts, int(self.window))
        return point_bags(self.points(collection, starts), counts)

    @property
    def _has_sliding_costs(self) -> bool:
        return self.normalize is None and self.dilation == 1 and self.stride**2 * 4 < self.window

    def _extent(self, starts: np.ndarray, counts: np.ndarray) -> int:
        # Sliding costs cover every start, whatever the stride.
        extent = int(starts.max() + 1 if self._has_sliding_costs else counts.max())
        if extent > MAX_COLUMNS:
            stride = max(self.stride * extent / MAX_COLUMNS, self.window**0.5 / 2)
            raise ValueError(
                f"A series has {extent:,} subsequences, and a comparison is limited to "
                f"{MAX_COLUMNS:,}. Use a larger stride, such as {int(stride) + 1}."
            )
        return extent

    def _slide(self, values: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(values, self.span, axis=-1)
        return windows[..., :: self.dilation]


def point_bags(points: np.ndarray, counts: np.ndarray) -> Bags:
    """Return (series, coordinate, point) values as bags of subsequences of one step."""
    return Bags(points, np.tile(np.arange(points.shape[2]), (len(points), 1)), counts, 1)


def window_length(window: float, length: float) -> int:
    """Return `window` as a number of points; a float is a fraction of `length`."""
    check_parameters(window=window)
    return int(window) if is_whole(window) else max(1, round(float(window) * length))


def prepare(
    X: Any, Y: Any, window: float, names: tuple[str, str] = ("X", "Y"), **options: Any
) -> tuple[np.ndarray, np.ndarray | None, Subsequences]:
    """Check the arguments of a function that compares the series of X with those of Y, or X."""
    collections = [as_collection(X, names[0]), *([] if Y is None else [as_collection(Y, names[1])])]
    check_channels(collections[0], collections[-1])
    lengths = np.concatenate([series_lengths(collection) for collection in collections])
    subsequences = Subsequences(window_length(window, lengths[0]), **options)
    if not is_whole(window) and lengths.min() < lengths.max():
        raise ValueError(
            f"The series have from {lengths.min()} to {lengths.max()} steps, so a fraction does "
            "not say how long the window is. Give window as an int."
        )
    for collection, name in zip(collections, names, strict=False):
        subsequences.starts(collection, name)
    return collections[0], None if Y is None else collections[1], subsequences
