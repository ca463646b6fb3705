"""How the values of Python, NumPy, pandas and xarray are taken apart and built again.

Each form reduces a value to simpler ones, and in the end to JSON and plain arrays. None relies on
a library's private layout, which could change under a saved file.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr
from pandas.api.extensions import ExtensionArray
from pandas.api.typing import NaTType, NAType

_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (
        np.random.MT19937,
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.Philox,
        np.random.SFC64,
    )
}


class Form(NamedTuple):
    """`build(*take_apart(value))` equals the value, for any instance of `kind`."""

    kind: Any
    take_apart: Callable[[Any], list[Any]]
    build: Callable[..., Any]


def _objects(shape: list[int], items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _values(labelled: pd.Index | pd.Series) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _zone_parts(zone: Any) -> list[Any]:
    """Return a zone's IANA name, as zoneinfo, pytz or dateutil keeps it, or its fixed offset."""
    if (offset := zone.utcoffset(None)) is not None and not isinstance(zone, ZoneInfo):
        return [offset]
    for attribute in ("key", "zone", "_filename"):
        name = (getattr(zone, attribute, None) or "").rpartition("zoneinfo/")[2]
        if name and not Path(name).is_absolute():
            return [name]
    raise ValueError(f"the time zone {zone!r} has no name. Use one such as 'Europe/Paris'")


def _zone(name_or_offset: str | dt.timedelta) -> dt.tzinfo:
    if isinstance(name_or_offset, str):
        return ZoneInfo(name_or_offset)
    return dt.timezone(name_or_offset)


def _timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    return pd.Timestamp(utc) if zone is None else pd.Timestamp(utc, tz="UTC").tz_convert(zone)


def _arrow_parts(array: pd.arrays.ArrowExtensionArray) -> list[Any]:
    schema = pa.schema([("", array.dtype.pyarrow_dtype)]).serialize()
    return [pa.array(array).to_pylist(), schema.to_pybytes()]


def _arrow_array(items: list[Any], schema: bytes) -> ExtensionArray:
    arrow_type = pa.ipc.read_schema(pa.py_buffer(schema)).types[0]
    return pd.arrays.ArrowExtensionArray(pa.array(items, arrow_type))


def _bit_generator(state: Any) -> np.random.BitGenerator:
    bits = _BIT_GENERATORS[state["bit_generator"]]()
    bits.state = state
    return bits


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random = np.random.RandomState(_bit_generator(state))
    random.set_state(state)
    return random


def _coordinates_parts(coords: xr.Coordinates) -> list[Any]:
    def described(name: Any) -> Any:
        variable = coords.variables[name]
        if name not in coords.xindexes:
            return variable
        dtype = variable.dtype.str if isinstance(variable.dtype, np.dtype) else None
        return coords.indexes[name], variable.dims[0], dtype, variable.attrs

    return [{name: described(name) for name in coords}]


def _coordinates(described: dict[str, Any]) -> xr.Coordinates:
    variables, indexes = dict(described), {}
    for name, entry in described.items():
        if isinstance(entry, tuple):
            labels, dim, dtype, attrs = entry
            indexes[name] = xr.indexes.PandasIndex(labels, dim, dtype and np.dtype(dtype))
            variables[name] = indexes[name].create_variables()[name]
            variables[name].attrs = attrs
    return xr.Coordinates(variables, indexes)


def groups_of(tree: xr.DataTree) -> dict[str, xr.Dataset]:
    """Return each node's own data, by path."""
    return {node.path: node.to_dataset(inherit=False) for node in tree.subtree}


