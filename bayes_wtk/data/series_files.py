"""Reading labelled series from the file formats of the UCR and UEA archives."""

from __future__ import annotations

import csv
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayes_wtk.data.series import as_collection, series_lengths

_MISSING = frozenset({"", "?", "NA"})
_SEPARATORS = "\t;,"

type Lines = list[tuple[int, str]]


class _Case(NamedTuple):
    line: int
    channels: list[list[str]]
    label: str | None


def read_series(
    path: str | os.PathLike[str], *, labelled: bool = True, header: bool | None = None
) -> tuple[np.ndarray | list[np.ndarray], np.ndarray | None]:
    """Read a collection of series and their labels.

    A `.ts` or `.arff` file describes itself. Any other file has one series a line, label first,
    separated by tabs or semicolons (both allow decimal commas), commas or spaces.

    Parameters
    ----------
    labelled : False if the lines of a delimited file hold no label.
    header : whether the first line of a delimited file names the columns. By default it does if
        none of its values is a number, or if they count the steps: 0, 1, 2, ... or 1, 2, 3, ...

    Returns
    -------
    X : (series, time) or (series, channel, time); a list of series if their lengths differ.
        Gaps are NaN.
    y : the labels as text, spelled as in the file; floats if the file declares a numeric target;
        None if it has no labels, or every label is empty or "?".
    """
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        stripped = enumerate((line.strip(" ") for line in text.split("\n")), start=1)
        lines = [(number, line) for number, line in stripped if line.strip(_SEPARATORS)]
        if path.suffix.lower() == ".ts":
            cases, is_numeric = _read_ts(lines)
        elif path.suffix.lower() == ".arff":
            cases, is_numeric = _read_arff(lines)
        else:
            cases, is_numeric = _read_delimited(lines, labelled, header), False
        return _series(cases), _labels(cases, is_numeric)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from error


def _read_delimited(lines: Lines, labelled: bool, header: bool | None) -> list[_Case]:
    last = lines[-1][1] if lines else ""
    separator = next((mark for mark in _SEPARATORS if mark in last), " ")
    cases = []
    for number, line in lines:
        values = _split(line, separator)
        label = values.pop(0) if labelled else None
        if separator != ",":
            values = [value.replace(",", ".") for value in values]
        cases.append(_Case(number, [values], label))
    return cases[1:] if cases and (_has_header(cases) if header is None else header) else cases


def _has_header(cases: list[_Case]) -> bool:
    _, (fields,), label = cases[0]
    if all(re.match(r"(?!nan?$|inf$)[^\W\d]", field, re.IGNORECASE) for field in fields):
        return True
    counts = [str(step) for step in range(len(fields) + 1)]
    # A short series may count by chance; then only a name in the label's place marks a header.
    is_name = (
        label is not None and label[:1].isalpha() and label not in (c.label for c in cases[1:])
    )
    return fields in (counts[1:], counts[:-1]) and (is_name or len(fields) > 9)


def _read_ts(lines: Lines) -> tuple[list[_Case], bool]:
    declarations, rows = _sections(lines)
    flags = {words[0] for words in declarations if words[1:2] == ["true"]}
    is_labelled = bool(flags & {"@classlabel", "@targetlabel"})
    cases = []
    for number, line in rows:
        if "@timestamps" in flags:
            line = re.sub(r"\([^(),]*,([^(),]*)\)", r"\1", line)
        fields = line.split(":")
        label = fields.pop().strip() if is_labelled else None
        cases.append(_Case(number, [field.split(",") for field in fields], label))
    return cases, "@targetlabel" in flags


def _read_arff(lines: Lines) -> tuple[list[_Case], bool]:
    declarations, rows = _sections(lines)
    attributes = [words for words in declarations if words[0] in ("@attribute", "@end")]
    if not attributes:
        raise ValueError("it declares no @attribute.")
    last = attributes[-1]
    is_relational = any(words[-1] == "relational" for words in attributes)
    has_classes = last[-1].endswith("}") or last[-1] == "string"
    is_labelled = last[0] != "@end" and (
        has_classes or is_relational or bool({"target", "class"} & set(last))
    )
    cases = []
    for number, line in rows:
        fields = _split(line.replace('"', "'"), ",", quote="'")
        label = fields.pop() if is_labelled else None
        if is_relational and fields:
            cases.append(_Case(number, [row.split(",") for row in fields[-1].split("\\n")], label))
        else:
            cases.append(_Case(number, [fields], label))
    return cases, not has_classes


def _sections(lines: Lines) -> tuple[list[list[str]], Lines]:
    """Return the lower-case words of each declaration, and the lines after @data."""
    lines = [(n, line.strip()) for n, line in lines if line.strip()[:1] not in "#%"]
    for position, (_, line) in enumerate(lines):
        if line.lower() == "@data":
            return [line.lower().split() for _, line in lines[:position]], lines[position + 1 :]
    raise ValueError("it has no @data line.")


def _split(line: str, separator: str, quote: str = '"') -> list[str]:
    reader = csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
    return [field.strip() for field in next(reader)]


def _numbers(fields: list[str], line: int) -> list[float]:
    try:
        return [np.nan if field.strip() in _MISSING else float(field) for field in fields]
    except ValueError as error:
        raise ValueError(f"line {line}: {str(error)[:80]}.") from error


def _series(cases: list[_Case]) -> np.ndarray | list[np.ndarray]:
    series = []
    for line, channels, _ in cases:
        if not any(channels):
            raise ValueError(f"line {line} holds no values.")
        values = np.full((len(channels), max(map(len, channels))), np.nan)
        for row, fields in zip(values, channels, strict=True):
            row[: len(fields)] = _numbers(fields, line)
        series.append(values)
    collection = as_collection(series, "the file")
    lengths = series_lengths(collection)
    X = collection[:, 0] if collection.shape[1] == 1 else collection
    if lengths.min() == lengths.max():
        return X
    return [values[..., :length] for values, length in zip(X, lengths, strict=True)]


def _labels(cases: list[_Case], is_numeric: bool) -> np.ndarray | None:
    unlabelled = [case.line for case in cases if case.label in (None, "", "?")]
    if len(unlabelled) == len(cases):
        return None
    if unlabelled:
        raise ValueError(f"line {unlabelled[0]} has no label, but other lines have one.")
    if is_numeric:
        return np.array([_numbers([str(case.label)], case.line)[0] for case in cases])
    return np.array([case.label for case in cases])
