"""The rows to forecast, as a fitted model needs them, and how far they are from what it knows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd

from bayes_wtk.cli.defaults import default_horizon
from bayes_wtk.cli.roles import numbered
from bayes_wtk.cli.terms import evaluate
from bayes_wtk.cli.times import read_times
from bayes_wtk.data.columns import finite_numbers
from bayes_wtk.data.design import Design, time_values
from bayes_wtk.report.style import count, listed, write, write_range, write_time

# Beyond either end of the fitted range, as a share of its width.
_FAR = 0.25


def future_rows(table: pd.DataFrame, design: Design, compact: str | None) -> pd.DataFrame:
    """Compute the columns of a fit from `table`. `compact` is the fit's `Task.compact`."""
    table, time = numbered(table), design.roles.time
    if time is None:
        raise ValueError("This model took its times from an index, so a file cannot give them.")
    lacking = "The model needs a column that FUTURE lacks"
    X = pd.DataFrame({name: evaluate(name, table, lacking)[0] for name in design.columns})
    X[time] = read_times(X[time], compact)
    for name, column in X.items():
        if column.hasnans:
            raise ValueError(f"Row {column.isna().idxmax()} of FUTURE has no {name}.")
    return X


def text_labels(design: Design) -> list[str]:
    """Return the columns whose labels are text, though a few rows may all look like numbers."""
    labels = {source.name: source.categories for source in design.sources}
    labels[str(design.roles.entity)] = design.entities
    return [
        name
        for name, known in labels.items()
        if known is not None and known.inferred_type == "string"
    ]


def next_rows(design: Design, horizon: int | None, source: str) -> pd.DataFrame:
    """Return the next steps' rows. `source` is where a user gives those that need more."""
    if planned := design.planned:
        raise ValueError(
            f"A forecast takes future values of {listed(planned)}, so it needs {source}, and no "
            "--horizon."
        )
    return design.future(horizon or default_horizon(design))


def feature_ranges(X: pd.DataFrame, design: Design) -> dict[str, list[float]]:
    """Return the least and greatest value of each numeric feature."""
    names = [source.name for source in design.sources if source.categories is None]
    return {name: X[name].astype(float).agg(["min", "max"]).tolist() for name in names}


def far_outside(X: pd.DataFrame, ranges: Mapping[str, Sequence[float]]) -> list[str]:
    """Return a sentence for each feature of `X` that lies far outside its fitted range."""
    sentences = []
    for name, (low, high) in ranges.items():
        values = pd.Series(finite_numbers(X[name], f"Column {name!r}"), X.index)
        beyond = (values - values.clip(low, high)).abs()
        if n_far := int((beyond > _FAR * (high - low)).sum()):
            sentences.append(
                f"{name} is far outside its fitted range, {write_range(low, high)}, in "
                f"{count(n_far, 'row')} to forecast: row {beyond.idxmax()} has "
                f"{write(values[beyond.idxmax()])}."
            )
    return sentences


def not_ahead(X: pd.DataFrame, design: Design) -> list[str]:
    """Return a sentence on the rows of `X` that are no later than the fit's last step, if any."""
    grid = design.grid
    n_past = int((grid.locate(time_values(X, design.roles.time)) <= grid.positions[-1]).sum())
    text = (
        f"The model was fitted up to {write_time(grid.labels[-1])}, so it gives a fitted value, "
        f"and not a forecast, for {count(n_past, 'row')}."
    )
    return [text] if n_past else []
