"""The report on a table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_wtk.data.design import Design
from bayes_wtk.evaluate.review import Review
from bayes_wtk.report.check_figures import MAX_CHECKED_ROWS, plot_predictive_check, plot_residuals
from bayes_wtk.report.forecast_sections import backtest_section, forecast_section
from bayes_wtk.report.page import Finding, Image, Images, Section, Table, render
from bayes_wtk.report.sections import sampler_section, settings_section
from bayes_wtk.report.style import count, write_time
from bayes_wtk.report.weight_sections import drift_section, weights_section


def table_page(
    results: Review, findings: Sequence[Finding], title: str | None, notes: Sequence[str]
) -> str:
    design = results.table.design
    first, last = map(write_time, design.grid.labels[[0, -1]])
    fitted = next((fit.design_ for fit in results.weighted.values()), design)
    sections = [
        weights_section(results),
        drift_section(results),
        forecast_section(results),
        backtest_section(results),
        _checks_section(results),
        sampler_section(results),
        settings_section(results, Table(column_roles(fitted, results.target), 2)),
    ]
    return render(
        title or f"Explaining {results.target} over time",
        f"{count(len(results.table.X), 'row')} in {count(len(design.grid), 'time step')}, from "
        f"{first} to {last}. Ranges are 90% intervals.",
        findings,
        notes,
        sections,
    )


def column_roles(design: Design, target: str) -> pd.DataFrame:
    """Return the role that a fit gave each column."""
    roles = [(target, "target")]
    roles += [(name, role) for role, name in vars(design.roles).items() if name is not None]
    for source in design.sources:
        own = np.isin(design.features, source.features)
        role = "feature, drifting" if design.drifts[own].any() else "feature, static"
        if (design.first_varied[own] == len(design.grid)).all():
            role = "feature that never varies"
        if source.categories is not None:
            role += f": {len(source.categories)} categories, compared with {source.reference}"
        roles.append((source.name, role))
    return pd.DataFrame(roles, columns=["column", "role"])


def _checks_section(results: Review) -> Section:
    replicated = results.replicated
    if replicated is None:
        return Section("Model checks", [])
    name = next(iter(results.posteriors))
    n_rows, n_classes = replicated.sizes["row"], results.observed.sizes.get("class", 0)
    rows = f"a random {MAX_CHECKED_ROWS:,} of the" if n_rows > MAX_CHECKED_ROWS else "the"
    label = results.outcome if n_classes <= 2 else "class, numbered from 0"
    text = (
        f"ArviZ's predictive check compares {rows} fitted rows with outcomes simulated from "
        f"{count(replicated.sizes['draw'], 'draw')} of {name}: the two should agree. The "
        "residuals of a draw should be an even cloud, with 19 in 20 between the dotted lines."
    )
    images = [
        Image.of(plot_predictive_check(replicated, label), f"Predictive check of {name}"),
        Image.of(plot_residuals(replicated), f"Residuals of {name} over time"),
    ]
    return Section("Model checks", [text, Images(images)])
