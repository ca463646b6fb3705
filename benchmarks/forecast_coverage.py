"""How often forecast intervals hold the outcome, on simulated walks and under the default prior.

    python -m benchmarks.forecast_coverage [WALKS]

Each walk has 40 to 120 steps of one row, and up to two features. Its step scales range from a
hundredth of the noise to as much as the noise, and the second feature's weight is constant.
"""

import sys
import warnings

import numpy as np
from joblib import Parallel, delayed

from bayes_wtk import RandomWalkRegressor, make_random_walk
from benchmarks.harness import print_table

HORIZON = 12


def held(seed: int) -> np.ndarray:
    """Return whether the 50% and the 90% interval held, at each horizon."""
    rng = np.random.default_rng(seed)
    n_steps, scales = rng.integers(40, 121), 10 ** rng.uniform(-2, 0, 2)
    X, y, _ = make_random_walk(
        n_steps + HORIZON, 1, seed % 3, step_scale=[scales[0] / 3], intercept_step_scale=scales[1],
        random_state=rng,
    )  # fmt: skip
    model = RandomWalkRegressor("time", chains=1, draws=400, tune=100, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # one short chain is below the usual ESS
        model.fit(X[:n_steps], y[:n_steps])
    bounds = np.array([model.predict_interval(X[n_steps:], prob) for prob in (0.5, 0.9)])
    return (bounds[..., 0] <= y.values[n_steps:]) & (y.values[n_steps:] <= bounds[..., 1])


if __name__ == "__main__":
    n_walks = int(sys.argv[1]) if len(sys.argv) > 1 else 2500
    shares = np.mean(Parallel(-1)(delayed(held)(seed) for seed in range(n_walks)), axis=0)
    rows = [
        [name, *(f"{100 * share:.1f}" for share in row)]
        for name, row in zip(("50%", "90%"), shares, strict=True)
    ]
    print_table(["horizon", *map(str, range(1, HORIZON + 1))], rows)
