import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from bayes_wtk import WTKClassifier, WTKFeatures
from bayes_wtk.kernels.krein import Spectrum


def test_projection_is_right_for_an_indefinite_kernel():
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    kernel = vectors @ np.diag([1.0, -3.0, 0.0, 2.0]) @ vectors.T
    spectrum = Spectrum.of(kernel)
    assert_allclose(spectrum.values, [-3, 2, 1])
    assert_allclose(kernel @ spectrum.projection, spectrum.vectors * np.sqrt([3, 2, 1]))


def test_a_linear_svm_on_the_features_is_the_classifier(shapes):
    (X, y), (X_test, _) = shapes(20, n_classes=2), shapes(10, seed=1)
    pipeline = make_pipeline(WTKFeatures(), SVC(C=1000, kernel="linear")).fit(X, y)
    expected = WTKClassifier().fit(X, y).decision_function(X_test)
    assert_allclose(pipeline.decision_function(X_test), expected, atol=1e-2)


@pytest.mark.parametrize("target", ["classes", "continuous", None])
def test_capped_landmark_features_separate_the_classes(shapes, target):
    (X, y), (X_test, y_test) = shapes(45), shapes(30, seed=1)
    transformer = WTKFeatures(10, n_landmarks=20).set_output(transform="pandas")
    features = transformer.fit_transform(X, {"classes": y, "continuous": X[:, 0]}.get(target))
    assert features.shape == (45, 10)
    assert (np.diff(np.abs(transformer.eigenvalues_)) <= 0).all()
    assert_allclose(transformer.transform(X), features, atol=1e-8)
    ridge = RidgeClassifier(1e-3).fit(features, y)
    assert ridge.score(transformer.transform(X_test), y_test) > 0.9
