"""Reading labelled series from the file formats of the UCR and UEA archives."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_wtk.data.atomic import FilePath
from bayes_wtk.data.cells import MISSING_WORDS, check_decimal, numbers_in, read_text, tidy
from bayes_wtk.data.series import as_collection, series_lengths

_MISSING = ("", *MISSING_WORDS)
_SEPARATORS = "\t;,"
_LABEL_NAMES = ("label", "class", "target", "category")
_ROW_NAMES = ("", "id", "index")
_NUMBER = re.compile(r"[-+−(]?[.,]?\d")
# With leading zeros, as in 007, figures are a code and not a number.
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d{1,3})?")

type Lines = list[tuple[int, str]]
type Rows = list[tuple[int, list[str]]]


class _Case(NamedTuple):
    line: int
    channels: list[list[str]]
    label: str | None


def read_series(
    path: FilePath,
    *,
    labelled: bool = True,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> tuple[np.ndarray | list[np.ndarray], np.ndarray | None]:
    """Read a collection of series and their labels.

    A `.ts` or `.arff` file describes itself, and is held to that. Any other file has one series a
    line, separated by tabs, semicolons, commas or spaces. The label comes first, unless a header
    names another column label, class, target or category.

    Parameters
    ----------
    labelled : False if the lines of a delimited file hold no label.
    header : whether the first line of a delimited file names the columns. By default, lines at the
        top are skipped if they hold no number, name the label, or count the steps.
    decimal : "." or ","; needed only where the values, such as 1,234, do not show it.
    encoding : such as "cp1252" or "utf-16".

    Returns
    -------
    X : (series, time) or (series, channel, time); a list of series if their lengths differ.
        Gaps are NaN.
    y : the labels as text, spelled as in the file; floats if the file declares a numeric target;
        None if it has no labels, or every label is empty or "?".
    """
    path = Path(path)
    check_decimal(decimal)
    numbered = enumerate(read_text(path, encoding).split("\n"), start=1)
    lines = [(n, line.strip(" ")) for n, line in numbered if line.strip(f" {_SEPARATORS}")]
    try:
        if path.suffix.lower() == ".ts":
            cases, is_numeric = _read_ts(lines)
        elif path.suffix.lower() == ".arff":
            cases, is_numeric = _read_arff(lines)
        else:
            cases, is_numeric = _read_delimited(lines, labelled, header), False
        if not cases:
            raise ValueError("it holds no series.")
        return _series(cases, decimal), _labels(cases, is_numeric)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from error


def spelled_as(labels: Iterable[str], known: Iterable[str]) -> np.ndarray:
    """Give each whole number its first spelling in `known`, so that 1 and 1.0 are one class."""

    def meaning(label: str) -> str | Decimal:
        is_whole = _PLAIN_NUMBER.fullmatch(label) and Decimal(label) == Decimal(label).to_integral()
        return Decimal(label) if is_whole else label

    spellings = {meaning(label): label for label in reversed(dict.fromkeys(known))}
    return np.array([spellings.get(meaning(label), label) for label in labels])


def _read_delimited(lines: Lines, labelled: bool, header: bool | None) -> list[_Case]:
    lines = [(number, line) for number, line in lines if not line.startswith("# ")]
    last = lines[-1][1] if lines else ""
    separator = next((mark for mark in _SEPARATORS if mark in last), " ")
    rows = [(number, _split(line, separator)) for number, line in lines]
    start = 0 if header is False else _first_series(rows, labelled, bool(header))
    names = [name.lower() for name in rows[start - 1][1]] if start else []
    at = next((k for k, name in enumerate(names) if name in _LABEL_NAMES), 0)
    skip = int(bool(names) and names[0] in _ROW_NAMES and (at > 0 or not labelled))
    *widths, final = [len(fields) for _, fields in rows[start:]] or [0]
    if len(widths) > 2 and final < min(widths) == max(widths):
        raise ValueError(
            f"the last line has {final} cells and every other has {widths[0]}, as if the file was "
            "cut short. If that series is shorter, pad it with NaN."
        )
    cases = []
    for number, fields in rows[start:]:
        if labelled and len(fields) != len(names) and at > skip:
            raise ValueError(f"line {number} has {len(fields)} cells, and the header {len(names)}.")
        label = "".join(fields[at : at + 1]) if labelled else None
        values = fields[skip:at] + fields[at + 1 :] if labelled else fields[skip:]
        cases.append(_Case(number, [values], label))
    return cases


def _first_series(rows: Rows, labelled: bool, has_header: bool) -> int:
    """Return how many rows at the top are titles and headers."""
    n_uses = Counter(fields[0] for _, fields in rows)
    for position, (_, fields) in enumerate(rows):
        values = [value for value in fields[int(labelled) :] if value.lower() not in _MISSING]
        # A number, or a word that other lines also begin with, is a class and not a name.
        label = fields[0] if labelled else ""
        is_class = bool(label) and bool(_NUMBER.match(label) or n_uses[label] > 1)
        is_name = bool(label) and not is_class
        counts = [str(step) for step in range(len(values) + 1)]
        if not (
            (has_header and position == 0)
            or (is_name and label.lower() in ("label", "class"))
            or any(value.lower() in _LABEL_NAMES for value in values)
            or (values and not is_class and not any(map(_NUMBER.match, values)))
            # A title, or below one a detail such as "Rows, 30".
            or (is_name and len(values) <= min(position, 1))
            # A short series may count by chance; then only a name in the label's place tells.
            or (values and values in (counts[1:], counts[:-1]) and (is_name or len(values) > 9))
        ):
            return position
    return len(rows)


def _read_ts(lines: Lines) -> tuple[list[_Case], bool]:
    declarations, rows = _sections(lines)
    flags = {words[0]: words[2:] for words in declarations if words[1:2] == ["true"]}
    if not {"@classlabel", "@targetlabel"} & {words[0] for words in declarations}:
        raise ValueError("it declares neither @classLabel nor @targetLabel.")
    is_labelled = "@classlabel" in flags or "@targetlabel" in flags
    cases = []
    for number, line in rows:
        if "@timestamps" in flags:
            line = re.sub(r"\([^(),]*,([^(),]*)\)", r"\1", line)
        fields = line.split(":")
        label = fields.pop().strip() if is_labelled else None
        cases.append(_Case(number, [field.split(",") for field in fields], label))
    if "@equallength" in flags:
        _check_lengths(cases)
    _check_classes(cases, flags.get("@classlabel", []))
    return cases, "@targetlabel" in flags


def _read_arff(lines: Lines) -> tuple[list[_Case], bool]:
    declarations, rows = _sections(lines)
    attributes = [words for words in declarations if words[0] in ("@attribute", "@end")]
    if not attributes:
        raise ValueError("it declares no @attribute.")
    last = attributes[-1]
    is_relational = any(words[-1] == "relational" for words in attributes)
    if not is_relational and any(words[-1].endswith("}") for words in attributes[:-1]):
        raise ValueError("only its last @attribute may list classes.")
    has_classes = last[-1].endswith("}") or last[-1] == "string"
    is_labelled = last[0] != "@end" and (
        has_classes or is_relational or bool(set(_LABEL_NAMES) & set(last))
    )
    cases = []
    for number, line in rows:
        fields = _split(line.replace('"', "'"), ",", quote="'")
        if not is_relational and len(fields) != len(attributes):
            raise ValueError(
                f"line {number} has {len(fields)} values for {len(attributes)} attributes."
            )
        label = fields.pop() if is_labelled else None
        if is_relational and fields:
            cases.append(_Case(number, [row.split(",") for row in fields[-1].split("\\n")], label))
        else:
            cases.append(_Case(number, [fields], label))
    listing = " ".join(last).partition("{")[2].removesuffix("}").replace('"', "'")
    _check_classes(cases, _split(listing, ",", quote="'"))
    return cases, not has_classes


def _sections(lines: Lines) -> tuple[list[list[str]], Lines]:
    """Return the lower-case words of each declaration, and the lines after @data."""
    lines = [(n, line.strip()) for n, line in lines if line.strip()[:1] not in "#%"]
    for position, (_, line) in enumerate(lines):
        if line.lower() == "@data":
            return [line.lower().split() for _, line in lines[:position]], lines[position + 1 :]
    raise ValueError("it has no @data line.")


def _check_lengths(cases: list[_Case]) -> None:
    lengths = [(case.line, len(fields)) for case in cases for fields in case.channels]
    for line, length in lengths:
        if length != lengths[0][1]:
            raise ValueError(
                f"it declares @equalLength, but line {line} has {length} steps and line "
                f"{lengths[0][0]} has {lengths[0][1]}."
            )


def _check_classes(cases: list[_Case], classes: list[str]) -> None:
    labels = spelled_as([str(case.label).lower() for case in cases], classes)
    for case, label in zip(cases, labels, strict=True):
        if classes and label not in (*classes, "", "?"):
            raise ValueError(
                f"line {case.line} ends in {str(case.label)[:40]!r}, which is not a declared class."
            )


def _split(line: str, separator: str, quote: str = '"') -> list[str]:
    reader = csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
    return [field.strip() for field in next(reader)]


def _numbers(rows: Rows, decimal: str | None) -> list[np.ndarray]:
    """Return the values of each row, all read with one decimal mark."""
    ends = np.cumsum([len(fields) for _, fields in rows])
    cells = pd.Series([field for _, fields in rows for field in fields], dtype="str").str.strip()
    text = cells[~cells.str.lower().isin(_MISSING)]
    marks = decimal or (".," if text.str.contains(",", regex=False).any() else ".")
    # A space in a cell is more likely a separator than a mark of thousands.
    whole = text[~text.str.contains(" ", regex=False)]
    best, *other = sorted((numbers_in(whole, mark) for mark in marks), key=len, reverse=True)

    def holds(cell: int) -> str:
        return f"line {rows[np.searchsorted(ends, cell, 'right')][0]} holds {text[cell][:40]!r}"

    values = best.reindex(cells.index).to_numpy(float)
    if len(wrong := text.index[~np.isfinite(values[text.index])]):
        raise ValueError(f"{holds(wrong[0])}, which is not a finite number.")
    if other and len(other[0]) == len(best):
        raise ValueError(
            f"{holds(best.ne(other[0]).idxmax())}, where the mark may be decimal or separate "
            "thousands. Name the `decimal` mark (--decimal)."
        )
    return np.split(values, ends[:-1])


def _series(cases: list[_Case], decimal: str | None) -> np.ndarray | list[np.ndarray]:
    rows = iter(
        _numbers([(c.line, fields) for c in cases for fields in c.channels or [[]]], decimal)
    )
    series = []
    for line, channels, _ in cases:
        values = np.full((len(channels), max(map(len, channels), default=0)), np.nan)
        for row, fields in zip(values, channels, strict=True):
            row[: len(fields)] = next(rows)
        if np.isnan(values).any(axis=0).all():
            where = " at any step that all its channels share" * (len(channels) > 1)
            raise ValueError(f"line {line} holds no values{where}.")
        if len(channels) != len(cases[0].channels):
            raise ValueError(
                f"line {line} has {len(channels)} channel(s), and line {cases[0].line} has "
                f"{len(cases[0].channels)}."
            )
        series.append(values)
    collection = as_collection(series)
    lengths = series_lengths(collection)
    X = collection[:, 0] if collection.shape[1] == 1 else collection
    if lengths.min() == lengths.max():
        return X
    return [values[..., :length] for values, length in zip(X, lengths, strict=True)]


def _labels(cases: list[_Case], is_numeric: bool) -> np.ndarray | None:
    labels = tidy(pd.Series([case.label for case in cases], [case.line for case in cases]))
    is_absent = labels.isna() | (labels == "?")
    if is_absent.all():
        return None
    if is_absent.any():
        raise ValueError(f"line {is_absent.idxmax()} has no label, but other lines have one.")
    if is_numeric:
        return np.concatenate(_numbers([(line, [label]) for line, label in labels.items()], "."))
    return spelled_as(labels, labels)