# The first form that fits is used, so a subclass comes before its base.
FORMS = {
    "numpy scalar": Form(np.generic, lambda x: [np.asarray(x)], lambda array: array[()]),
    "object array": Form(np.ndarray, lambda x: [list(x.shape), list(x.flat)], _objects),
    "tuple": Form(tuple, list, lambda *items: items),
    "set": Form(set, lambda x: [list(x)], set),
    "frozenset": Form(frozenset, lambda x: [list(x)], frozenset),
    "range": Form(range, lambda x: [x.start, x.stop, x.step], range),
    "bytes": Form(bytes, lambda x: [x.hex()], bytes.fromhex),
    "decimal": Form(Decimal, lambda x: [str(x)], Decimal),
    "uuid": Form(UUID, lambda x: [str(x)], UUID),
    "NA": Form(NAType, lambda x: [], lambda: pd.NA),
    "NaT": Form(NaTType, lambda x: [], lambda: pd.NaT),
    "time zone": Form(dt.tzinfo, _zone_parts, _zone),
    "timestamp": Form(pd.Timestamp, lambda x: [x.to_datetime64(), x.tz], _timestamp),
    "duration": Form(pd.Timedelta, lambda x: [x.to_timedelta64()], pd.Timedelta),
    "datetime": Form(dt.datetime, lambda x: [pd.Timestamp(x)], pd.Timestamp.to_pydatetime),
    "date": Form(dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "time": Form(dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    "timedelta": Form(dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    "period": Form(
        pd.Period,
        lambda x: [x.ordinal, x.freqstr],
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "interval": Form(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "Generator": Form(
        np.random.Generator,
        lambda x: [x.bit_generator.state],
        lambda state: np.random.Generator(_bit_generator(state)),
    ),
    "RandomState": Form(
        np.random.RandomState, lambda x: [x.get_state(legacy=False)], _random_state
    ),
    "zoned dates": Form(
        pd.arrays.DatetimeArray,
        lambda x: [x.to_numpy(f"datetime64[{x.unit}]"), x.tz],
        lambda utc, zone: pd.array(utc).tz_localize("UTC").tz_convert(zone),
    ),
    "periods": Form(
        pd.arrays.PeriodArray,
        lambda x: [x.astype("int64"), x.freqstr],
        lambda ordinals, freq: pd.PeriodIndex.from_ordinals(ordinals, freq=freq).array,
    ),
    "intervals": Form(
        pd.arrays.IntervalArray,
        lambda x: [x.left, x.right, x.closed],
        pd.arrays.IntervalArray.from_arrays,
    ),
    "categories": Form(
        pd.Categorical, lambda x: [x.codes, x.categories, x.ordered], pd.Categorical.from_codes
    ),
    "nullable array": Form(
        pd.arrays.StringArray
        | pd.arrays.ArrowStringArray
        | pd.arrays.IntegerArray
        | pd.arrays.FloatingArray
        | pd.arrays.BooleanArray,
        lambda x: [x.to_numpy(object, na_value=None).tolist(), x.dtype.name],
        pd.array,
    ),
    "arrow array": Form(pd.arrays.ArrowExtensionArray, _arrow_parts, _arrow_array),
    "range index": Form(
        pd.RangeIndex,
        lambda x: [x.start, x.stop, x.step, x.name],
        lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    # The frequency is inferred again, because pandas renames its aliases from time to time.
    "date index": Form(
        pd.DatetimeIndex,
        lambda x: [_values(x), x.name, x.freq is not None],
        lambda dates, name, regular: pd.DatetimeIndex(
            dates, freq="infer" if regular else None, name=name
        ),
    ),
    "index": Form(
        pd.Index,
        lambda x: [_values(x), x.name],
        lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    ),
    "series": Form(
        pd.Series,
        lambda x: [_values(x), x.index, x.name],
        lambda values, index, name: pd.Series(values, index, values.dtype, name),
    ),
    "variable": Form(xr.Variable, lambda x: [x.dims, x.data, x.attrs], xr.Variable),
    "coordinates": Form(xr.Coordinates, _coordinates_parts, _coordinates),
    "data array": Form(
        xr.DataArray,
        lambda x: [x.variable, x.coords, x.name],
        lambda variable, coords, name: xr.DataArray(variable, coords, name=name),
    ),
    "dataset": Form(xr.Dataset, lambda x: [x.data_vars.variables, x.coords, x.attrs], xr.Dataset),
    "data tree": Form(xr.DataTree, lambda x: [groups_of(x)], xr.DataTree.from_dict),
    "dict": Form(
        Mapping,
        lambda x: [list(x), list(x.values())],
        lambda keys, values: dict(zip(keys, values, strict=True)),
    ),
}
