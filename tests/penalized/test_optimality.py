"""The solutions against optimality conditions and other libraries, on the masked design."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss

from bayes_wtk import MaskedDesign, PenalizedClassifier, PenalizedRegressor, make_random_walk
from bayes_wtk.penalized import interior, solver

RECIPE = {"time": "time", "standardize": False, "penalize_initial": True}
FAMILIES = ["gaussian", "poisson", "bernoulli", "multiclass"]
CONVEX = ["elasticnet", "group_feature", "group_step"]


def table(family, n_steps=8, rows=20, seed=0):
    scale = 0.1 if family == "poisson" else 0.4
    drawn = "gaussian" if family == "multiclass" else family
    X, y, _ = make_random_walk(
        n_steps, rows, 3, step_scale=[scale], initial_scale=scale, family=drawn, random_state=seed
    )
    return X, pd.qcut(y, 3, labels=False) if family == "multiclass" else y


def fit(family, X, y, **settings):
    if family in {"gaussian", "poisson"}:
        return PenalizedRegressor(family=family, **settings).fit(X, y)
    return PenalizedClassifier(**settings).fit(X, y)


def gradient_and_increments(model, X, y):
    """Return the mean loss's gradient and the increments, both (outputs, steps, features)."""
    masked = MaskedDesign("time").fit_transform(X).toarray()
    masked = np.column_stack([np.ones(len(X)), masked])
    delta = model.increments_.to_numpy().reshape(-1, *model.weights_.shape[-2:])
    eta = delta.reshape(len(delta), -1) @ masked.T
    if len(delta) > 1:
        residual = softmax(eta, axis=0) - (y.to_numpy() == model.classes_[:, None])
    else:
        link = {"gaussian": np.positive, "poisson": np.exp}.get(getattr(model, "family", ""), expit)
        residual = link(eta) - y.to_numpy()
    return (residual @ masked).reshape(delta.shape) / len(X), delta


def violation(model, X, y):
    """Return the largest distance from the optimality conditions."""
    gradient, delta = gradient_and_increments(model, X, y)
    penalized = np.ones(delta.shape, bool)
    penalized[:, 0, : 1 if model.penalize_initial else None] = False
    worst = np.abs(gradient[~penalized]).max()
    delta = delta * penalized
    gradient = penalized * (gradient + model.alpha * (1 - model.l1_ratio) * delta)
    axes = {"group_feature": (0, 1), "group_step": (0, 2)}.get(model.penalty, ())
    size, pull = (np.sqrt((v**2).sum(axis=axes, keepdims=True)) for v in (delta, gradient))
    l1 = model.alpha * model.l1_ratio
    if model.penalty == "mcp":
        l1 = np.maximum(l1 - size / model.gamma, 0)
    moving = np.abs(gradient + l1 * delta / np.where(size > 0, size, 1))
    return max(worst, np.where(size > 0, moving, pull - l1).max())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", [*CONVEX, "mcp"])
@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from([(8, 20), (30, 1)]),
    log_alpha=st.floats(-4, 1),
    l1_ratio=st.sampled_from([1.0, 0.5, 0.0]),
    initial=st.booleans(),
)
def test_optimality_conditions(family, penalty, seed, shape, log_alpha, l1_ratio, initial):
    X, y = table(family, *shape, seed)
    settings = {"alpha": 10**log_alpha, "l1_ratio": l1_ratio, "penalize_initial": initial}
    assert violation(fit(family, X, y, **RECIPE | settings, penalty=penalty), X, y) < 1e-6


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", [*CONVEX, "mcp"])
@pytest.mark.parametrize("alpha", [1e-8, 1e-4, 1e4])
def test_separation_collinearity_and_extreme_alphas_converge(family, penalty, alpha):
    X, y = table(family, 12, 4)
    X = X.assign(twin=X.x0, blend=X.x1 - 2 * X.x2)
    if family != "gaussian":
        y = (X.x0 > 0) * (1 + (family != "bernoulli") * (X.x1 > 0))
    settings = {"alpha": alpha, "l1_ratio": 1.0, "penalty": penalty, "standardize": False}
    model = fit(family, X, y, time="time", **settings)
    assert violation(model, X, y) < 1e-6
    if alpha > 1:
        assert model.sparsity_ == 1
        assert_allclose(model.weights_.sel(feature="twin"), model.weights_.sel(feature="x0"), 1e-4)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.01])
@pytest.mark.parametrize("alpha", [1.0, 0.1, 0.001])
def test_elastic_net_equals_scikit_learn(alpha, l1_ratio):
    X, y = table("gaussian")
    masked = MaskedDesign("time").fit(X)
    Z = masked.transform(X).toarray()
    peer = ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**6).fit(Z, y)
    model = fit("gaussian", X, y, **RECIPE, alpha=alpha, l1_ratio=l1_ratio)

    def objective(predicted, delta):
        penalty = l1_ratio * np.abs(delta).sum() + (1 - l1_ratio) / 2 * delta @ delta
        return np.mean((y - predicted) ** 2) / 2 + alpha * penalty

    delta = model.increments_.to_numpy().ravel()[1:]
    assert objective(model.predict(X), delta) == pytest.approx(model.objective_, rel=1e-12)
    assert model.objective_ <= objective(peer.predict(Z), peer.coef_) * (1 + 1e-10)
    assert_allclose(model.weights_, masked.weights(peer.coef_, peer.intercept_), atol=1e-7)
    assert ((delta == 0) == (peer.coef_ == 0)).all()


