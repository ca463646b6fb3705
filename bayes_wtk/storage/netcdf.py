"""The saved file: `idata_` as ordinary netCDF groups, and one more group for all the rest.

That group's `records` are JSON (see `records.py`), and its `arrays` are .npy files laid end to end:
one variable is far quicker to write and read than hundreds.
"""

from __future__ import annotations

import io
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from sklearn.utils.validation import check_is_fitted

from bayes_wtk.data.atomic import FilePath, replacing
from bayes_wtk.storage import catalog
from bayes_wtk.storage.forms import groups_of
from bayes_wtk.storage.records import from_records, to_records

_GROUP = "bayes_wtk"
_NUMBERS = "biuf"


def save(estimator: Any, path: FilePath, *, about: Mapping[str, Any] | None = None) -> Path:
    """Write a fitted estimator to one netCDF file. If that fails, an earlier file stays whole.

    `about` is any small dict that JSON can hold; `read_about` returns it.
    """
    name = catalog.name_of(estimator)
    if name not in catalog.ESTIMATORS:
        raise ValueError(f"save takes an estimator of bayes_wtk, not a {type(estimator).__name__}.")
    check_is_fitted(estimator, msg="This %(name)s is not fitted: call fit first.")
    try:
        notes = json.dumps(dict(about or {})).encode()
    except (TypeError, ValueError) as error:
        raise ValueError(f"about must be a dict that JSON can hold: {error}.") from error
    groups = groups_of(getattr(estimator, "idata_", xr.DataTree()))
    try:
        records, arrays = _pack(estimator, groups)
    except ValueError as error:
        raise ValueError(f"Cannot save this {name}: {error}.") from error
    state = xr.Dataset(
        attrs={
            "format": catalog.current_format(),
            "release": installed_version("bayes-wtk"),
            "estimator": name,
        }
    )
    for part, content in {"about": notes, "records": records, "arrays": arrays}.items():
        data = np.frombuffer(content, np.uint8)
        state[part] = f"{part}_byte", data, {"crc32": _checksum(data)}
    plain = {place: _plain_dataset(dataset) for place, dataset in groups.items()}
    with replacing(Path(path)) as draft:
        xr.DataTree.from_dict({**plain, _GROUP: state}).to_netcdf(draft, engine="h5netcdf")
    return Path(path)


def load(path: FilePath) -> Any:
    """Return the estimator that this or an earlier release saved. No code in the file is run."""
    with _opened(path) as file:
        packed = io.BytesIO(_read(file, "arrays"))

        def get_array(place: int | list[Any]) -> np.ndarray:
            if isinstance(place, int):
                packed.seek(place)
                return np.load(packed, allow_pickle=False)
            variable, dtype, checksum = place
            return _checked(np.asarray(file[variable][()], dtype), checksum)

        return from_records(json.loads(_read(file, "records")), get_array, _format_of(file))


def read_about(path: FilePath) -> dict[str, Any]:
    """Return the `about` that `save` was given, without loading the estimator."""
    with _opened(path) as file:
        return json.loads(_read(file, "about"))


def _pack(estimator: Any, groups: dict[str, xr.Dataset]) -> tuple[bytes, bytes]:
    """Return the estimator's records, and those of its arrays that `groups` do not hold."""
    variables = {
        id(variable.data): f"{place}/{name}"
        for place, dataset in groups.items()
        for name, variable in dataset.data_vars.items()
        if variable.dtype.kind in _NUMBERS
    }
    packed = io.BytesIO()

    def put_array(array: np.ndarray) -> int | list[Any]:
        if id(array) in variables:
            return [variables[id(array)], array.dtype.str, _checksum(array)]
        start = packed.tell()
        np.save(packed, array, allow_pickle=False)
        return start

    text = json.dumps(to_records(estimator, put_array), separators=(",", ":"))
    return text.encode(), packed.getvalue()


def _read(file: h5py.File, part: str) -> bytes:
    variable = file[_GROUP][part]
    return _checked(variable[()], variable.attrs["crc32"]).tobytes()


def _plain_dataset(dataset: xr.Dataset) -> xr.Dataset:
    """Return the dataset as netCDF can hold it, for other programs to read."""
    variables = {
        name: (variable.dims, _plain_values(variable), _plain_attributes(variable.attrs))
        for name, variable in dataset.variables.items()
    }
    plain = xr.Dataset(variables, attrs=_plain_attributes(dataset.attrs))
    return plain.set_coords(list(dataset.coords))


def _plain_values(variable: xr.Variable) -> np.ndarray:
    if isinstance(variable.dtype, np.dtype) and variable.dtype.kind in _NUMBERS:
        return variable.values
    flat = variable if variable.ndim == 1 else xr.Variable("flat", variable.values.ravel())
    labels = flat.to_index().astype(object).infer_objects()
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp()
    if getattr(labels, "tz", None):
        labels = labels.tz_convert(None)
    if labels.dtype.kind in f"{_NUMBERS}M":
        return labels.to_numpy().reshape(variable.shape)
    return np.array([_plain_text(label) for label in labels], dtype=str).reshape(variable.shape)


def _plain_text(value: Any) -> str:
    """Return text that HDF5 takes: valid UTF-8, without NUL."""
    return str(value).encode(errors="replace").decode().replace("\0", "?")


def _plain_attributes(attrs: dict[Any, Any]) -> dict[str, Any]:
    return {
        str(name): value if type(value) in (int, float) else _plain_text(value)
        for name, value in attrs.items()
    }


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array))


def _checked(array: np.ndarray, checksum: Any) -> np.ndarray:
    if _checksum(array) != checksum:
        raise ValueError("a checksum differs")
    return array


def _format_of(file: h5py.File) -> int:
    return int(file[_GROUP].attrs["format"].item())


@contextmanager
def _opened(path: FilePath) -> Iterator[h5py.File]:
    """Open a saved model; whatever then goes wrong in reading it is a ValueError."""
    if not Path(path).is_file():
        raise ValueError(f"There is no file {path}.")
    refusal = None
    # Given a stream, HDF5 takes no lock that could clash with another reader's.
    with Path(path).open("rb") as stream:
        try:
            with h5py.File(stream) as file:
                if _GROUP not in file:
                    refusal = "is not a saved model: bayes_wtk.save did not write it"
                elif _format_of(file) > catalog.current_format():
                    refusal = (
                        f"has format {_format_of(file)}, and this release reads up to "
                        f"{catalog.current_format()}. Upgrade bayes-wtk to "
                        f"{file[_GROUP].attrs['release']} or later"
                    )
                else:
                    yield file
        except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(
                f"{path} is cut short, damaged or not a saved model ({error})."
            ) from error
    if refusal:
        raise ValueError(f"{path} {refusal}.")
