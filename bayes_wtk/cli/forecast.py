"""Forecasting with a saved model."""

from __future__ import annotations

import warnings
from functools import partial
from pathlib import Path
from typing import Any

from bayes_wtk.cli.future import far_outside, future_rows, next_rows, not_ahead, text_labels
from bayes_wtk.cli.outputs import NOT_CONVERGED, with_unlogged
from bayes_wtk.cli.terms import named_columns
from bayes_wtk.data.estimator import TableEstimator
from bayes_wtk.data.table_files import read_table
from bayes_wtk.evaluate.future import predict_future
from bayes_wtk.report.exports import forecast_table
from bayes_wtk.report.files import write_csv
from bayes_wtk.report.style import count, write, write_time
from bayes_wtk.storage import load, read_about

_PRINTED_ROWS = 12


def run_forecast(
    model: Path, future: Path | None, horizon: int | None, dialect: dict[str, Any], output: Path
) -> int:
    if future is not None and horizon is not None:
        raise ValueError("--horizon: FUTURE already gives the rows to forecast.")
    about, fit = read_about(model), load(model)
    if not isinstance(fit, TableEstimator):
        raise ValueError(f"{model} holds a {type(fit).__name__}, which does not forecast tables.")
    design, doubts = fit.design_, []
    if future is not None:
        labels = partial(named_columns, text_labels(design))
        table = read_table(future, labels=labels, **about.get("dialect", {}) | dialect)
        X = future_rows(table, design, about.get("compact"))
        doubts += not_ahead(X, design) + far_outside(X, about.get("ranges", {}))
        if "ranges" not in about:
            doubts.append("Only a model from report --save has its features' ranges to check.")
    else:
        X = next_rows(design, horizon, "FUTURE, a table with the times")
    forecast = predict_future({about.get("method", type(fit).__name__): fit}, X)
    rows = X.reset_index(names="time") if design.roles.time is None else X
    table = with_unlogged(forecast_table(forecast, rows), about.get("is_logged", False))
    write_csv(output, table)

    shown = table.head(_PRINTED_ROWS)
    times = {design.roles.time or "time": write_time}
    print(shown.to_string(index=False, formatters=times, float_format=write))
    print(f"\nWrote {count(len(table), 'row')} to {output}")
    converged = not hasattr(fit, "convergence_") or fit.convergence_.ok
    for sentence in doubts if converged else [*doubts, fit.convergence_.message]:
        warnings.warn(sentence, stacklevel=1)
    return 0 if converged else NOT_CONVERGED
