"""The archive's sets, and the POT loop that the Wasserstein benchmarks compare with."""

from pathlib import Path

import numpy as np
import ot

from bayes_wtk import read_series


def set_names(data: Path) -> list[str]:
    return sorted(folder.name for folder in (data / "series").iterdir())


def load(data: Path, name: str) -> tuple:
    """Return X_train, y_train, X_test, y_test."""
    folder = data / "series" / name
    train, test = (max(folder.glob(f"{name}_{split}*")) for split in ("TRAIN", "TEST"))
    return (*read_series(train), *read_series(test))


def subsequences(series: np.ndarray, window: int) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.atleast_2d(series), window, axis=1)
    return np.hstack(list(windows))


def pot_distances(X: list, Y: list | None, window: int) -> np.ndarray:
    """The loop of the authors' `wtk` package: one call to POT for each pair."""
    left = [subsequences(series, window) for series in X]
    right = left if Y is None else [subsequences(series, window) for series in Y]
    distances = np.zeros((len(left), len(right)))
    for i, j in np.ndindex(distances.shape):
        if Y is not None or i < j:
            distances[i, j] = ot.emd2([], [], ot.dist(left[i], right[j], metric="euclidean"))
    return distances + distances.T if Y is None else distances
