"""The distance from any series to the reference series, in one view."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from bayes_wtk.kernels.views import View
from bayes_wtk.transport.exact import bag_distances
from bayes_wtk.transport.subsequences import point_bags
from bayes_wtk.transport.tiles import pairwise

_DIRECTIONS = 32  # for each channel, up to _MANY_CHANNELS
_MANY_CHANNELS = 8
# Quantile levels that crowd towards the tails, where a rare shape shows.
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 24))) / 2
_VALUES_PER_BATCH = 500_000


def exact_distances(
    view: View, collection: np.ndarray, reference: np.ndarray | None, n_jobs: int | None
) -> np.ndarray:
    """Return exact W1 between the view's clouds; a `reference` of None means `collection`."""
    points = view.points(collection)[0]
    others = None if reference is None else view.points(reference)[0]
    return pairwise(_exact_tile, points, others, view.count**2, n_jobs)


def _exact_tile(A: np.ndarray, B: np.ndarray, upper: bool) -> np.ndarray:
    a, b = (point_bags(points, np.full(len(points), points.shape[2])) for points in (A, B))
    return bag_distances(a, b, upper)


@dataclass(frozen=True)
class Slices:
    """Sliced transport: on a line, the optimal plan matches quantile to quantile.

        D(a, b) = Σ_θ Σ_q (quantile_q(θ · a) - quantile_q(θ · b))²

    So D is a squared Euclidean distance between lists of quantiles, and one matrix product gives
    it for all pairs. Each direction θ is random, and scaled to unit variance.
    """

    view: View
    directions: np.ndarray  # (directions, coordinates)

    @classmethod
    def draw(cls, view: View, sample: np.ndarray, seed: int) -> Slices:
        rng = np.random.default_rng(seed)
        n_channels = sample.shape[1]
        n_directions = _DIRECTIONS * min(n_channels, _MANY_CHANNELS)
        points = view.points(sample)[0]
        directions = rng.normal(size=(n_directions, points.shape[1]))
        # Most directions look at few channels, so that idle channels do not blur the others.
        mixed = (min(n_channels, _MANY_CHANNELS) + 1) ** rng.random((n_directions, 1)) // 1
        is_used = np.argsort(rng.random((n_directions, n_channels)), axis=1) < mixed
        directions[:, : n_channels * view.window] *= np.repeat(is_used, view.window, axis=1)
        spread = (directions @ points).std(axis=(0, 2))
        return cls(view, directions / np.maximum(spread, 1e-6)[:, None])

    def quantiles(self, collection: np.ndarray) -> np.ndarray:
        """Return the (series, directions x levels) quantiles."""
        ranks = np.round(_LEVELS * (self.view.count - 1)).astype(int)
        directions = self.directions.astype(np.float32)
        size = max(1, _VALUES_PER_BATCH // (max(directions.shape) * self.view.count))
        batches = []
        for batch in gen_batches(len(collection), size):
            projected = directions @ self.view.points(collection[batch])[0].astype(np.float32)
            projected.sort()
            batches.append(projected[:, :, ranks].reshape(len(projected), -1))
        return np.concatenate(batches)


def squared_distances(quantiles: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the sliced distances between two sets of quantiles."""
    center = reference.mean(axis=0, dtype=float)
    a, b = quantiles - center, reference - center
    return np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T, 0)
