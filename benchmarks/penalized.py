"""The penalized fits beside scikit-learn and skglm on the masked design, and at scale.

python -m benchmarks.penalized [regression] [logistic] [path] [scale]
"""

import resource
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from bayes_wtk import (
    MaskedDesign,
    PenalizedClassifier,
    PenalizedRegressor,
    RollingOrigin,
    make_random_walk,
)
from benchmarks.harness import print_table, timed

RECIPE = {"time": "time", "standardize": False, "penalize_initial": True}
HEADER = ["alpha", "peer", "peer (s)", "ours (s)", "ratio", "peer's objective / ours - 1"]


def fit_masked(peer, X, y):
    Z = MaskedDesign("time").fit_transform(X).toarray()
    return Z, peer.fit(Z, y)


def excess_objective(Z, peer, y, ours):
    coef = peer.coef_.ravel()
    eta = Z @ coef + peer.intercept_
    logistic = isinstance(ours, PenalizedClassifier)
    loss = np.mean(np.logaddexp(0, eta) - y * eta) if logistic else np.mean((y - eta) ** 2) / 2
    penalty = ours.l1_ratio_ * np.abs(coef).sum() + (1 - ours.l1_ratio_) / 2 * coef @ coef
    return float((loss + ours.alpha_ * penalty) / ours.objective_ - 1)


def race(ours, peers, X, y):
    """Time the recipe (the first peer) with its design, and tuned peers on a ready design."""
    seconds, _ = timed(lambda: ours.fit(X, y), repeats=7)
    (name, recipe), *tuned = peers.items()
    peer_seconds, (Z, _) = timed(partial(fit_masked, recipe, X, y))
    results = [(name, recipe, peer_seconds)]
    for name, peer in tuned:
        peer.fit(np.asfortranarray(Z[::50, :8]), y[::50])  # so that compiling is not timed
        results.append((name, peer, timed(partial(peer.fit, Z, y))[0]))
    for name, peer, peer_seconds in results:
        excess = excess_objective(Z, peer, y, ours)
        yield ours.alpha_, name, peer_seconds, seconds, peer_seconds / seconds, excess


def regression():
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers
    from sklearn.linear_model import ElasticNet

    X, y, _ = make_random_walk(100, 100, 10, random_state=0)
    for alpha in (1.0, 0.01):
        skglm = partial(
            GeneralizedLinearEstimator, datafits.Quadratic(), penalties.L1_plus_L2(alpha, 0.5)
        )
        peers = {
            "masked design + ElasticNet": ElasticNet(alpha),
            "ElasticNet(precompute=True)": ElasticNet(alpha, precompute=True),
            "the same, random order": ElasticNet(
                alpha, precompute=True, selection="random", random_state=0
            ),
            "skglm AndersonCD, cut off": skglm(solvers.AndersonCD(max_iter=10, max_epochs=500)),
        }
        ours = PenalizedRegressor(**RECIPE, alpha=alpha, l1_ratio=0.5)
        yield from race(ours, peers, X, y.to_numpy())


def logistic():
    from skglm import SparseLogisticRegression
    from sklearn.linear_model import LogisticRegression

    X, y, _ = make_random_walk(
        100, 100, 10, step_scale=(1, 2, 1), family="bernoulli", random_state=0
    )
    for alpha in (0.01, 0.001):
        sklearn = partial(LogisticRegression, alpha=alpha * len(X), l1_ratio=1)
        peers = {
            "masked design + LogisticRegression": sklearn(),
            "newton-cd-gram": sklearn(solver="newton-cd-gram"),
            "skglm ProxNewton, cut off": SparseLogisticRegression(alpha, max_iter=8, max_epochs=5),
        }
        ours = PenalizedClassifier(**RECIPE, alpha=alpha, l1_ratio=1)
        yield from race(ours, peers, X, y.to_numpy())


def path():
    from sklearn.linear_model import ElasticNetCV

    X, y, _ = make_random_walk(100, 100, 10, random_state=0)
    alphas, cv = np.geomspace(10, 0.01, 20), RollingOrigin("time")
    ours = PenalizedRegressor(**RECIPE, alpha=alphas, l1_ratio=0.5, cv=cv)
    seconds, _ = timed(lambda: ours.fit(X, y), repeats=3)
    peer = ElasticNetCV(alphas=alphas, cv=list(cv.split(X)))
    peer_seconds, (Z, _) = timed(partial(fit_masked, peer, X, y))
    alike = PenalizedRegressor(**RECIPE, alpha=peer.alpha_, l1_ratio=0.5).fit(X, y)
    excess = excess_objective(Z, peer, y, alike)
    yield "20 x 5 folds", "ElasticNetCV", peer_seconds, seconds, peer_seconds / seconds, excess


def fit_alone(n_steps, settings):
    """Return the seconds of a fit and the peak memory of its whole process, in MB."""
    model = PenalizedRegressor("time", **settings)
    model.fit(*make_random_walk(random_state=0)[:2])
    X, y, _ = make_random_walk(n_steps, 100, 10, random_state=0)
    seconds, _ = timed(lambda: model.fit(X, y), repeats=1 if n_steps > 1000 else 3)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def scale():
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        for n_steps in (100, 1000, 10_000):
            given = {"standardize": False, "penalize_initial": True, "alpha": 10 / n_steps}
            results = [pool.submit(fit_alone, n_steps, each).result() for each in (given, {})]
            yield n_steps, *results[0], *results[1]


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The last column shows how far a peer is from converging.
    for name in sys.argv[1:] or ["regression", "logistic", "path", "scale"]:
        header = ["steps", "given alpha (s)", "peak MB", "default (s)", "peak MB"]
        rows = {"regression": regression, "logistic": logistic, "path": path, "scale": scale}[name]
        print(f"\n{name}\n")
        print_table(header if name == "scale" else HEADER, rows())
