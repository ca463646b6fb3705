"""Losses: half the deviance of each row. Arrays are (outputs, rows)."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import softmax, xlogy

# Keeps Newton's steps finite where outcomes are separated. The optimum does not depend on it.
_LEAST_CURVATURE = 1e-11


class Family(ABC):
    """A likelihood with its canonical link, so that the loss's slope in η is mean - y."""

    # The precision of each entity's effect, in rows: enough to centre the effects and keep them
    # finite. A single binary outcome says so little that it needs a real prior, N(0, 2.5²).
    entity_precision = 0.16

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray:
        """Return the expected outcome."""

    @abstractmethod
    def loss(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the (rows,) loss, up to the term that `saturated` gives."""

    @abstractmethod
    def curvature(self, mean: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Return the (outputs, outputs, rows) second derivatives of share * loss."""

    def saturated(self, y: np.ndarray) -> np.ndarray:
        """Return the (rows,) least possible loss."""
        return np.zeros(y.shape[1])


class Gaussian(Family):
    entity_precision = 1e-4

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def loss(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 0.5 * (y[0] - eta[0]) ** 2

    def curvature(self, mean: np.ndarray, share: np.ndarray) -> np.ndarray:
        return share[None, None]


class Poisson(Family):
    entity_precision = 1e-2

    def mean(self, eta: np.ndarray) -> np.ndarray:
        # A trial step may overshoot; the cap leaves its loss huge but finite.
        return np.exp(np.minimum(eta, 300.0))

    def loss(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.mean(eta[0]) - y[0] * eta[0]

    def curvature(self, mean: np.ndarray, share: np.ndarray) -> np.ndarray:
        return share * (mean[None] + _LEAST_CURVATURE)

    def saturated(self, y: np.ndarray) -> np.ndarray:
        return y[0] - xlogy(y[0], y[0])


class Binomial(Family):
    """y is the share of successes."""

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-eta, 700.0)))

    def loss(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(-np.abs(eta[0]))) + (np.maximum(eta[0], 0) - y[0] * eta[0])

    def curvature(self, mean: np.ndarray, share: np.ndarray) -> np.ndarray:
        return share * (mean * (1 - mean) + _LEAST_CURVATURE)[None]

    def saturated(self, y: np.ndarray) -> np.ndarray:
        return -xlogy(y[0], y[0]) - xlogy(1 - y[0], 1 - y[0])


class Multinomial(Family):
    """y is one-hot. Every class has its own weights, so that no class is the reference."""

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return softmax(eta, axis=0)

    def loss(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        shifted = eta - eta.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - np.einsum("ki,ki->i", y, shifted)

    def curvature(self, mean: np.ndarray, share: np.ndarray) -> np.ndarray:
        identity = np.eye(len(mean))[..., None]
        return share * (mean * (identity - mean[:, None]) + _LEAST_CURVATURE * identity)


def class_outcomes(codes: np.ndarray, n_classes: int) -> tuple[Family, np.ndarray]:
    """Return the family and the outcomes for class labels 0, 1, ..."""
    indicators = (codes == np.arange(n_classes)[:, None]).astype(float)
    return (Binomial(), indicators[1:]) if n_classes == 2 else (Multinomial(), indicators)


def class_probabilities(eta: np.ndarray) -> np.ndarray:
    """Return the (rows, classes) probabilities; one output is the log odds of the second class."""
    return softmax(np.vstack([np.zeros_like(eta), eta]) if len(eta) == 1 else eta, axis=0).T
