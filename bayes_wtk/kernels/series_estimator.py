"""What the estimators on a kernel between series share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from bayes_wtk.data.estimator import estimator_parameters
from bayes_wtk.data.series import as_collection, check_channels
from bayes_wtk.data.work import check_memory, progress
from bayes_wtk.kernels.many_views import ManyViewKernel
from bayes_wtk.kernels.paper import PaperKernel
from bayes_wtk.kernels.threads import single_blas_thread

_PAIRS_PER_CHUNK = 250_000
_SERIES_PER_CHUNK = 1000
_SCREENED_SERIES = 400
_MATRICES_OF_LANDMARKS = 72  # the distances and two copies of the kernel, in 24 views


@estimator_parameters
class SeriesEstimator(BaseEstimator):
    """Base of the estimators that compare series with landmarks from the training set."""

    n_landmarks: int = 1000
    random_state: int | None = 0
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def _fit_views(self, collection: np.ndarray, codes: np.ndarray | None) -> np.ndarray:
        """Fit the many-view kernel, and return it between the training series and landmarks."""
        drawn = self._draw_landmarks(np.zeros(len(collection), int) if codes is None else codes)
        landmarks = np.sort(drawn)
        screened = np.searchsorted(landmarks, drawn[:_SCREENED_SERIES])
        check_memory(
            len(landmarks) * (3 * len(collection) + _MATRICES_OF_LANDMARKS * len(landmarks)),
            f"{len(collection):,} series with {len(landmarks):,} landmarks",
            "Lower n_landmarks.",
        )
        ManyViewKernel.check(collection)
        kernel, parts = ManyViewKernel.fit(
            collection[landmarks],
            None if codes is None else codes[landmarks],
            screened,
            self.n_jobs,
        )
        self._set_kernel(kernel, landmarks)
        self._typical_parts = parts.mean(axis=1)
        matrix = np.empty((len(collection), len(landmarks)))
        matrix[landmarks] = parts.sum(axis=0)
        others = np.setdiff1d(np.arange(len(collection)), landmarks)
        if len(others):
            matrix[others] = self._map_kernel(collection[others], np.asarray)
        return matrix

    def _draw_landmarks(self, codes: np.ndarray) -> np.ndarray:
        if self.n_landmarks < min(len(codes), 2 * (codes.max() + 1)):
            raise ValueError("n_landmarks must allow at least two landmarks for each class.")
        order = np.random.default_rng(self.random_state).permutation(len(codes))
        order = order[np.argsort(codes[order], kind="stable")]
        # Taking the classes in turn keeps the rare ones.
        turn = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
        return order[np.argsort(turn, kind="stable")[: self.n_landmarks]]

    def _set_kernel(self, kernel: ManyViewKernel | PaperKernel, landmarks: np.ndarray) -> None:
        self.kernel_, self.landmarks_, self.views_ = kernel, landmarks, kernel.weights
        self.n_features_in_ = kernel.reference.shape[2]

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "kernel_")
        collection = as_collection(X)
        check_channels(collection, self.kernel_.reference)
        self.kernel_.check(collection)
        return collection

    @single_blas_thread
    def _map_kernel(self, X: Any, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Apply `function` to the kernel between X and the landmarks, a chunk of rows at a time."""
        collection = self._checked(X)
        size = int(np.clip(_PAIRS_PER_CHUNK // len(self.landmarks_), 1, _SERIES_PER_CHUNK))
        chunks = list(gen_batches(len(collection), size))
        return np.concatenate(
            [
                function(self.kernel_.parts(collection[chunk], self.n_jobs).sum(axis=0))
                for chunk in progress(chunks, "Series")
            ]
        )
