"""scikit-learn's own checks, on every public estimator."""

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayes_wtk as bw
from tests.estimators import ESTIMATORS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ANY_LENGTH = "the check wants a new length refused, but WTK compares series of any lengths"


def exceptions(estimator):
    if not get_tags(estimator).input_tags.allow_nan:
        return {}
    main = (
        "check_transformer_general"
        if hasattr(estimator, "transform")
        else "check_classifiers_train"
    )
    return dict.fromkeys([main, "check_n_features_in_after_fitting"], ANY_LENGTH) | {
        "check_estimators_pickle": "its gaps leave series of three steps without a subsequence"
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions, xfail_strict=True)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_every_public_estimator_is_checked():
    public = [getattr(bw, name) for name in bw.__all__]
    estimators = {c for c in public if isinstance(c, type) and issubclass(c, BaseEstimator)}
    assert estimators == set(map(type, ESTIMATORS))
