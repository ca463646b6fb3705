"""The part of scikit-learn's contract that all estimators keep in the same way."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from bayes_wtk.data.parameters import RULES, check_parameters


def fresh_fit[F: Callable[..., Any]](fit: F) -> F:
    """Make `fit` check its arguments, and leave the estimator either wholly refitted or unfitted.

    Half of a new fit beside half of an old one would predict, and wrongly.
    """

    @wraps(fit)
    def guarded(self: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        _forget(self)
        check_arguments(self, *args, *kwargs.values())
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            _forget(self)
            raise

    return cast(F, guarded)


def check_arguments(estimator: BaseEstimator, *data: Any) -> None:
    """Check the parameters that have a rule, and that the rows of `data` pair up."""
    for name, value in estimator.get_params(deep=False).items():
        is_optional = getattr(type(estimator), name, ...) is None
        if name in RULES and not (value is None and is_optional):
            check_parameters(**{name: value})
    check_same_order(*data)


def check_same_order(*data: Any) -> None:
    """Raise if pandas objects have the same row labels in different orders.

    Rows pair by position. Either the labels or the positions could be the stale ones, so aligning
    on the labels would be a guess.
    """
    indexes = [each.index for each in data if isinstance(each, pd.DataFrame | pd.Series)]
    for one, other in pairwise(indexes):
        is_alike = len(one) == len(other) and one.nlevels == other.nlevels
        if is_alike and not one.equals(other) and one.isin(other).all() and other.isin(one).all():
            raise ValueError(
                "X and y (or sample_weight) have the same index labels in different orders. Pass "
                "y.loc[X.index] to pair rows by label, or y.to_numpy() to pair them by position."
            )


def _forget(estimator: BaseEstimator) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


class LikeliestClassMixin(ClassifierMixin):
    """A classifier whose `predict` follows from its `predict_proba`."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row or series."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
