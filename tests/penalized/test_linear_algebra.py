"""Gradients, Hessians and their solves against finite differences and dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayes_wtk.penalized import problem as problem_module
from bayes_wtk.penalized.families import Binomial, Gaussian, Multinomial, Poisson
from bayes_wtk.penalized.hessian import Curvature
from bayes_wtk.penalized.panel import PanelHessian
from bayes_wtk.penalized.problem import Problem


def random_problem(seed, family, n_steps, n_entities, n_rows=40):
    rng = np.random.default_rng(seed)
    y = rng.dirichlet(np.ones(3), n_rows).T
    problem = Problem(
        family,
        x=rng.normal(size=(3, n_rows)),
        y=y if isinstance(family, Multinomial) else y[:1],
        share=rng.dirichlet(np.ones(n_rows)),
        offset=rng.normal(size=n_rows),
        starts=np.searchsorted(np.sort(rng.integers(n_steps, size=n_rows)), np.arange(n_steps + 1)),
        drifts=rng.random(3) < 0.7,
        entity=rng.integers(max(n_entities, 1), size=n_rows),
        n_entities=n_entities,
    )
    return problem, 0.2 * rng.normal(size=len(problem.start())), rng


def dense(hessian, size):
    return np.array([hessian @ column for column in np.eye(size)])


families = st.sampled_from([Gaussian(), Poisson(), Binomial(), Multinomial()])
problems = st.builds(
    random_problem, st.integers(0, 999), families, st.integers(1, 5), st.sampled_from([0, 4])
)


@given(problems)
def test_expansion_equals_finite_differences(case):
    problem, theta, rng = case
    move = 1e-5 * rng.normal(size=len(theta))
    quadratic = problem.expand(theta)
    losses = [problem.loss(problem.predictor(at)) for at in (theta + move, theta - move)]
    slopes = [problem.expand(at).gradient(at) for at in (theta + move, theta - move)]
    assert 2 * quadratic.gradient(theta) @ move == pytest.approx(losses[0] - losses[1], abs=1e-11)
    assert_allclose(2 * (quadratic.hessian @ move), slopes[0] - slopes[1], atol=1e-11)
    assert quadratic.value(theta + move) == pytest.approx(losses[0], abs=1e-11)


@given(problems)
def test_factor_equals_the_dense_inverse(case):
    problem, theta, rng = case
    hessian, diagonal = problem.expand(theta).hessian, rng.uniform(0.01, 2, len(theta))
    factor = hessian.factor(Curvature(diagonal))
    matrix = dense(hessian, len(theta)) + np.diag(diagonal)
    assert_allclose(factor.solve(theta), np.linalg.solve(matrix, theta), atol=1e-8)
    assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-7)
    variances = factor.increment_variances()
    assert_allclose(variances, np.linalg.inv(matrix).diagonal()[: len(variances)], rtol=1e-7)


@given(problems, st.booleans())
def test_factor_with_a_spike_in_each_group(case, by_feature):
    problem, theta, rng = case
    hessian, spike = problem.expand(theta).hessian, rng.uniform(-0.2, 0.2, len(theta))
    groups = problem.lay_out(
        np.arange(3)[:, None] if by_feature else np.arange(problem.n_steps)[:, None, None], -1, -1
    )
    same = (groups[:, None] == groups) & (groups >= 0) | np.eye(len(theta), dtype=bool)
    matrix = dense(hessian, len(theta)) + np.eye(len(theta)) - same * np.outer(spike, spike)
    labels = np.repeat(np.flatnonzero(problem.drifts), problem.n_outputs) if by_feature else None
    factor = hessian.factor(Curvature(np.ones(len(theta)), spike, labels))
    assert_allclose(factor.solve(theta), np.linalg.solve(matrix, theta), atol=1e-8)


@pytest.mark.parametrize("family", [Gaussian(), Multinomial()])
def test_conjugate_gradients_equal_the_dense_border(family, monkeypatch):
    problem, theta, _ = random_problem(0, family, 4, 6)
    bordered = problem.expand(theta).hessian
    monkeypatch.setattr(problem_module, "_CHEAP_FACTORIZATION", -np.inf)
    panel = random_problem(0, family, 4, 6)[0].expand(theta).hessian
    assert isinstance(panel, PanelHessian)
    assert_allclose(panel @ theta, bordered @ theta, atol=1e-12)
    curvature = Curvature(np.full(len(theta), 0.1))
    expected = bordered.factor(curvature).solve(theta)
    assert_allclose(panel.factor(curvature).solve(theta), expected, atol=1e-3)


def test_a_fold_reads_no_later_row():
    problem, _, _ = random_problem(1, Binomial(), 5, 4)
    theta = np.full(len(problem.before(3).start()), 0.1)
    before = problem.before(3).expand(theta)
    problem.x[:, problem.starts[3] :] = problem.y[:, problem.starts[3] :] = np.nan
    after = problem.before(3).expand(theta)
    assert after.loss == before.loss
    assert_allclose(after.gradient(2 * theta), before.gradient(2 * theta), equal_nan=False)
