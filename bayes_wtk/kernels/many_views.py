"""A sum of Wasserstein kernels, one for each view of a series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayes_wtk.data.series import series_lengths
from bayes_wtk.transport.distances import TransportPlan, distance_matrix, transport_plan
from bayes_wtk.transport.subsequences import Subsequences


@dataclass(frozen=True)
class ManyViewKernel:
    reference: np.ndarray
    views: list[Subsequences]
    medians: np.ndarray

    @classmethod
    def fit(
        cls, collection: np.ndarray, codes: np.ndarray | None, n_jobs: int | None
    ) -> tuple[ManyViewKernel, np.ndarray]:
        length = series_lengths(collection).min()
        views = [
            Subsequences(max(2, int(f * length)), max(1, length // 40), normalize=normalize)
            for f in (0.3, 0.1)
            for normalize in (None, "center")
        ]
        distances = np.array([distance_matrix(v, collection, None, n_jobs) for v in views])
        medians = np.median(distances, axis=(1, 2), keepdims=True)
        return cls(collection, views, medians), np.exp(-0.1 * distances / medians) / len(views)

    @property
    def weights(self) -> dict[str, float]:
        return {f"{v.normalize}, window {v.window} ({k})": 0.25 for k, v in enumerate(self.views)}

    def parts(self, collection: np.ndarray, n_jobs: int | None) -> np.ndarray:
        distances = [distance_matrix(v, collection, self.reference, n_jobs) for v in self.views]
        return np.exp(-0.1 * np.array(distances) / self.medians) / len(self.views)

    def check(self, collection: np.ndarray) -> None:
        self.views[0].starts(collection)

    def align(self, series: np.ndarray, reference: int, view: int) -> TransportPlan:
        return transport_plan(series, self.reference[reference], **vars(self.views[view]))
