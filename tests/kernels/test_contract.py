from sklearn.utils.estimator_checks import parametrize_with_checks

from bayes_wtk import WTKClassifier, WTKFeatures

ANY_LENGTH = "new series may have any length"
EXCEPTIONS = {
    "check_n_features_in_after_fitting": ANY_LENGTH,
    "check_classifiers_train": ANY_LENGTH,
    "check_transformer_general": ANY_LENGTH,
    "check_estimators_pickle": "its gaps leave series of three steps without a subsequence",
    "check_dtype_object": "what is not a number gets a ValueError, not a TypeError",
    "check_estimators_empty_data_messages": "the message speaks of series, not features",
}


@parametrize_with_checks(
    [WTKClassifier(n_jobs=1), WTKFeatures(n_jobs=1)], expected_failed_checks=lambda _: EXCEPTIONS
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
