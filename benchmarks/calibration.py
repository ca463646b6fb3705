"""Simulation-based calibration, and the coverage of bands on walks not drawn from the prior.

    python -m benchmarks.calibration [ranks | coverage] [REPLICATIONS]

Calibration (Talts et al., 2018): draw parameters from the prior and data from them, fit, and rank
each true value among the posterior draws. Only an exact sampler gives uniform ranks.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import expit

from bayes_wtk import Prior, make_random_walk
from benchmarks.cases import Case
from benchmarks.harness import print_table

FAMILIES = ("gaussian", "bernoulli", "poisson")
QUANTITIES = ["first level", "middle level", "last slope", "slope's move", "static weight"]
QUANTITIES += ["level's step scale", "slope's step scale", "noise scale"]
STEP_MEDIAN, INITIAL_SCALE, NOISE_MEDIAN = 0.15, 0.7, 1.0
TIMES = np.array([0, 1, 2, 3, 6, 7, 8, 9])


def quantities(weights, step_scale, noise_scale):
    """Return the ranked quantities, given (..., time, feature) weights."""
    level, slope, static = np.moveaxis(weights, -1, 0)
    values = [level[..., 0], level[..., 4], slope[..., -1], slope[..., -1] - slope[..., 0]]
    return np.stack(
        [*values, static[..., 0], step_scale[..., 0], step_scale[..., 1], noise_scale], -1
    )


def simulate(family: str, rng: np.random.Generator):
    step = np.repeat(np.arange(len(TIMES)), 6)
    while True:
        x = rng.normal(size=(len(step), 2))
        x -= x.mean(axis=0)
        step_scale = np.append(STEP_MEDIAN * abs(rng.standard_cauchy(2)), 0)
        scales = np.vstack([[INITIAL_SCALE] * 3, np.outer(np.diff(TIMES) ** 0.5, step_scale)])
        weights, noise = (
            rng.normal(0, scales).cumsum(axis=0),
            NOISE_MEDIAN * abs(rng.standard_cauchy()),
        )
        eta = weights[step, 0] + (x * weights[step, 1:]).sum(axis=1)
        y = {
            "gaussian": rng.normal(eta, noise),
            "bernoulli": rng.binomial(1, expit(eta)),
            "poisson": rng.poisson(np.exp(np.minimum(eta, 30))),
        }[family]
        # Choosing by the data alone leaves each posterior, and so the ranks, as they are.
        if np.ptp(y) > 0 and y.max() < 1e6:
            X = pd.DataFrame({"time": TIMES[step], "moving": x[:, 0], "still": x[:, 1]})
            case = Case(X, y, family, {"time": "time", "static": "still"})
            return case, quantities(weights, step_scale, np.array(noise))


def uniformity(family: str, replications: int, draws: int = 400) -> dict[str, float]:
    """Return the p-value of ArviZ's uniformity test for each quantity's ranks."""
    rng, has_noise = np.random.default_rng(0), family == "gaussian"
    prior = Prior(
        step_scale=STEP_MEDIAN,
        initial_mean=0.0,
        initial_scale=INITIAL_SCALE,
        noise_scale=NOISE_MEDIAN if has_noise else None,
    )
    ranks = []
    for _ in range(replications):
        case, truth = simulate(family, rng)
        estimator = case.estimator(prior=prior, chains=1, draws=draws, tune=150, random_state=rng)
        with warnings.catch_warnings(action="ignore"):  # one short chain is below the usual ESS
            posterior = estimator.fit(case.X, case.y).idata_["posterior"].to_dataset().thin(draw=4)
        noise = (
            posterior["noise_scale"].values if has_noise else np.ones((1, posterior.sizes["draw"]))
        )
        drawn = quantities(posterior["weights"].values, posterior["step_scale"].values, noise)[0]
        ranks.append(((drawn < truth).sum(axis=0) + rng.random(len(truth))) / (len(drawn) + 1))
    p_values = array_stats.uniformity_test(np.transpose(ranks))[0]
    return dict(zip(QUANTITIES[: 7 + has_noise], p_values, strict=False))


def coverage(family: str, replications: int) -> list[float]:
    """Return the share of true weights inside the default prior's 90% bands: all, moving, still."""
    rng, inside = np.random.default_rng(0), []
    size = {"gaussian": 1.0, "bernoulli": 0.5, "poisson": 0.15}[family]
    for _ in range(replications):
        scales = size * np.geomspace(0.02, 0.5, 20)[rng.integers(20, size=3)]
        X, y, truth = make_random_walk(
            30, 15, 3, step_scale=scales[1:], intercept_step_scale=scales[0],
            initial_scale=size, family=family, random_state=rng,
        )  # fmt: skip
        estimator = Case(X, y, family, {"time": "time"}).estimator(
            chains=1, draws=500, tune=200, random_state=rng
        )
        with warnings.catch_warnings(action="ignore"):
            draws = estimator.fit(X, y).idata_["posterior/weights"].values
        low, high = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
        inside.append((low <= truth.values) & (truth.values <= high))
    by_feature = np.mean(inside, axis=(0, 1))
    return [by_feature.mean(), by_feature[:3].mean(), by_feature[3]]


def main() -> None:
    study = sys.argv[1] if len(sys.argv) > 1 else "ranks"
    replications = int(sys.argv[2]) if len(sys.argv) > 2 else {"ranks": 1000, "coverage": 60}[study]
    if study == "ranks":
        rows = ([family, *uniformity(family, replications).values()] for family in FAMILIES)
        print_table(["p-value", *QUANTITIES], rows)
    else:
        rows = ([family, *coverage(family, replications)] for family in FAMILIES)
        print_table(["family", "all weights", "moving", "still"], rows)


if __name__ == "__main__":
    main()
