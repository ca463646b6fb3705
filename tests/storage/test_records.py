import datetime as dt
import enum
import json
from decimal import Decimal
from uuid import UUID

import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from bayes_wtk.storage.records import from_records, to_records
from tests.storage.equality import assert_same

AUTUMN = pd.date_range("2021-10-31", periods=5, freq="h", tz="Europe/Paris")  # 02:00 comes twice


def round_trip(value):
    kept = []

    def put_array(array):
        kept.append(array.copy(order="C"))
        return len(kept) - 1

    records = json.loads(json.dumps(to_records((value,), put_array)))
    return from_records(records, kept.__getitem__, 1)[0]


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    st.binary(),
    st.decimals(allow_nan=False),
    st.dates(),
    (st.times() | st.datetimes()).map(lambda naive: naive.replace(fold=0)),
    st.timedeltas(),
)


@given(
    st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
        max_leaves=10,
    )
)
def test_python_values_come_back(value):
    assert_same(value, round_trip(value))


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_come_back(array):
    assert_same(array, round_trip(array))


@pytest.mark.parametrize(
    "value",
    [
        {"record": 0, "array": 1},
        [np.float32(0.1), np.float64(0.1), np.str_("a"), np.True_, np.datetime64("2020-01")],
        [pd.NA, pd.NaT, range(1, 9, 2), {3}, frozenset([3]), UUID(int=5), pd.Timedelta(1, "ns")],
        [AUTUMN[2], AUTUMN[3], AUTUMN[3].to_pydatetime(), pd.Period("2020Q1", "Q-MAR")],
        np.array([[(1, 2), "a"], [None, Decimal("1.10")]], dtype=object),
        AUTUMN,
        AUTUMN.as_unit("s").tz_convert("UTC"),
        AUTUMN.tz_convert(dt.timezone(dt.timedelta(hours=-3.5))),
        pd.period_range("2020-01-01", periods=3, freq="W-WED"),
        pd.period_range("2020-01-01", periods=3, freq="15min"),
        pd.to_timedelta([1, 2], "D"),
        pd.RangeIndex(2, 9, 3, name="r"),
        pd.Index(["a", None], name=("a", 1)),
        pd.Index(["a", None], dtype="string"),
        pd.Index(["a", "b"], dtype=object),
        pd.Index([2**62 + 1, None], dtype="Int64"),
        pd.Index([True, None], dtype="boolean"),
        pd.Index([(1, "a"), (2, "b")], tupleize_cols=False),
        pd.Index([Decimal("1.5")], dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        pd.Index(["a", None], dtype=pd.ArrowDtype(pa.string())),
        pd.Series(pd.cut([1, 5, np.nan], [0, 2, 9]), index=list("abc"), name="band"),
        np.random.default_rng(1),
        np.random.Generator(np.random.Philox(1)),
        np.random.RandomState(1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_library_values_come_back(value):
    assert_same(value, round_trip(value))


def test_a_dateutil_zone_keeps_its_rules():
    loaded = round_trip(AUTUMN.tz_convert(dateutil.tz.gettz("Europe/Paris")))
    assert_same(AUTUMN, loaded)


def test_a_shared_array_stays_shared_and_keeps_its_memory_order():
    array = np.arange(24.0).reshape(2, 3, 4).transpose(1, 2, 0)
    first, second = round_trip([array, array])
    assert first is second
    assert first.strides == array.strides
    assert_same(array, first)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (len, "builtin_function"),
        (enum.StrEnum("Colour", "red").red, "Colour"),
        (dateutil.tz.tzstr("EST5EDT"), "Europe/Paris"),
    ],
)
def test_what_has_no_form_is_refused(value, cause):
    with pytest.raises(ValueError, match=cause):
        round_trip(value)
