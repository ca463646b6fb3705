"""A strict comparison that walks two objects by itself, without the encoder's help."""

import datetime as dt

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator


def assert_same(a, b):
    assert type(a) is type(b)
    if isinstance(a, xr.DataTree):
        assert_same(a.to_dataset(), b.to_dataset())
        assert_same(dict(a.children), dict(b.children))
    elif isinstance(a, xr.Dataset | xr.DataArray):
        xr.testing.assert_identical(a, b)
        assert_same(dict(a.indexes), dict(b.indexes))
        assert [c.dtype for c in a.coords.values()] == [c.dtype for c in b.coords.values()]
        assert a.dtypes == b.dtypes if isinstance(a, xr.Dataset) else a.dtype == b.dtype
    elif isinstance(a, pd.Index | pd.Series):
        pd.testing.assert_series_equal(pd.Series(a), pd.Series(b), check_exact=True)
        assert_same(a.tolist(), b.tolist())
        assert getattr(a, "freq", None) == getattr(b, "freq", None)
    elif isinstance(a, np.ndarray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert_same(a.tolist(), b.tolist())
    elif isinstance(a, dict):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for left, right in zip(a, b, strict=True):
            assert_same(left, right)
    elif isinstance(a, np.random.Generator | np.random.RandomState):
        assert_same(a.standard_normal(3), b.standard_normal(3))
    elif isinstance(a, BaseEstimator):
        assert_same(*(dict(sorted(each.__getstate__().items())) for each in (a, b)))
    elif type(a).__module__.startswith("bayes_wtk"):
        assert_same(vars(a), vars(b))
    elif isinstance(a, dt.datetime):
        assert a.isoformat() == b.isoformat()
    else:
        assert repr(a) == repr(b)
