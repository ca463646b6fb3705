import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC, SVR

from bayes_wtk import KreinSVC, KreinSVR

POINTS = np.random.default_rng(0).normal(size=(200, 3))
TRAIN, TEST = slice(60), slice(60, None)
# The third coordinate counts negatively, and it is the one that carries the labels.
INDEFINITE = np.exp(-cdist(POINTS[:, :2], POINTS[TRAIN, :2])) - np.exp(
    -cdist(POINTS[:, 2:], POINTS[TRAIN, 2:])
)


def labels(n_classes):
    return np.digitize(POINTS[:, 2], np.linspace(-0.6, 0.6, n_classes - 1)) + 10


def flipped():
    values, vectors = np.linalg.eigh(INDEFINITE[TRAIN])
    assert values[0] < -values[-1] / 2
    sign = vectors @ np.diag(np.sign(values)) @ vectors.T
    return INDEFINITE[TRAIN] @ sign, INDEFINITE[TEST] @ sign


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_classifier_is_an_svm_on_the_flipped_spectrum(n_classes):
    y = labels(n_classes)
    train, test = flipped()
    peer = SVC(C=10, kernel="precomputed", decision_function_shape="ovo").fit(train, y[TRAIN])
    model = KreinSVC(10).fit(INDEFINITE[TRAIN], y[TRAIN])
    outputs = INDEFINITE[TEST] @ model.dual_coef_.T + model.intercept_
    expected = peer.decision_function(test)
    assert_allclose(outputs, expected[:, None] if n_classes == 2 else -expected, atol=5e-3)
    assert_array_equal(model.predict(INDEFINITE[TEST]), peer.predict(test))


def test_votes_decide_when_the_duels_form_a_cycle():
    y = np.random.default_rng(1).integers(6, size=60)
    kernel = POINTS @ POINTS[TRAIN].T
    scores = KreinSVC().fit(kernel[TRAIN], y).decision_function(kernel[TEST])
    assert (scores.max(axis=1) < 0).any()
    peer = SVC(kernel="precomputed").fit(kernel[TRAIN], y)
    assert_array_equal(scores.argmax(axis=1), peer.predict(kernel[TEST]))


def test_signal_in_the_negative_part_is_kept():
    y = labels(2)[TRAIN]
    assert cross_val_score(KreinSVC(10), INDEFINITE[TRAIN], y).mean() > 0.9
    assert cross_val_score(SVC(C=10, kernel="precomputed"), INDEFINITE[TRAIN], y).mean() < 0.7


def test_regressor_is_an_svr_on_the_flipped_spectrum():
    y = np.sin(POINTS[TRAIN, 2])
    train, test = flipped()
    expected = SVR(C=5, epsilon=0.05, kernel="precomputed").fit(train, y).predict(test)
    model = KreinSVR(5, 0.05).fit(INDEFINITE[TRAIN], y)
    assert_allclose(model.predict(INDEFINITE[TEST]), expected, atol=5e-3)


def test_landmarks_solve_the_penalized_least_squares_problem():
    landmarks, y = np.arange(0, 60, 3), np.sign(POINTS[:, 2])
    kernel = INDEFINITE[:, landmarks]
    values, vectors = np.linalg.eigh(kernel[landmarks])
    centred = kernel - kernel.mean(axis=0)
    penalty = vectors @ np.diag(np.abs(values)) @ vectors.T / 5
    expected = centred @ np.linalg.solve(centred.T @ centred + penalty, centred.T @ y) + y.mean()
    assert_allclose(KreinSVR(5).fit(kernel, y, landmarks).predict(kernel), expected)
    assert_allclose(KreinSVC(5).fit(kernel, y, landmarks).decision_function(kernel), expected)


@pytest.mark.parametrize(
    ("kernel", "message"), [(np.ones((4, 3)), "square"), (np.tri(4), "symmetric")]
)
def test_a_matrix_that_is_no_kernel_is_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        KreinSVC().fit(kernel, [0, 1, 0, 1])
