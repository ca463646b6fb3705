"""The sampler's settings, as every posterior estimator takes them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from bayes_wtk.data.estimator import estimator_parameters


class Settings(NamedTuple):
    draws: int
    tune: int
    chains: int
    seed: int
    n_jobs: int | None


@estimator_parameters
class SamplerParameters:
    """The sampler's part of an estimator.

    Parameters
    ----------
    draws, tune : the kept and the warm-up iterations of each of the `chains`.
    random_state : a seed gives the same draws whatever `n_jobs` is.
    n_jobs : how many chains run at once; None uses every core.
    """

    draws: int = 1000
    tune: int = 300
    chains: int = 4
    random_state: Any = None
    n_jobs: int | None = None

    def _settings(self) -> Settings:
        for name, least in (("draws", 8), ("tune", 10), ("chains", 1)):
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < least:
                raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}.")
        seed = make_seed(self.random_state)
        return Settings(int(self.draws), int(self.tune), int(self.chains), seed, self.n_jobs)


def make_seed(random_state: Any) -> int:
    """Return an integer seed from a seed, a Generator, a RandomState or None."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
