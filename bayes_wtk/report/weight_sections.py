"""The sections of a table's report that show the weights, and how far they moved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.data.design import INTERCEPT, Design
from bayes_wtk.evaluate.agreement import longest_run, main_changes, outside_band
from bayes_wtk.evaluate.review import SURE, Review
from bayes_wtk.evaluate.weights import link, static_weights
from bayes_wtk.report.page import Block, Image, Images, Section, Table
from bayes_wtk.report.style import WIDE_SIZE, write, write_range, write_time
from bayes_wtk.report.weight_figures import level_units, plot_season, plot_weights

_MAX_PANELS, _MAX_OPEN_PANELS = 24, 8
# A path that agrees with the posterior still leaves a 90% band now and then.
_DISAGREEMENT = 0.2
_UNITS = {"identity": "{}", "log": "the log of expected {}", "logit": "the log odds of {}"}
_EFFECTS = {"rate_ratio": "as a rate ratio", "points": "in percentage points"}


def weights_section(results: Review) -> Section:
    weighted = results.weighted
    if not weighted:
        return Section("Weights", [])
    first = next(iter(weighted.values()))
    design: Design = first.design_
    drifting = np.array(design.features)[design.drifts].tolist()
    text = _how_to_read(results, weighted) if drifting else ""
    if len(drifting) > _MAX_OPEN_PANELS and results.moves is not None:
        drifting = list(dict.fromkeys([*results.moves["feature"], *drifting]))
        text += " Those likeliest to have moved come first."
    if len(drifting) > _MAX_PANELS:
        text += f" Of {len(drifting)} drifting weights, {_MAX_PANELS} are drawn."
    drawn = drifting[:_MAX_PANELS]
    fits = results.with_static
    figures = {f"The weight of {name} over time": plot_weights(fits, [name]) for name in drawn}
    seasonal = design.groups.get("season", []) if "class" not in first.weights_.dims else []
    if seasonal:
        for period in dict(design.terms.waves):
            figures[f"The season of {period:g} steps"] = plot_season(fits, period)
    if len(figures) == 1:
        next(iter(figures.values())).set_size_inches(WIDE_SIZE)
    images = [Image.of(figure, description) for description, figure in figures.items()]
    blocks: list[Block] = [text, Images(images[:_MAX_OPEN_PANELS])]
    if rest := images[_MAX_OPEN_PANELS:]:
        blocks.append(Images(rest, folded_under=f"{len(rest)} more"))
    blocks += [*_static_blocks(weighted, seasonal), *_change_blocks(weighted)]
    return Section("Weights", [*blocks, *_disagreement_blocks(weighted, drawn)])


def drift_section(results: Review) -> Section:
    drift = next((fit.drift_table() for fit in results.posteriors.values()), pd.DataFrame())
    if drift.empty:
        return Section("Drift", [])
    drift = drift.reset_index()
    if len(drift) > _MAX_OPEN_PANELS:
        drift = drift.sort_values("probability", ascending=False, kind="stable")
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
    unit = _UNITS[link(next(iter(results.posteriors.values())))].format(results.outcome)
    text = (
        f"How far each weight moved, in {unit}, from the first step at which its feature varied to "
        "the last. The threshold is the smallest move that matters. A weight that left and came "
        "back shows in its figure, but not here."
    )
    is_sure = (drift["probability"] >= SURE) & (drift["lower"] * drift["upper"] > 0)
    return Section("Drift", [text, *Table(shown, n_text_columns, is_sure.tolist()).shortened()])


def _has_late_feature(design: Design) -> bool:
    # With one row a step, no feature can vary before the second.
    return bool((design.first_varied[design.drifts] > 1).any())


def _how_to_read(results: Review, weighted: Mapping[str, Any]) -> str:
    (name, first), *others = weighted.items()
    design, sentences = first.design_, []
    if design.drifts[0]:
        where = " with every feature at its mean" if len(design.features) > 1 else ""
        what = {"identity": "the expected", "log": "the expected", "logit": "the probability of"}
        subject = f"{what[link(first)]} {results.outcome}"
        if "class" in first.weights_.dims:
            subject = "the log odds of a class"
        elif design.roles.exposure is not None:
            subject += " for one unit of exposure"
        sentences.append(f"The level is {subject}{where}.")
    if design.sources or design.lags or design.terms.groups:
        unit = _UNITS[link(first)].format(results.outcome)
        sentences.append(
            f"A weight is the change in {unit} for one unit of its feature, the others held fixed."
        )
    if "class" in first.weights_.dims:
        sentences.append("Each class has its own, against the average class.")
        if others:
            sentences.append("Other methods are dashed, and a static one is dotted.")
    if hasattr(first, "idata_"):
        sentences.append(f"The bands are the 50% and 90% intervals of {name}.")
    if "class" not in first.weights_.dims and any(
        hasattr(fit, "change_points_") and fit.design_.drifts.any() for _, fit in others
    ):
        sentences.append(
            "Dots mark a penalized path's main change points, and a bar along the foot shows "
            "where that path is outside the 90% band."
        )
    if _has_late_feature(design):
        sentences.append("Grey marks the steps before a feature first varied.")
    return " ".join(sentences)


def _static_blocks(weighted: Mapping[str, Any], drawn: Sequence[str]) -> list[Block]:
    static = static_weights(weighted)
    static = static[~static.index.get_level_values("feature").isin(drawn)]
    if static.empty:
        return []
    if "lower" in static:
        bounds = static.pop("lower").combine(static.pop("upper"), write_range)
        static.insert(1, "90% interval", bounds)
    table = Table(static.reset_index(allow_duplicates=True), static.index.nlevels)
    return ["These weights were held constant.", *table.shortened()]


def _change_blocks(weighted: Mapping[str, Any]) -> list[Block]:
    for name, fit in weighted.items():
        if hasattr(fit, "change_points_") and fit.design_.drifts.any():
            changes = main_changes(fit).drop(columns=["change", "effect"])
            if changes.empty:
                return [f"{name} found no sudden change."]
            is_level = changes["feature"] == INTERCEPT
            if fit.design_.center.tolist()[1:] == fit.design_.mean.tolist()[1:]:
                values = changes.loc[is_level, ["before", "after"]]
                changes.loc[is_level, ["before", "after"]] = level_units(fit)(values)
            changes["time"] = changes["time"].map(write_time)
            changes["feature"] = changes["feature"].mask(is_level, "level")
            table = Table(changes.rename(columns={"time": "from"}), changes.shape[1] - 2)
            return [f"The main change points of {name}, the largest first.", *table.shortened(6)]
    return []


def _disagreement_blocks(weighted: Mapping[str, Any], features: Sequence[str]) -> list[Block]:
    name, first = next(iter(weighted.items()))
    if len(weighted) < 2 or not features or not hasattr(first, "idata_"):
        return []
    rows = []
    for feature in features:
        for method, outside in outside_band(weighted, feature).items():
            flags = pd.Series(np.atleast_2d(outside).any(axis=0), outside.indexes["time"])
            if flags.mean() >= _DISAGREEMENT:
                stretch = " to ".join(map(write_time, longest_run(flags)))
                label = "level" if feature == INTERCEPT else feature
                rows.append((label, method, stretch, flags.mean()))
    if not rows:
        return [f"The other estimates stay inside the 90% bands of {name} at most steps."]
    table = pd.DataFrame(rows, columns=["feature", "method", "longest stretch", "steps outside"])
    table = table.sort_values("steps outside", ascending=False, kind="stable")
    table["steps outside"] = table["steps outside"].map("{:.0%}".format)
    text = (
        f"Where the methods disagree: these estimates are outside the 90% band of {name} at a "
        "fifth of the steps or more. For a static estimate, that is what drift looks like. For a "
        "penalized one, the shape of the path depends on the method."
    )
    return [text, *Table(table, 3).shortened(6)]


def _with_bounds(estimates: pd.DataFrame) -> list[str]:
    return [f"{write(value)}\n({write_range(*bounds)})" for value, *bounds in estimates.to_numpy()]
