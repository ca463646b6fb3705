"""The model selection of Bock et al. (ICDM 2019), with the choices of the authors' code."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from bayes_wtk.data.series import series_lengths
from bayes_wtk.data.work import progress
from bayes_wtk.kernels.krein import KreinSVC, Spectrum, check_kernel_size
from bayes_wtk.transport.distances import TransportPlan, distance_matrix, transport_plan
from bayes_wtk.transport.subsequences import Subsequences, window_length

WINDOWS = (0.5, 0.3, 0.1)
GAMMAS = tuple(10.0**power for power in range(-4, 2))
PENALTIES = tuple(10.0**power for power in range(-3, 6))
_FOLDS = 5

type Folds = list[tuple[np.ndarray, np.ndarray]]


class ClippedSVC(KreinSVC):
    """Trains on the kernel without its negative eigenvalues, and predicts from the raw kernel."""

    def _definite(self, spectrum: Spectrum) -> np.ndarray:
        return _clipped(spectrum)

    def _for_new_cases(self, spectrum: Spectrum, duals: np.ndarray) -> np.ndarray:
        return duals


@dataclass(frozen=True)
class PaperKernel:
    """exp(-gamma W) against the `reference` series, for one window."""

    reference: np.ndarray
    window: int
    gamma: float

    @property
    def weights(self) -> dict[str, float]:
        return {f"values, window {self.window}": 1.0}

    def parts(self, collection: np.ndarray, n_jobs: int | None) -> np.ndarray:
        cut = Subsequences(self.window)
        return np.exp(-self.gamma * distance_matrix(cut, collection, self.reference, n_jobs))[None]

    def check(self, collection: np.ndarray) -> None:
        has_window = Subsequences(self.window).usable(collection).any(axis=1)
        if not has_window.all():
            raise ValueError(
                f"Series {np.argmin(has_window)} of X has no {self.window} steps in a row without "
                'a gap, the window that protocol="paper" chose. Use the default protocol.'
            )

    def align(self, series: np.ndarray, reference: int, view: int) -> TransportPlan:
        return transport_plan(series, self.reference[reference], self.window)


def search(
    collection: np.ndarray, codes: np.ndarray, n_jobs: int | None
) -> tuple[PaperKernel, np.ndarray, float]:
    """Return the kernel, its training matrix and the C of the first best cross-validated accuracy.

    A candidate is dropped once its mistakes reach the leader's, which changes no choice.
    """
    check_kernel_size(len(codes), "Use the default protocol, which takes landmarks.")
    folds = _folds(codes)
    least = np.inf
    for cut in _usable_windows(collection):
        if least == 0:
            break
        distances = distance_matrix(cut, collection, None, n_jobs)
        for gamma in progress(GAMMAS, f"Window {cut.window}"):
            kernel = np.exp(-gamma * distances)
            definite = _clipped(Spectrum.of(kernel))
            for C in PENALTIES:
                error, is_bounded = _error(definite, codes, C, folds, least)
                if error < least:
                    least, best = error, (PaperKernel(collection, cut.window, gamma), kernel, C)
                if not is_bounded:
                    break
    return best


def _clipped(spectrum: Spectrum) -> np.ndarray:
    return spectrum.compose(np.maximum(spectrum.values, 0))


def _usable_windows(collection: np.ndarray) -> list[Subsequences]:
    """Return the windows that fit in every series; if none does, raise for the shortest."""
    length = np.median(series_lengths(collection))
    cuts = [Subsequences(w) for w in dict.fromkeys(window_length(w, length) for w in WINDOWS)]
    cuts[-1].starts(collection)
    return [cut for cut in cuts if cut.usable(collection).any(axis=1).all()]


def _folds(codes: np.ndarray) -> Folds:
    largest = np.bincount(codes).max()
    if largest < 2:
        raise ValueError('protocol="paper" cross-validates, so a class must have two series.')
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        folds = StratifiedKFold(min(_FOLDS, largest)).split(codes, codes)
        return [(train, test) for train, test in folds if np.ptp(codes[train]) > 0]


def _error(
    kernel: np.ndarray, codes: np.ndarray, C: float, folds: Folds, limit: float
) -> tuple[float, bool]:
    """Return the sum of the folds' error rates, or inf at `limit`, and whether C bound any dual.

    If it bound none, a larger C gives the same machines.
    """
    error, is_bounded = 0.0, False
    for train, test in folds:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svm = SVC(C=C, kernel="precomputed").fit(kernel[train][:, train], codes[train])
            error += np.mean(svm.predict(kernel[test][:, train]) != codes[test])
        is_bounded |= np.abs(svm.dual_coef_).max() >= C
        if error >= limit - 1e-9:
            return np.inf, is_bounded
    return error, is_bounded
