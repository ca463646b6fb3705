"""The recursion against dense Gaussian algebra."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats

from bayes_wtk.statespace.gaussian import condition, draw, evidence
from bayes_wtk.statespace.quadratic import curvature, expand
from bayes_wtk.statespace.recursion import step_matrix
from bayes_wtk.statespace.rows import PaddedRows, pad_steps, predictor, predictor_transpose


class Case:
    """A random regression with empty steps, a zero step scale, static weights and entities."""

    def __init__(self, seed, n_steps, k, n_dense, n_entities=0, n_rows=30):
        rng = self.rng = np.random.default_rng(seed)
        self.shape, self.s = (n_steps, 1, k), n_dense + n_entities
        step = np.sort(rng.integers(n_steps, size=n_rows))
        x = rng.normal(size=(k + n_dense, n_rows))
        entity = rng.integers(max(n_entities, 1), size=n_rows)
        starts, self.slots = pad_steps(step, n_steps)
        self.rows = PaddedRows(
            self.pad(x, starts), starts, self.pad(entity, starts)[: 999 * n_entities]
        )
        on_step = step[:, None] == np.arange(n_steps)
        moving = (on_step[:, :, None] * x[:k].T[:, None]).reshape(n_rows, n_steps * k)
        self.design = np.hstack([moving, x[k:].T, entity[:, None] == np.arange(n_entities)])
        self.y = rng.normal(size=n_rows)
        step_scale = rng.uniform(0.1, 1, k) * (np.arange(k) != 1)
        self.steps = step_matrix(rng.uniform(1, 3, k), step_scale, rng.uniform(0.5, 2, n_steps - 1))
        self.static_scale = rng.uniform(0.5, 2, self.s)

    def pad(self, values, starts):
        out = np.zeros((*values.shape[:-1], starts[-1]), values.dtype)
        out[..., self.slots] = values
        return out

    def data(self, center):
        starts = self.rows.starts
        weight = self.pad(np.ones((1, 1, len(self.y))), starts)
        residual = self.y - self.design @ center
        g = curvature(self.rows, weight, self.shape[2], self.s)
        return expand(g, center, self.design.T @ residual, residual @ residual, len(self.y))

    def prior_root(self, steps, static_scale):
        n_steps, _, k = self.shape
        cumulate = np.kron(np.tri(n_steps), np.eye(k))
        return linalg.block_diag(cumulate * steps[:, :k].ravel(), np.diag(static_scale))

    def dense_evidence(self, steps, static_scale, noise):
        root = self.design @ self.prior_root(steps, static_scale)
        return stats.multivariate_normal.logpdf(
            self.y, cov=root @ root.T + noise**2 * np.eye(len(root))
        )


cases = st.builds(
    Case,
    st.integers(0, 999),
    st.integers(1, 7),
    st.integers(0, 10),
    st.integers(1, 9),
    st.integers(0, 3),
) | st.builds(Case, st.integers(0, 999), st.integers(1, 7), st.integers(1, 10), st.just(0))


@given(cases)
def test_predictor_and_its_transpose_equal_the_dense_design(case):
    weights = case.rng.normal(size=case.design.shape[1])
    path, static = np.split(weights, [np.prod(case.shape)])
    eta = predictor(case.rows, path.reshape(case.shape), static[None])
    assert_allclose(eta[0, case.slots], case.design @ weights, atol=1e-12)
    slope = case.pad(case.y[None], case.rows.starts)
    by_path, by_static = predictor_transpose(case.rows, slope, case.shape[2], case.s)
    assert_allclose(np.append(by_path, by_static), case.y @ case.design, atol=1e-12)


@given(cases, st.floats(0.05, 5))
def test_draws_have_the_dense_posterior_mean_and_covariance(case, noise):
    size = case.design.shape[1]
    data = case.data(case.rng.normal(size=size))
    posterior = condition(data, noise**-2, case.steps, case.static_scale)
    root = case.prior_root(case.steps, case.static_scale)
    scaled = case.design @ root / noise
    covariance = root @ np.linalg.solve(np.eye(size) + scaled.T @ scaled, root.T)
    mean = draw(posterior, np.zeros(size))
    assert_allclose(mean, covariance @ case.design.T @ case.y / noise**2, atol=1e-7)
    response = np.array([draw(posterior, z) - mean for z in np.eye(size)])
    assert_allclose(response.T @ response, covariance, atol=1e-8)


@given(cases, st.floats(0.1, 5))
def test_evidence_and_its_gradient_equal_dense_algebra(case, noise):
    data = case.data(case.rng.normal(size=case.design.shape[1]))
    result = evidence(data, noise**-2, condition(data, noise**-2, case.steps, case.static_scale))
    assert result.value == pytest.approx(case.dense_evidence(case.steps, case.static_scale, noise))

    moves = [case.rng.normal(size=np.shape(a)) for a in (case.steps, case.static_scale, noise)]

    def moved(h):
        scales = (case.steps, case.static_scale, noise)
        return case.dense_evidence(*(a * np.exp(h * d) for a, d in zip(scales, moves, strict=True)))

    slope = np.sum(result.steps * moves[0][:, : case.shape[2]]) + result.static_scale @ moves[1]
    slope += result.noise_scale * moves[2]
    assert slope == pytest.approx((moved(1e-5) - moved(-1e-5)) / 2e-5, rel=1e-5, abs=1e-4)


def test_evidence_survives_noise_a_millionth_of_the_signal():
    case, noise = Case(0, n_steps=4, k=3, n_dense=1, n_rows=24), 1e-6
    root = case.prior_root(case.steps, case.static_scale)
    truth = root @ case.rng.normal(size=len(root))
    case.y = case.design @ truth + noise * case.rng.normal(size=24)
    data = case.data(truth)
    result = evidence(data, noise**-2, condition(data, noise**-2, case.steps, case.static_scale))

    # Floats cannot hold this covariance, so eliminate it in exact fractions.
    exact = np.vectorize(Fraction, otypes=[object])
    factor = exact(case.design) @ exact(root)
    matrix = np.column_stack([factor @ factor.T + exact(noise**2 * np.eye(24)), exact(case.y)])
    expected = 0.0
    for i in range(24):
        pivot = matrix[i, i]
        expected -= (np.log(2 * np.pi * float(pivot)) + float(matrix[i, -1] ** 2 / pivot)) / 2
        matrix[i + 1 :] -= np.outer(matrix[i + 1 :, i] / pivot, matrix[i])
    assert result.value == pytest.approx(expected, abs=0.02)
