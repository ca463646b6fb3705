"""The masked design against its definition."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from bayes_wtk import MaskedDesign, PenalizedRegressor, make_random_walk
from bayes_wtk.penalized import masked


def test_columns_by_hand():
    X = pd.DataFrame({"t": [2, 0, 1], "a": [5.0, 3.0, 4.0], "b": [7.0, 8.0, 9.0]})
    design = MaskedDesign("t", static="b").fit(X)
    names = ["a", "b", "intercept@1", "a@1", "intercept@2", "a@2"]
    assert design.get_feature_names_out().tolist() == names
    expected = [[5, 7, 1, 5, 1, 5], [3, 8, 0, 0, 0, 0], [4, 9, 1, 4, 0, 0]]
    assert_array_equal(design.transform(X).toarray(), expected)


def test_a_pipeline_predicts_like_the_estimator_at_any_time():
    X, y, _ = make_random_walk(6, 10, 2, random_state=0)
    recipe = make_pipeline(MaskedDesign("time"), Ridge(0.1 * len(X), tol=1e-12)).fit(X, y)
    settings = {"alpha": 0.1, "l1_ratio": 0, "standardize": False, "penalize_initial": True}
    model = PenalizedRegressor("time", **settings).fit(X, y)
    new = X.assign(time=np.linspace(-2, 9, len(X)))
    assert_allclose(recipe.predict(new), model.predict(new), atol=1e-7)


def test_weights_undo_the_standardization():
    X, _, _ = make_random_walk(4, 3, 2, random_state=0)
    design = MaskedDesign("time", standardize=True).fit(X)
    coef = np.random.default_rng(0).normal(size=11)
    weights = design.weights(coef, 2.0).to_numpy()[X.time]
    by_weights = weights[:, 0] + (weights[:, 1:] * X[["x0", "x1"]]).sum(axis=1)
    assert_allclose(by_weights, design.transform(X) @ coef + 2.0)
    with pytest.raises(ValueError, match="one for each column"):
        design.weights(coef[1:])


def test_an_oversized_design_is_refused():
    X = pd.DataFrame({"time": np.arange(int(2 * masked.MAX_ENTRIES**0.5))})
    with pytest.raises(ValueError, match="entries"):
        MaskedDesign("time").fit_transform(X)
