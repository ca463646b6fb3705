"""Turning a machine's scores into probabilities."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import clone

from bayes_wtk.data.splits import dealt_folds
from bayes_wtk.data.work import progress
from bayes_wtk.kernels.krein import KreinSVC

_FOLDS = 10
_FOLDS_WHEN_LARGE, _LARGE = 3, 300


def held_out_scores(
    machine: KreinSVC, kernel: np.ndarray, codes: np.ndarray, landmarks: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return cross-validated (cases, classes) scores, and those cases' classes."""
    scores = np.empty((len(codes), codes.max() + 1))
    is_tested = np.zeros(len(codes), dtype=bool)
    folds = dealt_folds(codes, _FOLDS if len(codes) <= _LARGE else _FOLDS_WHEN_LARGE)
    for test in progress(folds, "Calibrating"):
        train = np.flatnonzero(~test)
        columns, own = within(train, landmarks)
        fitted = clone(machine).fit(kernel[np.ix_(train, columns)], codes[train], own)
        scores[test] = fitted.class_scores(kernel[np.ix_(test, columns)])
        is_tested |= test
    return scores[is_tested], codes[is_tested]


def fit_sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """Return the s > 0 for which softmax(s · scores) best predicts the classes.

    One positive factor keeps the order of the classes, so probabilities agree with predictions.
    """
    if len(codes) == 0:
        return 1.0
    n_classes = scores.shape[1]
    size = np.abs(scores).mean() or 1.0

    # Laplace's rule of succession: n cases without a mistake do not show certainty.
    doubt = 1 / (len(codes) + 2)
    target = np.where(np.eye(n_classes)[codes], 1 - doubt, doubt / (n_classes - 1))

    def log_loss(log_sharpness: float) -> float:
        return -np.sum(target * log_softmax(np.exp(log_sharpness) / size * scores, axis=1))

    return float(np.exp(minimize_scalar(log_loss, bounds=(-4, 5)).x) / size)


def within(rows: np.ndarray, landmarks: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the kernel's columns, and the landmarks, for a fit to the sorted `rows` alone."""
    if landmarks is None:
        return rows, None
    columns = np.flatnonzero(np.isin(landmarks, rows))
    return columns, np.searchsorted(rows, landmarks[columns])
