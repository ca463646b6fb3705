"""Each family's log likelihood and its gradient, compiled.

A row function takes the predictor η, the outcome y, the number of trials, the noise scale and the
shape (nu or dispersion). It returns the log likelihood, up to terms without η, and its derivatives
in η, log noise scale and log shape.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from bayes_wtk.bayes.elementary import exp, log1p, log_rising
from bayes_wtk.statespace.lanes import inlined, kernel

GAUSSIAN, STUDENT_T, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, CATEGORICAL = range(6)
Terms = tuple[float, float, float, float]


class Outcomes(NamedTuple):
    family: np.ndarray  # (1,) one of the codes above
    values: np.ndarray  # (4, rows): y, trials, the offset of η, and how many rows are like this one
    contrasts: np.ndarray  # (classes, outputs): turns η into the classes' logits


@inlined
def _gaussian(eta: float, y: float, trials: float, sigma: float, _: float) -> Terms:
    r = (y - eta) / sigma
    return -0.5 * r * r, r / sigma, r * r, 0.0


@inlined
def _student_t(eta: float, y: float, trials: float, sigma: float, nu: float) -> Terms:
    r = (y - eta) * (1.0 / sigma)
    tail, pull = log1p(r * r * (1.0 / nu)), (nu + 1.0) * r / (nu + r * r)
    return -0.5 * (nu + 1.0) * tail, pull * (1.0 / sigma), pull * r, 0.5 * (pull * r - nu * tail)


@inlined
def _binomial(eta: float, y: float, trials: float, _sigma: float, _: float) -> Terms:
    small = exp(-abs(eta))
    top, largest = (1.0, eta) if eta > 0.0 else (small, 0.0)
    return y * eta - trials * (largest + log1p(small)), y - trials * top / (1.0 + small), 0.0, 0.0


@inlined
def _poisson(eta: float, y: float, trials: float, _sigma: float, _: float) -> Terms:
    mean = exp(eta)
    return y * eta - mean, y - mean, 0.0, 0.0


@inlined
def _negative_binomial(eta: float, y: float, trials: float, _: float, phi: float) -> Terms:
    mean = exp(eta)
    excess, slope = log1p(mean * (1.0 / phi)), phi * (y - mean) / (phi + mean)
    rising, rising_slope = log_rising(phi, y)
    return rising + y * eta - (y + phi) * excess, slope, 0.0, phi * (rising_slope - excess) - slope


@numba.njit(inline="always")
def _sum_rows(
    row: Callable[..., Terms], eta: np.ndarray, values: np.ndarray, sigma: float, shape: float
) -> Terms:
    value = by_noise = by_shape = n_rows = 0.0
    for i in range(eta.shape[1]):
        terms = row(eta[0, i] + values[2, i], values[0, i], values[1, i], sigma, shape)
        count = values[3, i]
        value += count * terms[0]
        eta[0, i] = count * terms[1]
        by_noise += count * terms[2]
        by_shape += count * terms[3]
        n_rows += count
    return value, by_noise, by_shape, n_rows


@kernel
def _categorical(eta: np.ndarray, values: np.ndarray, contrasts: np.ndarray) -> float:
    n_classes, n_rows = len(contrasts), eta.shape[1]
    logits, largest, mass = np.zeros((n_classes, n_rows)), np.zeros(n_rows), np.zeros(n_rows)
    value = 0.0
    for label in range(n_classes):
        for c in range(len(eta)):
            for i in range(n_rows):
                logits[label, i] += contrasts[label, c] * eta[c, i]
        for i in range(n_rows):  # the logits sum to zero, so the largest is not negative
            largest[i] = logits[label, i] if logits[label, i] > largest[i] else largest[i]
    for label in range(n_classes):
        for i in range(n_rows):
            below = logits[label, i] - largest[i]
            value += values[3, i] * (values[0, i] == label) * below
            logits[label, i] = exp(below)
            mass[i] += logits[label, i]
    for i in range(n_rows):
        value -= values[3, i] * log1p(mass[i] - 1.0)
        mass[i] = 1.0 / mass[i]
    eta.fill(0.0)
    for label in range(n_classes):
        for c in range(len(eta)):
            for i in range(n_rows):
                residual = (values[0, i] == label) - logits[label, i] * mass[i]
                eta[c, i] += contrasts[label, c] * values[3, i] * residual
    return value


@kernel
def log_likelihood(
    outcomes: Outcomes, eta: np.ndarray, sigma: float, shape: float
) -> tuple[float, float, float]:
    """Return the sum over rows, and its derivatives in log noise scale and log shape.

    `eta` (outputs, rows) is replaced by the derivatives in it.
    """
    family, values = outcomes.family[0], outcomes.values
    if family == BINOMIAL:
        return _sum_rows(_binomial, eta, values, sigma, shape)[:3]
    if family == POISSON:
        return _sum_rows(_poisson, eta, values, sigma, shape)[:3]
    if family == NEGATIVE_BINOMIAL:
        return _sum_rows(_negative_binomial, eta, values, sigma, shape)[:3]
    if family == CATEGORICAL:
        return _categorical(eta, values, outcomes.contrasts), 0.0, 0.0
    if family == GAUSSIAN:
        value, by_noise, by_shape, n_rows = _sum_rows(_gaussian, eta, values, sigma, shape)
    else:
        value, by_noise, by_shape, n_rows = _sum_rows(_student_t, eta, values, sigma, shape)
        rising, rising_slope = log_rising(0.5 * shape, 0.5)
        value += n_rows * rising
        by_shape += n_rows * 0.5 * (shape * rising_slope - 1.0)
    return value - n_rows * math.log(sigma), by_noise - n_rows, by_shape
