"""Series as rows of numbers, for any table estimator."""

from __future__ import annotations

from dataclasses import field
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bayes_wtk.data.contract import fresh_fit
from bayes_wtk.data.estimator import estimator_parameters, series_classes
from bayes_wtk.data.series import as_collection
from bayes_wtk.kernels.krein import Spectrum
from bayes_wtk.kernels.series_estimator import SeriesEstimator
from bayes_wtk.kernels.threads import single_blas_thread


@estimator_parameters
class WTKFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeriesEstimator):
    """Features of the default `WTKClassifier`'s kernel, right for an indefinite kernel too.

        K_landmarks = U Λ Uᵀ      φ(x) = k(x, landmarks) U |Λ|^-½ sign(Λ)

    On the landmarks φ φᵀ = U |Λ| Uᵀ, so a linear SVM on φ is the Kreĭn SVM. Class labels, if
    given to `fit`, weight the views; without them, or with a continuous target, all count alike.

    Parameters
    ----------
    n_components : the most columns to keep. They come by decreasing |eigenvalue|, and the first
        is nearly constant.
    n_landmarks : with more training series than this, that many are drawn with `random_state`.

    Attributes
    ----------
    eigenvalues_ : one for each column.
    views_, landmarks_ : as in `WTKClassifier`.
    """

    n_components: int | None = field(default=None, kw_only=False)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the landmarks and weight the views."""
        self.fit_transform(X, y)
        return self

    @fresh_fit
    @single_blas_thread
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the training series' features from the distances already computed."""
        collection = as_collection(X)
        is_labelled = y is not None and _are_classes(np.squeeze(np.asarray(y)))
        codes = series_classes(y, len(collection))[1] if is_labelled else None
        matrix = self._fit_views(collection, codes)
        spectrum = Spectrum.of(matrix[self.landmarks_])
        self.eigenvalues_ = spectrum.values[: self.n_components]
        self.projection_ = spectrum.projection[:, : self.n_components]
        self._n_features_out = len(self.eigenvalues_)
        return matrix @ self.projection_

    def transform(self, X: Any) -> np.ndarray:
        """Return the (series, components) features."""
        return self._map_kernel(X, lambda kernel: kernel @ self.projection_)


def _are_classes(y: np.ndarray) -> bool:
    is_continuous = y.dtype.kind == "f" and (y % 1 > 0).any()
    return y.ndim == 1 and not is_continuous and 1 < len(set(y.tolist())) <= max(2, len(y) / 2)
