"""What the estimators on a kernel between series share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d
from tqdm import tqdm

from bayes_wtk.data.series import as_collection, check_channels
from bayes_wtk.kernels.many_views import ManyViewKernel
from bayes_wtk.kernels.paper import PaperKernel
from bayes_wtk.kernels.threads import single_blas_thread
from bayes_wtk.transport.subsequences import check_count

_PAIRS_PER_CHUNK = 250_000
_SERIES_PER_CHUNK = 1000
_SCREENED_SERIES = 400


class SeriesEstimator(BaseEstimator):
    """Base of the estimators that compare series with landmarks from the training set."""

    n_landmarks: int
    random_state: int | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def _fit_views(self, collection: np.ndarray, codes: np.ndarray | None) -> np.ndarray:
        """Fit the many-view kernel, and return it between the training series and landmarks."""
        drawn = self._draw_landmarks(np.zeros(len(collection), int) if codes is None else codes)
        landmarks = np.sort(drawn)
        screened = np.searchsorted(landmarks, drawn[:_SCREENED_SERIES])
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
        check_count(self.n_landmarks, "n_landmarks")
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
                for chunk in tqdm(chunks, "Series", leave=False, disable=None, delay=1)
            ]
        )


def class_codes(y: Any, n_series: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each series' position among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if len(y) != n_series:
        raise ValueError(f"X has {n_series} series but y has {len(y)} labels.")
    if (is_missing := pd.isna(y)).any():
        raise ValueError(f"The label of series {np.argmax(is_missing)} is missing (NaN).")
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has one class only, {str(classes[0])!r}; it needs two.")
    return classes, codes
