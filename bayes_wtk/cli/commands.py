"""What the commands do, once their options are read."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from bayes_wtk.cli.methods import series_methods, table_methods
from bayes_wtk.cli.roles import Task
from bayes_wtk.data.design import Design
from bayes_wtk.data.series_files import read_series
from bayes_wtk.report.comparison import SeriesComparison, TableComparison
from bayes_wtk.report.files import check_writable, write_csv
from bayes_wtk.report.sections import written_scores
from bayes_wtk.report.table_page import column_roles

NOT_CONVERGED = 1


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Raise unless each output can be written, and is a file of its own."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise ValueError(f"{path} is also an input or another output. Choose another name.")
        taken.add(path.resolve())
        check_writable(path)


def run_report(
    task: Task,
    methods: str | None,
    test_from: str | None,
    horizon: int | None,
    draws: int,
    seed: int,
    output: Path,
) -> int:
    estimators = table_methods(methods, task, draws, seed)
    design = Design.fit(task.X, **task.columns)[0]
    start: float | str | None = test_from
    if test_from is not None and design.grid.clock == "number":
        start = pd.to_numeric(test_from, errors="coerce")
        if pd.isna(start):
            raise ValueError(f"--test-from must be a number, as the times are, not {test_from!r}.")
    if horizon is not None and task.future is not None:
        raise ValueError("--horizon: the table already ends in rows to forecast.")
    future = task.future if horizon is None else design.future(horizon)
    roles = column_roles(design, str(task.y.name))
    width = roles["column"].str.len().max()
    print(*(f"{name:<{width}}  {role}" for name, role in roles.to_numpy()), sep="\n")
    print(*task.notes, sep="\n", flush=True)
    with _notes_of_warnings() as notes:
        result = TableComparison.fit(
            estimators, task.X, task.y, skip_failures=True, test_from=start, future=future
        )
    result.to_html(output, notes=[*task.notes, *notes])
    return _summarize(result, [output])


def run_classify(
    train: Path,
    test: Path,
    unlabelled: bool,
    methods: str | None,
    draws: int,
    seed: int,
    output: Path,
    csv: Path,
) -> int:
    X, y = read_series(train)
    X_test, y_test = read_series(test, labelled=not unlabelled)
    if y is None or y.dtype.kind == "f":
        raise ValueError(f"{train.name} has no class labels to learn from.")
    estimators = series_methods(methods, draws, seed)
    with _notes_of_warnings() as notes:
        result = SeriesComparison.fit(
            estimators, X, y, skip_failures=True, X_test=X_test, y_test=y_test
        )
    result.to_html(output, f"Classifying {test.name}", [f"Trained on {train.name}.", *notes])
    write_csv(csv, result.probabilities())
    return _summarize(result, [output, csv])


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
        print(f"{finding.topic}: {finding.text}")
    print(f"\nWrote {' and '.join(map(str, outputs))}")
    return 0 if result.converged else NOT_CONVERGED
