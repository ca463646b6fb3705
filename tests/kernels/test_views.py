import numpy as np
import ot
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from bayes_wtk import pairwise_wtk
from bayes_wtk.kernels import many_views, view_distances
from bayes_wtk.kernels.view_distances import Slices, exact_distances, squared_distances
from bayes_wtk.kernels.views import View, default_views

X = np.random.default_rng(0).normal(size=(5, 2, 30)).cumsum(axis=2)


def test_an_exact_view_with_every_subsequence_is_the_wtk_distance():
    distances = exact_distances(View(6, 1, 24, exact=True, differenced=True), X, None, 1)
    assert_allclose(distances, pairwise_wtk(np.diff(X), window=6))


def test_slices_sum_one_dimensional_transport(monkeypatch):
    monkeypatch.setattr(view_distances, "_LEVELS", np.linspace(0, 1, 28))
    slices = Slices.draw(View(3, 1, 28, exact=False), X, seed=0)
    a, b = (np.hstack(list(sliding_window_view(x, 3, axis=1))) @ slices.directions.T for x in X[:2])
    quantiles = slices.quantiles(X)
    expected = 28 * ot.wasserstein_1d(a, b, p=2).sum()
    assert_allclose(squared_distances(quantiles, quantiles)[0, 1], expected, rtol=1e-5)


def test_subsequences_that_touch_a_gap_are_left_out():
    series = np.array([[[0, 1, 2, np.nan, 4, 5, 6, 7, np.nan, np.nan]]])
    points, starts = View(3, 1, 3, exact=False).points(series)
    assert_array_equal(starts, [[0, 4, 5]])
    assert_array_equal(points[0].T, [[0, 1, 2], [4, 5, 6], [5, 6, 7]])


def test_views_fit_in_the_series_and_have_distinct_names():
    for length in [*range(1, 60), 500, 10_000]:
        views = default_views(length)
        assert len({view.name for view in views}) == len(views)
        assert all(view.span <= length and view.count >= 1 for view in views)


def test_leave_one_out_error_equals_refitting():
    kernel, targets = np.exp(-0.1 * pairwise_wtk(X, window=4)), np.eye(2)[[0, 1, 0, 1, 1]]
    ridge = KernelRidge(1e-3, kernel="precomputed")
    residuals = targets - cross_val_predict(ridge, kernel + 1, targets, cv=LeaveOneOut())
    assert_allclose(many_views._loo_error(kernel, targets), np.mean(residuals**2))