@pytest.mark.parametrize("family", ["bernoulli", "multiclass"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_logistic_equals_scikit_learn(family, l1_ratio):
    X, y = table(family)
    Z = MaskedDesign("time").fit_transform(X).toarray()
    peer = LogisticRegression(alpha=0.01 * len(X), l1_ratio=l1_ratio, tol=1e-10, max_iter=10**4)
    model = fit(family, X, y, **RECIPE, alpha=0.01, l1_ratio=l1_ratio)
    expected = peer.fit(Z, y).predict_proba(Z)
    assert_allclose(model.predict_proba(X), expected, atol=1e-5)
    penalty = l1_ratio * np.abs(peer.coef_).sum() + (1 - l1_ratio) / 2 * (peer.coef_**2).sum()
    assert model.objective_ == pytest.approx(log_loss(y, expected) + 0.01 * penalty, rel=1e-8)


def test_poisson_with_exposure_equals_scikit_learn():
    X, y = table("poisson")
    exposure = np.random.default_rng(0).uniform(0.5, 3, len(X))
    Z = MaskedDesign("time").fit_transform(X).toarray()
    peer = PoissonRegressor(alpha=0.02 / exposure.mean(), l1_ratio=0.5, tol=1e-10, max_iter=10**4)
    peer.fit(Z, y / exposure, sample_weight=exposure)
    X = X.assign(size=exposure)
    model = fit("poisson", X, y, **RECIPE, alpha=0.02, l1_ratio=0.5, exposure="size")
    assert_allclose(model.predict(X), exposure * peer.predict(Z), rtol=1e-6)


@pytest.mark.parametrize("penalty", ["group_feature", "group_step"])
def test_group_lasso_equals_skglm(penalty):
    from skglm import GroupLasso

    X, y = table("gaussian")
    masked = MaskedDesign("time").fit(X)
    Z = masked.transform(X).toarray()
    label = np.indices((8, 4))[int(penalty == "group_feature")].ravel()[1:]
    groups = [np.flatnonzero(label == value).tolist() for value in np.unique(label)]
    peer = GroupLasso(groups, alpha=0.3, tol=1e-10, max_epochs=10**5).fit(Z, y)
    model = fit("gaussian", X, y, **RECIPE, alpha=0.3, l1_ratio=1, penalty=penalty)
    assert_allclose(model.weights_, masked.weights(peer.coef_, peer.intercept_), atol=1e-6)
    assert 0 < model.sparsity_ < 1


@pytest.mark.parametrize("family", FAMILIES)
def test_mcp_improves_on_its_lasso_start(family):
    X, y = table(family)
    settings = RECIPE | {"alpha": 0.02, "l1_ratio": 1}
    lasso, mcp = (fit(family, X, y, **settings, penalty=kind) for kind in ("elasticnet", "mcp"))
    size = np.abs(lasso.increments_.to_numpy().reshape(-1, 32)[:, 1:])
    capped = np.minimum(size, 3 * 0.02)
    at_start = lasso.objective_ + np.sum(0.02 * (capped - size) - capped**2 / 6)
    assert mcp.objective_ < at_start


def test_a_gap_lowers_the_penalty_and_entities_are_free():
    X, y = table("gaussian")
    times = np.array([0, 1, 2, 6, 7, 8, 17, 18])
    unit = np.arange(len(X)) % 3
    y, gappy = y + 5.0 * unit, X.assign(time=times[X.time], unit=unit)
    settings = {"alpha": 0.01, "l1_ratio": 1, "standardize": False}
    model = fit("gaussian", gappy, y, time="time", entity="unit", static=["x2"], **settings)
    residual = model.predict(gappy) - y
    assert np.abs(residual.groupby(unit).mean()).max() < 1e-4
    assert abs(float(model.entity_effects_.sum())) < 1e-6
    assert abs(np.mean(residual * X.x2)) < 1e-8
    assert np.ptp(model.weights_.sel(feature="x2").to_numpy()) == 0
    pull = np.array([np.mean(residual * X.x0 * (X.time >= step)) for step in range(1, 8)])
    delta = model.increments_.sel(feature="x0").to_numpy()[1:]
    assert delta[[2, 5]].all()
    assert_allclose(
        (-pull * np.sqrt(np.diff(times)))[delta != 0], 0.01 * np.sign(delta[delta != 0])
    )


@pytest.mark.parametrize(
    ("module", "limit", "family", "penalty"),
    [
        (interior, "_MAX_ITERATIONS", "gaussian", "elasticnet"),
        (solver, "_MAX_NEWTON_STEPS", "bernoulli", "elasticnet"),
        (solver, "_MAX_REWEIGHTINGS", "gaussian", "mcp"),
    ],
)
def test_an_unconverged_fit_raises(module, limit, family, penalty, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(ValueError, match="did not converge"):
        fit(family, *table(family, 30), **RECIPE, alpha=1e-3, penalty=penalty)
