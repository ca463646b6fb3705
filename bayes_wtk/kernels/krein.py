"""Support vector machines for kernels that may be indefinite (Loosli, Canu and Ong, 2016)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import ridge_regression
from sklearn.svm import SVC, SVR
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bayes_wtk.data.contract import fresh_fit
from bayes_wtk.data.work import check_memory

_NEGLIGIBLE = 1e-10  # of the largest eigenvalue
# libsvm is deaf to Ctrl-C, and with a huge C on overlapping classes it would never end.
_MAX_ITERATIONS = 10_000_000
_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}  # `_finite` also says where


@dataclass(frozen=True)
class Spectrum:
    """K = U Λ Uᵀ, by decreasing |eigenvalue|, without the negligible eigenvalues."""

    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, kernel: np.ndarray) -> Spectrum:
        if kernel.shape[0] != kernel.shape[1]:
            raise ValueError(f"A training kernel is square, but this has shape {kernel.shape}.")
        check_kernel_size(len(kernel), "Fit with landmarks.")
        if np.abs(kernel - kernel.T).max() > 1e-5 * np.abs(kernel).max():
            raise ValueError("A training kernel is symmetric, but this one is not.")
        values, vectors = np.linalg.eigh(kernel)
        order = np.argsort(-np.abs(values))
        order = order[np.abs(values[order]) > _NEGLIGIBLE * np.abs(values[order[0]])]
        return cls(values[order], vectors[:, order])

    @property
    def projection(self) -> np.ndarray:
        """U |Λ|^-½ sign(Λ): it takes kernel rows to features, and K itself to U |Λ|^½."""
        return self.vectors * (np.sign(self.values) / np.sqrt(np.abs(self.values)))

    def compose(self, values: np.ndarray) -> np.ndarray:
        """Return U diag(values) Uᵀ."""
        return (self.vectors * values) @ self.vectors.T

    def flip(self, duals: np.ndarray) -> np.ndarray:
        """Return duals U sign(Λ) Uᵀ, which act on K as `duals` act on U |Λ| Uᵀ."""
        return (duals @ self.vectors * np.sign(self.values)) @ self.vectors.T


class _KreinMachine(BaseEstimator):
    C: float
    dual_coef_: np.ndarray
    intercept_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags

    def _decompose(self, K: np.ndarray, landmarks: np.ndarray | None) -> Spectrum:
        K = _finite(K)
        if landmarks is not None:
            given = np.asarray(landmarks)
            is_row = given.dtype.kind in "iu" and ((given >= 0) & (given < len(K))).all()
            if given.shape != K.shape[1:] or not is_row:
                raise ValueError("landmarks must give the row of X for each of its columns.")
            K = K[given]
        spectrum = Spectrum.of(K)
        self.eigenvalues_ = spectrum.values
        return spectrum

    def _definite(self, spectrum: Spectrum) -> np.ndarray:
        return spectrum.compose(np.abs(spectrum.values))

    def _least_squares(self, features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
        center = features.mean(axis=0)
        weights = ridge_regression(features - center, target, 1 / self.C, check_input=False)
        return weights, target.mean() - center @ weights

    def _outputs(self, K: Any) -> np.ndarray:
        check_is_fitted(self)
        kernel = _finite(check_array(K, **_FLOATS))
        validate_data(self, K, reset=False, skip_check_array=True)
        return kernel @ self.dual_coef_.T + self.intercept_


class KreinSVC(ClassifierMixin, _KreinMachine):
    """A support vector classifier on any precomputed symmetric kernel.

        K = U Λ Uᵀ      (c, b) = SVM(U |Λ| Uᵀ, y)      f(x) = k(x, ·) U sign(Λ) Uᵀ c + b

    New cases are scored with the kernel as it is, and a positive definite kernel gives the
    ordinary SVM. Each pair of classes has its own f (a duel), and the most wins decide.

    Attributes
    ----------
    eigenvalues_ : Λ, by decreasing size.
    dual_coef_, intercept_ : (duels, columns of K) and (duels,); a positive f favours the later
        class. The duels run (0, 1), (0, 2), ..., (1, 2), ...
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    @fresh_fit
    def fit(self, X: Any, y: Any, landmarks: np.ndarray | None = None) -> Self:
        """Fit to the (n, n) kernel X.

        With `landmarks`, the positions of m cases, X is the (n, m) kernel against those alone. The
        loss is then squared (a fixed-size least-squares SVM), which takes O(n m²).
        """
        K, y = validate_data(self, X, y, **_FLOATS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has one class only; it needs two.")
        spectrum = self._decompose(K, landmarks)
        if landmarks is None:
            duals, self.intercept_ = self._solve(spectrum, codes)
            self.dual_coef_ = self._for_new_cases(spectrum, duals)
            return self
        features = K @ spectrum.projection
        fits = []
        for first, second in duels(len(self.classes_)):
            rows = (codes == first) | (codes == second)
            fits.append(self._least_squares(features[rows], np.where(codes[rows] == first, -1, 1)))
        weights, self.intercept_ = map(np.array, zip(*fits, strict=True))
        self.dual_coef_ = weights @ spectrum.projection.T
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        """Return (cases, classes) scores: each class's worst duel. The winner's is the largest."""
        outputs = self._outputs(X)
        scores = np.full((len(outputs), len(self.classes_)), np.inf)
        wins = np.zeros(scores.shape, dtype=int)
        for (first, second), output in zip(duels(len(self.classes_)), outputs.T, strict=True):
            scores[:, first] = np.minimum(scores[:, first], -output)
            scores[:, second] = np.minimum(scores[:, second], output)
            wins[np.arange(len(wins)), np.where(output > 0, second, first)] += 1
        # Where the duels form a cycle, the class with the most wins may have lost one badly.
        upset = np.flatnonzero(wins.argmax(axis=1) != scores.argmax(axis=1))
        scores[upset, wins[upset].argmax(axis=1)] = scores[upset].max(axis=1) + 1e-6
        return scores

    def decision_function(self, X: Any) -> np.ndarray:
        """Return f for two classes, and otherwise `class_scores`."""
        scores = self.class_scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the classes for the (cases, columns of the training kernel) kernel X."""
        winners = self.class_scores(X).argmax(axis=1)
        return self.classes_[winners]

    def _for_new_cases(self, spectrum: Spectrum, duals: np.ndarray) -> np.ndarray:
        return spectrum.flip(duals)

    def _solve(self, spectrum: Spectrum, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        svm = _solved(SVC(C=self.C), self._definite(spectrum), codes)
        packed = np.zeros((len(self.classes_) - 1, len(codes)))
        packed[:, svm.support_] = svm.dual_coef_
        duals = np.array(
            [
                packed[second - 1] * (codes == first) + packed[first] * (codes == second)
                for first, second in duels(len(self.classes_))
            ]
        )
        # With more than two classes, scikit-learn's duels favour the earlier class.
        sign = 1 if len(self.classes_) == 2 else -1
        return sign * duals, sign * svm.intercept_


class KreinSVR(RegressorMixin, _KreinMachine):
    """Support vector regression on any precomputed symmetric kernel.

        K = U Λ Uᵀ      (c, b) = SVR(U |Λ| Uᵀ, y)      f(x) = k(x, ·) U sign(Λ) Uᵀ c + b

    Errors under `epsilon` cost nothing. `eigenvalues_` is Λ, by decreasing size.
    """

    def __init__(self, C: float = 1.0, epsilon: float = 0.1) -> None:
        self.C = C
        self.epsilon = epsilon

    @fresh_fit
    def fit(self, X: Any, y: Any, landmarks: np.ndarray | None = None) -> Self:
        """Fit to the (n, n) kernel X; `landmarks` are as in `KreinSVC.fit`."""
        K, y = validate_data(self, X, y, y_numeric=True, **_FLOATS)
        spectrum = self._decompose(K, landmarks)
        if landmarks is None:
            svm = _solved(SVR(C=self.C, epsilon=self.epsilon), self._definite(spectrum), y)
            duals = np.zeros(len(y))
            duals[svm.support_] = svm.dual_coef_[0]
            self.dual_coef_, self.intercept_ = spectrum.flip(duals), svm.intercept_[0]
        else:
            weights, intercept = self._least_squares(K @ spectrum.projection, y)
            self.dual_coef_, self.intercept_ = spectrum.projection @ weights, np.array(intercept)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return f for the (cases, columns of the training kernel) kernel X."""
        return self._outputs(X)


def check_kernel_size(n_cases: int, remedy: str) -> None:
    """Raise unless memory can hold a full kernel, its eigenvectors and their workspace."""
    check_memory(6 * n_cases**2, f"Decomposing the kernel of {n_cases:,} cases", remedy)


def _finite(kernel: np.ndarray) -> np.ndarray:
    if not np.isfinite(kernel).all():
        row, column = np.argwhere(~np.isfinite(kernel))[0]
        raise ValueError(f"The kernel holds NaN or inf in row {row}, column {column}.")
    return kernel


def _solved(svm: SVC | SVR, kernel: np.ndarray, target: np.ndarray) -> SVC | SVR:
    svm.set_params(kernel="precomputed", max_iter=_MAX_ITERATIONS).fit(kernel, target)
    if svm.fit_status_:
        raise ValueError(
            f"The SVM did not converge with C={svm.C:g}. Lower C, or scale the kernel."
        )
    return svm


def duels(n_classes: int) -> list[tuple[int, int]]:
    """Return the pairs of classes, in the order of `KreinSVC.dual_coef_`."""
    return list(combinations(range(n_classes), 2))
