"""Each family's posterior against its textbook twin in models/, sampled by plain PyMC."""

import arviz as az
import numpy as np
import nutpie
import pytest
import xarray as xr

from bayes_wtk import Prior, RandomWalkClassifier, RandomWalkRegressor, make_random_walk
from bayes_wtk.bayes import target
from models.twin import twin_of
from models.walk import centred, non_centred


def table(family):
    """Return a small table with a gap in time, and the estimator for it."""
    simulated = {"multiclass": "gaussian", "binomial": "gaussian", "entity": "gaussian"}
    X, y, _ = make_random_walk(
        8, 12, 1, step_scale=0.2, intercept_step_scale=0.3, initial_scale=0.3,
        family=simulated.get(family, family), random_state=1,
    )  # fmt: skip
    X["time"] += 2 * (X["time"] > 4)
    rng, options = np.random.default_rng(0), {"time": "time", "random_state": 0}
    if family == "multiclass":
        return X, np.digitize(y, [-1, 0.5]), RandomWalkClassifier(**options)
    if family == "binomial":
        X["n"] = rng.integers(1, 6, len(X))
        y = rng.binomial(X["n"], 1 / (1 + np.exp(-y)))
        return X, y, RandomWalkClassifier(trials="n", **options)
    if family == "bernoulli":
        return X, y, RandomWalkClassifier(**options)
    if family == "entity":
        X["shop"], X["price"] = np.arange(len(X)) % 6, rng.normal(size=len(X))
        y += rng.normal(size=6)[X["shop"]] + X["price"]
        prior = Prior(initial_scale=2.0)
        return X, y, RandomWalkRegressor(entity="shop", static="price", prior=prior, **options)
    if family in ("poisson", "negative_binomial"):
        X["days"], options["exposure"] = rng.uniform(0.7, 1.4, len(X)), "days"
    return X, y, RandomWalkRegressor(family=family, **options)


def assert_same_posterior(ours, theirs):
    """Require the quartiles of every entry to agree within five Monte Carlo errors."""
    dims = ("chain", "draw", "entry")
    ours, theirs = (xr.DataArray(a.reshape(*a.shape[:2], -1), dims=dims) for a in (ours, theirs))
    for prob in (0.25, 0.5, 0.75):
        errors = [az.mcse(draws, method="quantile", prob=prob) for draws in (ours, theirs)]
        difference = ours.quantile(prob, dims[:2]) - theirs.quantile(prob, dims[:2])
        assert (abs(difference) < 5 * np.hypot(*errors)).all()
        assert (errors[1] < 0.15 * theirs.std(dims[:2])).all(), "the twin mixed too badly to judge"


def assert_agrees(fitted, twin):
    design, ours = fitted.design_, fitted.idata_["posterior"]
    weights = ours["weights"].values.copy()
    weights[..., 0] += weights @ design.center
    weights, drifts = weights * design.scale, design.drifts
    paths = twin["class_weights" if "class" in ours.dims else "weights"].values
    assert_same_posterior(weights[..., drifts], paths[..., design.grid.positions.astype(int), :])
    step_scale = (ours["step_scale"].values * design.scale)[..., drifts]
    assert_same_posterior(step_scale, twin["step_scale"].values)
    for name in set(ours.data_vars) - {"weights", "step_scale"}:
        assert_same_posterior(ours[name].values, twin[name].values)
    if not drifts.all():
        assert_same_posterior(weights[..., 0, ~drifts], twin["static_weights"].values)


def sample_twin(fitted, X, y, walk):
    compiled = nutpie.compile_pymc_model(twin_of(fitted, X, y, walk))
    options = {"chains": 4, "seed": 0, "target_accept": 0.95, "progress_bar": False}
    return nutpie.sample(compiled, **options)["posterior"]


@pytest.mark.parametrize(
    "family",
    [
        "gaussian",
        "student_t",
        "bernoulli",
        "binomial",
        "multiclass",
        "poisson",
        "negative_binomial",
    ],
)
def test_posterior_agrees_with_the_twin(family):
    X, y, estimator = table(family)
    assert estimator.fit(X, y).convergence_.ok
    walk = centred if family == "gaussian" else non_centred
    assert_agrees(estimator, sample_twin(estimator, X, y, walk))


def test_entities_agree_with_the_twin_whether_integrated_out_or_sampled(monkeypatch):
    X, y, estimator = table("entity")
    twin = sample_twin(estimator.fit(X, y), X, y, non_centred)
    assert_agrees(estimator, twin)
    monkeypatch.setattr(target, "_is_cheaper_collapsed", lambda problem: False)
    assert_agrees(estimator.fit(X, y), twin)
