import numpy as np
import pytest


@pytest.fixture(scope="session")
def shapes():
    """Return a maker of noisy series with a bump, a dip or a zigzag at a random place."""
    motifs = 3 * np.array([[1, 2, 2, 2, 2, 1], [-1, -2, -2, -2, -2, -1], [2, -2, 2, -2, 2, -2]]) / 2

    def make(n_series, seed=0, n_classes=3, length=30, noise=0.4):
        rng = np.random.default_rng(seed)
        X, y = noise * rng.normal(size=(n_series, length)), np.arange(n_series) % n_classes
        for series, label, start in zip(X, y, rng.integers(2, 14, n_series), strict=True):
            series[start : start + 6] += motifs[label]
        return X, np.array(["bump", "dip", "zigzag"])[y]

    return make
