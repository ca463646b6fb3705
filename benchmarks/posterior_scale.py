"""How the posterior's time and memory grow, and how fast a script starts.

python -m benchmarks.posterior_scale [growth | memory | start]
"""

import resource
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

from benchmarks.cases import simulated
from benchmarks.harness import print_table, timed

NILE = """
from statsmodels.datasets import nile
table = nile.load_pandas().data
"""
OURS = """
from bayes_wtk import RandomWalkRegressor
RandomWalkRegressor("year", random_state=0).fit(table[["year"]], table.volume)
"""
PLAIN = """
import pymc as pm
with pm.Model():
    first = pm.Normal.dist(920, 3400)
    step = pm.HalfCauchy("step", 17)
    level = pm.GaussianRandomWalk("level", sigma=step, init_dist=first, steps=99)
    pm.Normal("y", level, pm.HalfCauchy("noise", 170), observed=table.volume)
    pm.sample(chains=4, nuts_sampler="nutpie", random_seed=0, quiet=True)
"""


def fit_seconds(family, n_steps, rows_per_step, n_features, n_static=0, **options):
    """Return the time of a default fit with warm caches, and the estimator."""
    case = simulated(
        family, n_steps, rows_per_step, n_features, step_scale=[0.1, 0.03], initial_scale=0.3
    )
    static = list(case.X.columns[1 + n_features - n_static :])
    with warnings.catch_warnings(action="ignore"):
        case.estimator(draws=10, tune=10).fit(case.X[:300], case.y[:300])
    estimator = case.estimator(static=static, random_state=0, **options)
    return timed(lambda: estimator.fit(case.X, case.y))


def growth():
    pairs = {
        "Gaussian, 100 steps x 10 features: 10,000 and 1,000,000 rows": [
            ("gaussian", 100, 100, 10),
            ("gaussian", 100, 10_000, 10),
        ],
        "Gaussian, 100 steps x 100 rows: 5 drifting features, and 45 static more": [
            ("gaussian", 100, 100, 5),
            ("gaussian", 100, 100, 50, 45),
        ],
        "Gaussian, 5 rows a step x 5 features: 100 and 1,000 steps": [
            ("gaussian", 100, 5, 5),
            ("gaussian", 1000, 5, 5),
        ],
        "logistic, 20 steps x 5 features: 4,000 and 40,000 rows": [
            ("bernoulli", 20, 200, 5),
            ("bernoulli", 20, 2000, 5),
        ],
        "logistic, 20 rows a step x 3 features: 50 and 500 steps": [
            ("bernoulli", 50, 20, 3),
            ("bernoulli", 500, 20, 3),
        ],
    }
    for name, sizes in pairs.items():
        small, large = (fit_seconds(*size)[0] for size in sizes)
        yield name, small, large, large / small


def _peak_memory(size):
    seconds, estimator = fit_seconds(*size)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9
    return seconds, peak, estimator.idata_["posterior"].sizes["draw"], estimator.convergence_.ok


def memory():
    for size in [("bernoulli", 100, 2000, 10), ("gaussian", 10_000, 1, 10)]:
        with ProcessPoolExecutor(1) as fresh_process:
            yield " x ".join(map(str, size)), *fresh_process.submit(_peak_memory, size).result()


def start():
    for name, script in {"bayes_wtk": OURS, "plain PyMC": PLAIN}.items():
        command = [sys.executable, "-c", NILE + script]
        yield name, timed(lambda command=command: subprocess.run(command, check=True), repeats=3)[0]


STUDIES = {
    "growth": (["fits", "small (s)", "large (s)", "ratio"], growth),
    "memory": (
        ["steps x rows x features", "seconds", "peak GB", "draws kept", "converged"],
        memory,
    ),
    "start": (["import, fit Nile and exit", "seconds"], start),
}

if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        header, rows = STUDIES[study]
        print_table(header, rows())
