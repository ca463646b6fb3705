"""Tables whose true weights are known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.data.parameters import check_choice, check_parameters
from bayes_wtk.data.work import check_memory


class Simulation(NamedTuple):
    X: pd.DataFrame  # the column "time", then the features x0, x1, ...
    y: pd.Series
    weights: xr.DataArray  # (time, feature), laid out like an estimator's `weights_`


def make_random_walk(
    n_steps: int = 50,
    rows_per_step: int = 100,
    n_features: int = 10,
    *,
    step_scale: float | Sequence[float] = (2.0, 3.0, 4.0),
    intercept_step_scale: float = 0.0,
    initial_scale: float = 1.0,
    noise_scale: float = 1.0,
    family: str = "gaussian",
    random_state: int | np.random.Generator | None = None,
) -> Simulation:
    """Simulate a regression whose weights follow Gaussian random walks.

        β_0 ~ N(0, initial_scale²)      β_t ~ N(β_{t-1}, step_scale²)
        x ~ Uniform(-5, 5)              y ~ family(intercept_t + xᵀβ_t)

    Parameters
    ----------
    step_scale : one number for all features, or one for each of the first features; the weights
        of the others stay constant.
    family : "gaussian", "student_t" (4 degrees of freedom), "bernoulli" (logit link), "poisson" or
        "negative_binomial" (log link; dispersion 5). Counts need small scales.
    """
    check_parameters(
        n_steps=n_steps,
        rows_per_step=rows_per_step,
        n_features=n_features,
        intercept_step_scale=intercept_step_scale,
        initial_scale=initial_scale,
        noise_scale=noise_scale,
        random_state=random_state,
    )
    for scale in np.ravel(step_scale).tolist():
        check_parameters(step_scale=scale)
    what = f"{n_steps * rows_per_step:,} rows of {n_features:,} features"
    check_memory(2 * n_steps * rows_per_step * (n_features + 2), what, "Simulate fewer.")
    rng = np.random.default_rng(random_state)
    given = np.full(n_features, step_scale) if np.ndim(step_scale) == 0 else np.array(step_scale)
    scales = np.concatenate([[intercept_step_scale], given, np.zeros(n_features)])[: n_features + 1]
    moves = rng.normal(size=(n_steps, n_features + 1))
    moves[0] *= initial_scale
    moves[1:] *= scales
    weights = moves.cumsum(axis=0)

    x = rng.uniform(-5, 5, size=(n_steps, rows_per_step, n_features))
    eta = (weights[:, :1] + np.einsum("trj,tj->tr", x, weights[:, 1:])).ravel()
    outcomes = {
        "gaussian": lambda: rng.normal(eta, noise_scale),
        "student_t": lambda: eta + noise_scale * rng.standard_t(4, len(eta)),
        "bernoulli": lambda: rng.binomial(1, expit(eta)),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negative_binomial": lambda: rng.negative_binomial(5, expit(np.log(5) - eta)),
    }
    check_choice("family", family, outcomes)
    if family in {"poisson", "negative_binomial"} and eta.max() > 30:
        raise ValueError("These counts would pass 1e13: lower step_scale and initial_scale.")

    names = [f"x{position}" for position in range(n_features)]
    X = pd.DataFrame(x.reshape(len(eta), n_features), columns=names)
    X.insert(0, "time", np.repeat(np.arange(n_steps), rows_per_step))
    coords = {"time": np.arange(n_steps), "feature": [INTERCEPT, *names]}
    truth = xr.DataArray(weights, coords=coords, dims=list(coords), name="weights")
    return Simulation(X, pd.Series(outcomes[family](), name="y"), truth)
