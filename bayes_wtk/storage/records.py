"""Any stored value as a list of JSON records, and the arrays that they point to.

A record is [name, parts]: a list for one of `FORMS`, and named fields for a type of the catalog.
A part is a JSON scalar, a list of parts, {"record": position of an earlier record}, or
{"array": where it is, ...}. The last record is the value itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bayes_wtk.storage import catalog
from bayes_wtk.storage.forms import FORMS

type Record = tuple[str, Any]


def to_records(root: Any, put_array: Callable[[np.ndarray], Any]) -> list[Record]:
    """Flatten `root`. `put_array` keeps an array, and returns JSON by which to find it again."""
    records: list[Record] = []
    # A value that is reached twice is stored once. Holding it keeps its id from being reused.
    seen: dict[int, tuple[Any, Any]] = {}

    def encode(value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, list):
            return [encode(item) for item in value]
        if id(value) not in seen:
            seen[id(value)] = value, store(value)
        return seen[id(value)][1]

    def store(value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            # Sums round differently in another memory order, so that is kept too.
            axes = np.argsort(-np.abs(value.strides), kind="stable").tolist()
            return {"array": put_array(value), "axes": axes}
        records.append(record(value))
        return {"record": len(records) - 1}

    def record(value: Any) -> Record:
        if name := catalog.name_of(value):
            fields = catalog.take_apart(name, value)
            return name, {key: encode(field) for key, field in fields.items()}
        for name, form in FORMS.items():
            if isinstance(value, form.kind):
                return name, encode(form.take_apart(value))
        raise ValueError(f"it holds a {type(value).__name__}, which a saved model cannot")

    encode(root)
    return records


def from_records(
    records: list[Record], get_array: Callable[[Any], np.ndarray], version: int
) -> Any:
    """Undo `to_records`, as it was in the given format version."""
    built: list[Any] = []

    def decode(part: Any) -> Any:
        if isinstance(part, list):
            return [decode(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "record" in part:
            return built[part["record"]]
        in_memory = np.asarray(get_array(part["array"]).transpose(part["axes"]), order="C")
        return in_memory.transpose(np.argsort(part["axes"]).tolist())

    for name, parts in records:
        if isinstance(parts, list):
            built.append(FORMS[name].build(*decode(parts)))
        else:
            fields = {key: decode(part) for key, part in parts.items()}
            built.append(catalog.build(*catalog.migrate(name, fields, version)))
    return built[-1]
