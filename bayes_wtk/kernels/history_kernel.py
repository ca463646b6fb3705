"""The kernel between rows of a table: their recent histories, and the rows themselves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from bayes_wtk.transport.distances import distance_matrix
from bayes_wtk.transport.subsequences import Subsequences

# The latest record's features only explain its target, so they count less than a row's own.
_EARLIER_FEATURES = 0.5


class Cases(NamedTuple):
    """Rows to compare. Rows with the same `record` share a history, and so its distances."""

    features: np.ndarray  # (rows, features)
    record: np.ndarray  # (rows,) position in `histories`
    histories: np.ndarray  # (records, features + targets, steps)

    @property
    def latest(self) -> np.ndarray:
        """(rows, targets) the last known target."""
        return self.histories[self.record, self.features.shape[1] :, -1]

    def take(self, rows: np.ndarray | slice) -> Cases:
        used, record = np.unique(self.record[rows], return_inverse=True)
        return Cases(self.features[rows], record, self.histories[used])


@dataclass(frozen=True)
class RowMetric:
    """The two distances from any row to the `landmarks`.

    Attributes
    ----------
    cut : the subsequences of a history.
    weights : (features + targets,) how much each channel counts.
    """

    landmarks: Cases
    cut: Subsequences
    weights: np.ndarray

    def distances(self, cases: Cases, n_jobs: int | None) -> np.ndarray:
        """Return (2, rows, landmarks): Wasserstein between histories, squared between rows."""
        histories, rows = self._weighted(cases)
        landmark_histories, landmark_rows = self._weighted(self.landmarks)
        between = distance_matrix(self.cut, histories, landmark_histories, n_jobs)
        between = between[:, self.landmarks.record][cases.record]
        return np.stack([between, euclidean_distances(rows, landmark_rows, squared=True)])

    def _weighted(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        """Return the histories, and each row beside the latest record."""
        histories = cases.histories * self.weights[:, None]
        n_features = cases.features.shape[1]
        latest = histories[cases.record, :, -1]
        latest[:, :n_features] *= _EARLIER_FEATURES
        return histories, np.hstack([cases.features * self.weights[:n_features], latest])


def channel_weights(cases: Cases, target: np.ndarray) -> np.ndarray:
    """Weight each feature and the latest target by the root of its correlation with the target.

    Otherwise many idle columns would drown the few that matter.
    """
    inputs = np.hstack([cases.features, cases.latest])
    inputs, target = inputs - inputs.mean(axis=0), target - target.mean(axis=0)
    sizes = np.outer(np.linalg.norm(inputs, axis=0), np.linalg.norm(target, axis=0))
    correlation = np.abs(inputs.T @ target) / np.maximum(sizes, 1e-12)
    # The floor keeps a column that acts only through a curve or an interaction.
    return np.sqrt(np.maximum(correlation.max(axis=1), 0.05))
