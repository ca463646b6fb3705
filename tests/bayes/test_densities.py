"""The compiled densities against SciPy, finite differences and the change-of-variables formula."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose
from scipy import special, stats

from bayes_wtk import RandomWalkRegressor, make_random_walk
from bayes_wtk.bayes import elementary
from bayes_wtk.bayes.densities import NOISE, SHAPE, TAU, whitened, whitened_weights
from bayes_wtk.bayes.families import FAMILIES
from bayes_wtk.bayes.marginal_model import lomax_quantile
from bayes_wtk.bayes.ops import LogDensity
from bayes_wtk.bayes.pilot import find_pilot
from bayes_wtk.bayes.problem import ScalePrior, make_problem
from bayes_wtk.bayes.target import Target
from bayes_wtk.statespace.whitening import whitening


@njit
def _elementary(x, a, y):
    return elementary.exp(x), elementary.log1p(y), *elementary.log_rising(a, y)


@given(st.floats(-690, 690), st.floats(1e-3, 1e4), st.floats(0, 1e9))
def test_elementary_functions_equal_scipy(x, a, y):
    exp, log1p, rising, slope = _elementary(x, a, y)
    assert_allclose([exp, log1p], [np.exp(x), np.log1p(y)], rtol=1e-12, atol=1e-305)
    expected = special.gammaln(a + y) - special.gammaln(a) - y * np.log(a)
    assert_allclose(rising, expected, rtol=1e-10, atol=1e-9)
    assert_allclose(slope, special.psi(a + y) - special.psi(a), rtol=1e-10, atol=1e-10)


def test_log_rising_does_not_cancel_at_a_huge_dispersion():
    assert _elementary(0.0, 1e13, 7.0)[2] == pytest.approx(21e-13, abs=1e-13)


def small_problem(name):
    rng, family = np.random.default_rng(0), FAMILIES[name]
    x = np.vstack([np.ones(40), rng.normal(size=(3, 40))])
    y = rng.normal(size=40) if family.link == "identity" else rng.integers(3, size=40)
    has_noise, has_shape = family.link == "identity", name in ("student_t", "negative_binomial")
    floor = np.array([0, 0, 0, not has_noise, 2.0])
    return make_problem(
        family,
        list(x),
        y.astype(float),
        step=np.sort(np.arange(40) % 4),
        gaps=np.array([1.0, 3.0, 0.5]),
        initial_scale=np.array([2.0, 1.5, 3.0, 0.0]),
        prior=ScalePrior(floor, np.array([0.3, 0.2, 1.0, has_noise, 5.0 * has_shape])),
        n_classes=3 if name == "categorical" else 0,
        entity=np.arange(40) % 3,
        trials=np.full(40, 4.0) if name == "binomial" else None,
        offset=rng.normal(size=40) if family.link == "log" else None,
    )


def textbook_log_density(problem, scales, weights):
    """Return log p(weights | scales) + log p(y | weights, scales), through SciPy."""
    family, walk = problem.family, problem.walk
    path, static = problem.split(weights)
    y, trials, offset, count = problem.outcomes.values
    eta = problem.predictor(weights) + offset
    eta = (problem.outcomes.contrasts @ eta).T if family.name == "categorical" else eta[0]
    shapes = [scales[NOISE if name == "noise_scale" else SHAPE] for name in family.shapes]
    outcome = family.distribution(eta, trials, *shapes)
    terms = outcome.logpdf(y) if family.link == "identity" else outcome.logpmf(y)
    moves = np.diff(path, axis=0)
    static_scale = np.where(walk.static_scale, walk.static_scale, scales[TAU])
    return (
        count @ terms
        + stats.norm.logpdf(path[0].ravel(), scale=walk.first).sum()
        + stats.norm.logpdf(moves, scale=scales[:TAU] * walk.root_gaps[:, None, None]).sum()
        + stats.norm.logpdf(static.ravel(), scale=static_scale).sum()
    )


@pytest.fixture(scope="module", params=list(FAMILIES))
def setup(request):
    problem = small_problem(request.param)
    pilot = find_pilot(problem)
    pooled = problem.walk.static_scale == 0
    change = whitening(pilot.data.gram, pilot.data.cross, pilot.posterior, pooled, fade=0.4)
    return problem, (*problem.walk, *change, *problem.rows, *problem.outcomes)


def random_point(problem, seed):
    rng = np.random.default_rng(seed)
    excess = rng.uniform(0.2, 1.5, len(problem.prior.free))
    return problem.prior.scales(excess), rng.normal(size=problem.n_weights)


def test_whitened_density_is_the_textbook_one_times_the_jacobian(setup):
    problem, data = setup

    def discrepancy(scales, z):
        def weights(z):
            return whitened_weights(scales, z, *data)

        jacobian = [weights(z + e) - weights(z) for e in np.eye(len(z))]  # the map is affine
        expected = (
            textbook_log_density(problem, scales, weights(z)) + np.linalg.slogdet(jacobian)[1]
        )
        return whitened(scales, z, *data)[0] - expected

    assert np.ptp([discrepancy(*random_point(problem, seed)) for seed in range(3)]) < 1e-8


def test_whitened_gradient_equals_finite_differences(setup):
    problem, data = setup
    scales, z = random_point(problem, 0)

    def value(point):
        return whitened(np.exp(point[:5]), point[5:].copy(), *data)[0]

    point = np.append(np.log(scales), z)
    expected = [(value(point + h) - value(point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))]
    assert_allclose(np.append(*whitened(scales, z, *data)[1:]), expected, rtol=1e-5, atol=1e-5)


def test_op_value_shape_and_gradient():
    problem = small_problem("gaussian")
    data = (*problem.walk, *find_pilot(problem).data)
    scales, z = pt.dvectors(2)
    value, by_scale, _ = LogDensity("collapsed")(scales, z, *data)
    outputs = [value, pytensor.grad(value, scales), by_scale.shape]
    function = pytensor.function([scales, z], outputs, mode=pytensor.Mode("py", "fast_compile"))
    at, spare = random_point(problem, 0)[0], np.ones(1)
    _, gradient, shape = function(at, spare)
    expected = [
        (function(at + h, spare)[0] - function(at - h, spare)[0]) / 2e-6 for h in 1e-6 * np.eye(5)
    ]
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-6)
    assert shape == [5]


@pytest.mark.parametrize("exponent", [1.0, -1.0])
def test_compiled_model_adds_the_half_cauchy_prior_and_its_jacobian(exponent):
    problem = small_problem("student_t")
    target, prior = Target(problem), problem.prior
    target.pilot.exponent[:] = [1, 1, exponent, 1, exponent]
    point = target.start(0) * np.append([-8, 5, 1, 1, 1], np.ones(problem.n_weights))

    def excess(theta):
        return lomax_quantile(theta, target.pilot.excess, target.pilot.exponent, target.pilot.tail)

    theta, z = point[:5], point[5:]
    slope = abs(excess(theta + 1e-6) - excess(theta - 1e-6)) / 2e-6
    expected = whitened(prior.scales(excess(theta)), z, *target.data)[0]
    expected += np.sum(stats.halfcauchy.logpdf(excess(theta), scale=prior.median) + np.log(slope))
    value, gradient = target.log_density(point)
    assert value == pytest.approx(expected, abs=1e-6)
    h = 1e-6 * np.random.default_rng(0).normal(size=len(point))
    change = target.log_density(point + h)[0] - target.log_density(point - h)[0]
    assert 2 * gradient @ h == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize(
    ("data", "family"), [("gaussian", "student_t"), ("poisson", "negative_binomial")]
)
def test_a_shape_that_only_has_a_lower_bound_is_sampled_through_its_inverse(data, family):
    X, y, _ = make_random_walk(
        20, 60, 1, step_scale=[0.1], initial_scale=0.5, family=data, random_state=0
    )
    estimator = RandomWalkRegressor("time", family=family, chains=2, draws=1000, random_state=0)
    assert find_pilot(estimator._describe(X, y).problem()).exponent[-1] == -1
    assert estimator.fit(X, y).convergence_.divergences == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_pilot_finds_the_scales_of_a_long_series(seed):
    # The first gradient grows with the steps, and must not throw the search to absurd scales.
    X, y, _ = make_random_walk(
        5000, 1, 2, step_scale=[0.05], intercept_step_scale=0.05, random_state=seed
    )
    problem = RandomWalkRegressor("time")._describe(X, y).problem()
    level, slope, _, noise = find_pilot(problem).excess * y.std()
    assert_allclose([level, slope / X["x0"].std(), noise], [0.05, 0.05, 1.0], rtol=0.3)
