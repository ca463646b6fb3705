"""The report on a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.data.design import INTERCEPT, Design
from bayes_wtk.evaluate.comparison import TableResults
from bayes_wtk.evaluate.weights import comparable_weights, link, static_weights
from bayes_wtk.report.page import Block, Image, Images, Section, Table, render
from bayes_wtk.report.prediction_figures import plot_forecast
from bayes_wtk.report.sections import class_images, sampler_section, score_table, settings_section
from bayes_wtk.report.style import WIDE_SIZE, count, write, write_percent, write_range, write_time
from bayes_wtk.report.table_findings import SURE, table_findings
from bayes_wtk.report.weight_figures import plot_weights

_MAX_PANELS = 24
_UNITS = {"identity": "{}", "log": "the log of expected {}", "logit": "the log odds of {}"}
_EFFECTS = {"rate_ratio": "as a rate ratio", "points": "in percentage points"}


def table_page(results: TableResults, title: str | None, notes: Sequence[str]) -> str:
    design = results.table.design
    first, last = map(write_time, design.grid.labels[[0, -1]])
    sections = [
        _weights_section(results),
        _drift_section(results),
        _held_out_section(results),
        _forecast_section(results),
        sampler_section(results),
        settings_section(results, Table(column_roles(design, _target(results)), 2)),
    ]
    return render(
        title or f"Explaining {_target(results)} over time",
        f"{count(len(results.table.X), 'row')} in {count(len(design.grid), 'time step')}, from "
        f"{first} to {last}. Ranges are 90% intervals.",
        table_findings(results),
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


def _target(results: TableResults) -> str:
    name = results.table.y.name
    return "y" if name is None else str(name)


def _outcome(results: TableResults) -> str:
    """Name what is predicted: the target or, of two classes, the second."""
    classes = results.observed.indexes.get("class", ())
    is_binary = len(classes) == 2 and results.table.design.roles.trials is None
    return f"{_target(results)} = {classes[1]}" if is_binary else _target(results)


def _has_late_feature(design: Design) -> bool:
    # With one row a step, no feature can vary before the second.
    return bool((design.first_varied[design.drifts] > 1).any())


def _weights_section(results: TableResults) -> Section:
    weighted = comparable_weights(results.estimators)
    if not weighted:
        return Section("Weights", [])
    name, first = next(iter(weighted.items()))
    design: Design = first.design_
    unit = _UNITS[link(first)].format(_outcome(results))
    text = f"A weight is the change in {unit} for one unit of its feature, the others held fixed."
    if "class" in first.weights_.dims:
        text += " Each class has its own, against the average class; other methods are dashed."
    drifting = np.array(design.features)[design.drifts].tolist()
    if design.drifts[0]:
        text += " The level is the value with every feature at its mean."
    if drifting and hasattr(first, "idata_"):
        text += f" The bands are the 50% and 90% intervals of {name}."
    if _has_late_feature(design):
        text += " Grey marks the steps before a feature first varied, which say nothing of it."
    if len(drifting) > _MAX_PANELS:
        ranked = drifting if results.moves is None else results.moves["feature"].unique()
        text += f" Of {len(drifting)} drifting weights, {_MAX_PANELS} are drawn."
        drifting = [feature for feature in drifting if feature in ranked[:_MAX_PANELS]]
    images = []
    for feature in drifting:
        figure = plot_weights(results.estimators, [feature])
        if len(drifting) == 1:
            figure.set_size_inches(WIDE_SIZE)
        images.append(Image.of(figure, f"The weight of {feature} over time"))
    blocks: list[Block] = [text, Images(images)]
    static = static_weights(weighted)
    if len(static):
        if "lower" in static:
            bounds = static.pop("lower").combine(static.pop("upper"), write_range)
            static.insert(1, "90% interval", bounds)
        blocks += [
            "These weights were held constant.",
            Table(static.reset_index(), static.index.nlevels),
        ]
    return Section("Weights", blocks)


def _drift_section(results: TableResults) -> Section:
    drift = next((fit.drift_table() for fit in results.posteriors.values()), pd.DataFrame())
    if drift.empty:
        return Section("Drift", [])
    drift = drift.reset_index()
    against = drift["reference"].map(lambda label: "" if pd.isna(label) else f" (against {label})")
    shown = drift.filter(["class"]).assign(
        feature=drift["feature"].replace(INTERCEPT, "level") + against
    )
    n_text_columns = shown.shape[1]
    if _has_late_feature(results.table.design):
        shown["since"] = drift["start"].map(write_time)
    shown[["first", "last"]] = drift[["weight_start", "weight_end"]]
    shown["change"] = _with_bounds(drift[["change", "lower", "upper"]])
    for effect in drift.columns.intersection(list(_EFFECTS)):
        shown[_EFFECTS[effect]] = _with_bounds(drift.filter(like=effect))
    shown["threshold"] = drift["threshold"]
    shown["P(beyond it)"] = drift["probability"].map("{:.0%}".format)
    text = (
        "How far each weight moved from the first step at which its feature varied to the last. "
        "The threshold is the smallest move that matters. A weight that left and came back shows "
        "in its figure, but not here."
    )
    is_sure = (drift["probability"] >= SURE) & (drift["lower"] * drift["upper"] > 0)
    return Section("Drift", [text, Table(shown, n_text_columns, is_sure.tolist())])


def _with_bounds(estimates: pd.DataFrame) -> list[str]:
    return [f"{write(value)}\n({write_range(*bounds)})" for value, *bounds in estimates.to_numpy()]


def _held_out_section(results: TableResults) -> Section:
    labels, held_out = results.table.design.grid.labels, results.held_out
    known, first = map(write_time, labels[[results.origin - 1, results.origin]])
    rules = (
        f"Each method was scaled, tuned and fitted on the {count(results.origin, 'step')} up to "
        f"{known} alone. From there it predicted {count(held_out.sizes['row'], 'row')} in "
        f"{count(len(labels) - results.origin, 'step')}, from {first} on, and saw none of their "
        "targets. "
        "Lower scores are better, except accuracy and coverage."
    )
    if results.table.design.sources:
        rules += " All were given the held-out rows' actual features, which a forecast may lack."
    seen = [(name, _what_it_saw(fit)) for name, fit in results.estimators.items()]
    blocks: list[Block] = [rules, score_table(results), *_fan(results, held_out)]
    if "class" in held_out.coords:
        blocks.append(class_images(results))
    blocks.append(
        Table(pd.DataFrame(seen, columns=["method", "what it had for a held-out row"]), 2)
    )
    return Section("Held-out test", blocks)


def _what_it_saw(fit: Any) -> str:
    recursion = " Its own predictions stood in for held-out targets."
    if not hasattr(fit, "weights_"):
        return f"The row's features, and the features and targets just before it.{recursion}"
    weights = "walking on at random" if hasattr(fit, "idata_") else "held still"
    text = f"The row's features, and the last fitted weights, {weights}."
    return text if fit.lags is None else f"{text} The target's lags too.{recursion}"


def _fan(results: TableResults, predictions: xr.Dataset) -> list[Block]:
    if "prediction" not in predictions:
        return []
    label = _outcome(results)
    if results.observed["trials"].sum() > len(results.table.design.grid):
        label += ", mean of each step" if "class" not in predictions.coords else ", share"
    figure = plot_forecast(predictions, results.observed, label)
    return [Images([Image.of(figure, f"Predicted and observed {label}")])]


def _forecast_section(results: TableResults) -> Section:
    forecast = results.forecast
    if forecast is None:
        return Section("Forecast", [])
    text = f"For {count(forecast.sizes['row'], 'row')} without a target, from fits on all the data."
    shown = pd.DataFrame({"time": forecast["time"].to_index().map(write_time)})
    if "entity" in forecast.coords:
        shown["entity"] = forecast["entity"].values
    n_text_columns = shown.shape[1]
    for name, fit in results.estimators.items():
        own = forecast.sel(model=name)
        if "class" not in own.coords:
            shown[name] = own["prediction"].values
        elif own.sizes["class"] == 2:
            shown[name] = list(map(write_percent, own["probability"].values[:, 1]))
        else:
            labels, shares = own["class"].values[own["predicted"]], own["probability"].max("class")
            shown[name] = [f"{k} ({p:.0%})" for k, p in zip(labels, shares.values, strict=True)]
        if "bounds" in own and hasattr(fit, "predict_draws"):
            shown[f"{name}: 90% interval"] = [
                write_range(*b[[0, -1]]) for b in own["bounds"].values
            ]
    return Section("Forecast", [text, *_fan(results, forecast), Table(shown, n_text_columns)])
