"""What the commands that fit do, once their options are read."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

import bayes_wtk as bw
from bayes_wtk.cli.defaults import has_season, has_trend
from bayes_wtk.cli.future import far_outside, feature_ranges, next_rows
from bayes_wtk.cli.methods import series_methods, table_methods
from bayes_wtk.cli.outputs import NOT_CONVERGED, ReportOutputs, drafts, with_unlogged
from bayes_wtk.cli.roles import Task
from bayes_wtk.data.cells import numbers_in
from bayes_wtk.data.dates import dates_in
from bayes_wtk.data.design import Design
from bayes_wtk.data.series_files import read_series, spelled_as
from bayes_wtk.evaluate.checks import leaking_features
from bayes_wtk.evaluate.timed_table import TimedTable
from bayes_wtk.report.comparison import SeriesComparison, TableComparison
from bayes_wtk.report.exports import forecast_table, weights_table
from bayes_wtk.report.files import write_csv
from bayes_wtk.report.sections import written_scores
from bayes_wtk.report.style import count, listed, write_time
from bayes_wtk.report.table_findings import leak_findings
from bayes_wtk.report.table_page import column_roles


def run_report(
    task: Task,
    methods: str | None,
    test_from: str | None,
    horizon: int | None,
    draws: int,
    seed: int,
    outputs: ReportOutputs,
    dialect: dict[str, Any],
) -> int:
    table = TimedTable.describe(table_methods(methods, task, draws, seed), task.X, task.y)
    start = _first_held_out(test_from, table, task.compact)
    task = _with_default_terms(task, table, start)
    design = Design.fit(task.X, **task.columns, season=task.terms["season"])[0]
    future, ranges = _future(task, design, horizon), feature_ranges(task.X, design)
    _announce(task, design, table)
    with _notes_of_warnings() as notes:
        for sentence in [] if future is None else far_outside(future, ranges):
            warnings.warn(sentence, stacklevel=1)
        estimators = table_methods(methods, task, draws, seed)
        result = TableComparison.fit(
            estimators, task.X, task.y, skip_failures=True, test_from=start, future=future
        )
    tables = {}
    if outputs.csv is not None:
        tables["scores"] = result.summary().reset_index()
        tables["weights"] = weights_table(result.weighted)
        if result.forecast is not None:
            forecasts = forecast_table(result.forecast, future)
            tables["forecast"] = with_unlogged(forecasts, task.is_logged)
    written = [outputs.page, *map(outputs.table, tables)]
    with drafts() as draft:
        result.to_html(draft(outputs.page), notes=[*task.notes, *_season_note(design), *notes])
        for name, rows in tables.items():
            write_csv(draft(outputs.table(name)), rows)
        if outputs.model is not None:
            name, first = next(iter(result.estimators.items()))
            reading = {"dialect": dialect, "compact": task.compact}
            about = {"method": name, "is_logged": task.is_logged, "ranges": ranges, **reading}
            bw.save(first, draft(outputs.model), about=about)
            written.append(outputs.model)
    return _summarize(result, written)


def run_classify(
    train: Path,
    test: Path,
    unlabelled: bool,
    methods: str | None,
    draws: int,
    seed: int,
    output: Path,
    csv: Path,
    dialect: dict[str, Any],
) -> int:
    X, y = read_series(train, **dialect)
    X_test, y_test = read_series(test, labelled=not unlabelled, **dialect)
    if y is None or y.dtype.kind == "f":
        raise ValueError(f"{train.name} has no class labels to learn from.")
    classes = pd.Series(y).drop_duplicates()
    fractions = classes[pd.to_numeric(classes, errors="coerce") % 1 > 0]
    if len(fractions) > len(y) / 2:
        raise ValueError(
            f"The lines of {train.name} begin with values, such as {fractions.iloc[0]}, and not "
            "with classes. Put the class first, or name its column 'label' in a header."
        )
    if y_test is not None:
        y_test = spelled_as(y_test.astype(str), classes)
    print(_contents(train, X, y), _contents(test, X_test, y_test), sep="\n", flush=True)
    estimators = series_methods(methods, draws, seed)
    with _notes_of_warnings() as notes:
        result = SeriesComparison.fit(
            estimators, X, y, skip_failures=True, X_test=X_test, y_test=y_test
        )
    with drafts() as draft:
        notes = [f"Trained on {train.name}.", *notes]
        result.to_html(draft(output), f"Classifying {test.name}", notes)
        write_csv(draft(csv), result.probabilities())
    return _summarize(result, [output, csv])


def _contents(path: Path, X: Any, y: np.ndarray | None) -> str:
    lengths = sorted({series.shape[-1] for series in X})
    steps = f"{lengths[0]:,} to " * (len(lengths) > 1) + count(lengths[-1], "step")
    labels = "no labels" if y is None else f"labelled {listed(np.unique(y))}"
    return f"{path.name}: {len(X):,} series of {steps}, {labels}."


def _first_held_out(test_from: str | None, table: TimedTable, compact: str | None) -> Any:
    if test_from is None:
        return None
    text, times = pd.Series([test_from]), table.design.grid.labels
    if table.design.grid.clock == "number":
        found = numbers_in(text, ".")
    else:
        found = max((dates_in(text, form) for form in (compact or "ISO8601", "ISO8601")), key=len)
    if found.empty:
        raise ValueError(
            f"--test-from takes a time like {write_time(times[-1])}, not {test_from!r}."
        )
    return found.iloc[0]


def _with_default_terms(task: Task, table: TimedTable, test_from: Any) -> Task:
    """Choose the season and trend from the steps before the held-out ones, which have no say."""
    past = slice(table.starts[table.origin(test_from)])
    rows, terms, notes = table.rows.isel(row=past), dict(task.terms), list(task.notes)
    is_bare, values = not table.design.sources, None
    if "observed" in rows:
        values = rows["observed"].values / table.design.encode(table.X.iloc[past]).sizes
    if "season" not in terms:
        is_seasonal = is_bare or (
            values is not None and has_season(table.X.iloc[past], values, vars(table.design.roles))
        )
        terms["season"] = "auto" if is_seasonal else None
    if "trend" not in terms and is_bare and values is not None:
        terms["trend"] = has_trend(pd.factorize(rows["time"].to_index())[0], values)
        if terms["trend"]:
            notes.append(f"Trend: added, as {task.y.name} kept moving one way (--no-trend).")
    return replace(task, terms=terms, notes=notes)


def _future(task: Task, design: Design, horizon: int | None) -> pd.DataFrame | None:
    if task.future is not None:
        if horizon is not None:
            raise ValueError("--horizon: the table already ends in rows to forecast.")
        return task.future
    if horizon is None and design.planned:
        return None
    return next_rows(design, horizon, "rows at the end of the table, with an empty target")


def _season_note(design: Design) -> list[str]:
    periods = [f"{period:.5g}" for period in dict(design.terms.waves)]
    return [f"Season: {listed(periods)} steps (--season chooses another)."] if periods else []


def _announce(task: Task, design: Design, table: TimedTable) -> None:
    """Say what is about to be fitted, and spare the user a long fit of a leak."""
    roles = column_roles(design, str(task.y.name))
    width = roles["column"].str.len().max()
    print(*(f"{name:<{width}}  {role}" for name, role in roles.to_numpy()), sep="\n")
    print(*task.notes, *_season_note(design), sep="\n", flush=True)
    for finding in leak_findings(leaking_features(table.design, table.X, table.rows)):
        warnings.warn(finding.text, stacklevel=1)


@contextmanager
def _notes_of_warnings() -> Iterator[list[str]]:
    """Show each warning once, and keep it for the page. The findings tell of the sampler."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("ignore", "The sampler did not converge", ConvergenceWarning)
        yield notes
    notes += dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning))
    for note in notes:
        warnings.warn(note, stacklevel=1)


def _summarize(result: TableComparison | SeriesComparison, outputs: Sequence[Path]) -> int:
    print("", written_scores(result).to_string(index=False), "", sep="\n")
    for finding in result.findings():
        print(f"{finding.topic}: {finding.text}".replace("\n", "\n    "))
    print(f"\nWrote {listed(outputs)}")
    return 0 if result.converged else NOT_CONVERGED
