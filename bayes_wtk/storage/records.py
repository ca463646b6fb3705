"""Any stored value as a list of JSON records, and the arrays that they point to.

A record is [name, parts]: a list for an array or one of `FORMS`, and named fields for a type of the
catalog. A part is a JSON scalar, a list of parts, or {"record": the position of an earlier record}.
The last record is the value itself.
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
    seen: dict[int, tuple[Any, int]] = {}

    def encode(value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, list):
            return [encode(item) for item in value]
        if id(value) not in seen:
            records.append(record(value))
            seen[id(value)] = value, len(records) - 1
        return {"record": seen[id(value)][1]}

    def record(value: Any) -> Record:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            # Sums round differently in another memory order, so that is kept too.
            axes = np.argsort(-np.abs(value.strides), kind="stable")
            return "array", [put_array(value), axes.tolist()]
        if name := catalog.name_of(value):
            fields = catalog.take_apart(name, value)
            return name, {key: encode(field) for key, field in fields.items()}
        for name, form in FORMS.items():
            if isinstance(value, form.kind):
                return name, encode(form.take_apart(value))
        raise ValueError(f"a file has no form for the {type(value).__name__} that it holds")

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
        return built[part["record"]] if isinstance(part, dict) else part

    for name, parts in records:
        if name == "array":
            place, axes = parts
            in_memory = np.asarray(get_array(place).transpose(axes), order="C")
            built.append(in_memory.transpose(np.argsort(axes).tolist()))
        elif isinstance(parts, list):
            built.append(FORMS[name].build(*decode(parts)))
        else:
            fields = {key: decode(part) for key, part in parts.items()}
            built.append(catalog.build(*catalog.migrate(name, fields, version)))
    return built[-1]
