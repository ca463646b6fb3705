import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayes_wtk.data.series import as_collection, as_equal_length, series_lengths

NAN = np.nan


@pytest.mark.parametrize(
    "X",
    [
        [[1, 2, 3], [4, 5]],
        np.array([[1, 2, 3, NAN], [4, 5, NAN, NAN]]),
        np.array([[[1, 2, 3]], [[4, 5, NAN]]]),
        np.ma.masked_equal([[1, 2, 3], [4, 5, -9]], -9),
        pd.DataFrame([[1, 2, 3], [4, 5, None]]),
        pd.DataFrame([[1, 2, 3], [4, 5, None]], dtype="Int64"),
        pd.Series([np.array([1, 2, 3]), np.array([4, 5])]),
    ],
)
def test_every_form_gives_the_same_collection(X):
    collection = as_collection(X)
    assert_array_equal(collection, [[[1, 2, 3]], [[4, 5, NAN]]])
    assert_array_equal(series_lengths(collection), [3, 2])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no series"),
        (np.ones((0, 3)), "empty"),
        ([1.0, 2.0], "single series in a list"),
        (np.ones(3), "collection of series"),
        ([["a", "b"]], "numbers only"),
        (np.ones((2, 2), complex), "Complex"),
        ([np.ones((2, 3)), np.ones((3, 3))], "Series 1 of X has 3 channel"),
        ([[1, 2, 3], [1, 2]], "equal length"),
        ([[1, 2, 3], [1, NAN, 3]], "series 1 is missing .* step 1"),
        ([[1, 2]], "expecting 3 features"),
    ],
)
def test_bad_collections_name_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        as_equal_length(X, shape=(1, 3))


def test_padding_common_to_all_series_is_dropped():
    assert_array_equal(as_equal_length([[1, 2, NAN], [3, 4, NAN]]), [[[1, 2]], [[3, 4]]])
