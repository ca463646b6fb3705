"""The distributions of the outcome given its linear predictor η.

    gaussian            y ~ N(η, noise_scale²)
    student_t           y ~ η + noise_scale · t(nu)
    poisson             y ~ Poisson(μ),  μ = exposure · exp(η)
    negative_binomial   y has mean μ and variance μ + μ² / dispersion
    binomial            y ~ Binomial(trials, 1 / (1 + exp(-η)))
    categorical         P(y = c) ∝ exp(η_c)

A new family is one entry here and a code and a row function in `likelihoods`. Each callable takes
η, the number of trials n, and the family's shape parameters.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import linalg, stats
from scipy.special import expit, log_softmax

from bayes_wtk.bayes import likelihoods

# Beyond e³⁵ counts cannot be drawn. Only the far tails of a prior get there.
_LARGEST_LOG_MEAN = 35.0


@dataclass(frozen=True)
class Family:
    """
    Attributes
    ----------
    shapes : the names of the shape parameters.
    distribution : gives the outcome's SciPy distribution.
    observe : gives the name of its PyMC class, and the arguments.
    weight : gives each row's curvature in η, from y too; never negative. Where the family has a
        noise scale, it is in units of 1 / noise_scale².
    """

    name: str
    code: int
    link: Literal["identity", "log", "logit"]
    shapes: tuple[str, ...]
    distribution: Callable[..., Any]
    observe: Callable[..., tuple[str, dict[str, Any]]]
    weight: Callable[..., Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _by_name, (self.name,)


class _Categorical:
    """The methods of a SciPy distribution, for logits whose last axis is the class."""

    def __init__(self, logits: np.ndarray) -> None:
        self.log_p = log_softmax(logits, axis=-1)

    def mean(self) -> np.ndarray:
        return np.exp(self.log_p)

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> np.ndarray:
        return (self.log_p + random_state.gumbel(size=self.log_p.shape)).argmax(axis=-1)

    def logpmf(self, y: np.ndarray) -> np.ndarray:
        return self.log_p[..., np.arange(len(y)), y.astype(int)]


def class_contrasts(n_classes: int) -> np.ndarray:
    """Return (classes, classes - 1) directions that sum to zero, and favour no class.

    Independent priors along them give the log odds of every pair of classes the same prior.
    """
    return np.ascontiguousarray(linalg.helmert(n_classes).T) / np.sqrt(2)


def _categorical_weight(eta: np.ndarray, *_: Any) -> np.ndarray:
    contrasts = class_contrasts(len(eta) + 1)
    p = _Categorical(eta.T @ contrasts.T).mean()
    mean = (p @ contrasts).T
    return np.tensordot(contrasts.T[:, None] * contrasts.T, p.T, 1) - mean[:, None] * mean


def _mean(eta: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(eta, _LARGEST_LOG_MEAN))


def _pymc_mean(eta: Any) -> Any:
    return eta.clip(-np.inf, _LARGEST_LOG_MEAN).exp()


_ALL = (
    Family(
        "gaussian",
        likelihoods.GAUSSIAN,
        "identity",
        ("noise_scale",),
        lambda eta, n, sigma: stats.norm(eta, sigma),
        lambda eta, n, sigma: ("Normal", {"mu": eta, "sigma": sigma}),
        lambda eta, y, n, sigma: np.ones_like(eta),
    ),
    Family(
        "student_t",
        likelihoods.STUDENT_T,
        "identity",
        ("noise_scale", "nu"),
        lambda eta, n, sigma, nu: stats.t(nu, eta, sigma),
        lambda eta, n, sigma, nu: ("StudentT", {"mu": eta, "sigma": sigma, "nu": nu}),
        lambda eta, y, n, sigma, nu: (nu + 1) / (nu + ((y - eta) / sigma) ** 2),
    ),
    Family(
        "poisson",
        likelihoods.POISSON,
        "log",
        (),
        lambda eta, n: stats.poisson(_mean(eta)),
        lambda eta, n: ("Poisson", {"mu": _pymc_mean(eta)}),
        lambda eta, y, n: _mean(eta),
    ),
    Family(
        "negative_binomial",
        likelihoods.NEGATIVE_BINOMIAL,
        "log",
        ("dispersion",),
        lambda eta, n, phi: stats.nbinom(phi, np.minimum(phi / (phi + _mean(eta)), 1 - 1e-15)),
        lambda eta, n, phi: ("NegativeBinomial", {"mu": _pymc_mean(eta), "alpha": phi}),
        lambda eta, y, n, phi: phi * expit(eta - np.log(phi)),
    ),
    Family(
        "binomial",
        likelihoods.BINOMIAL,
        "logit",
        (),
        lambda eta, n: stats.binom(
            1 if n is None else n.astype(int),
            expit(eta.clip(-_LARGEST_LOG_MEAN, _LARGEST_LOG_MEAN)),
        ),
        lambda eta, n: (
            ("Bernoulli", {"logit_p": eta})
            if n is None
            else ("Binomial", {"logit_p": eta, "n": n.astype(int)})
        ),
        lambda eta, y, n: n * expit(eta) * expit(-eta),
    ),
    Family(
        "categorical",
        likelihoods.CATEGORICAL,
        "logit",
        (),
        lambda eta, n: _Categorical(eta),
        lambda eta, n: ("Categorical", {"logit_p": eta}),
        _categorical_weight,
    ),
)
FAMILIES = {family.name: family for family in _ALL}


def _by_name(name: str) -> Family:
    return FAMILIES[name]
