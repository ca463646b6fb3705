"""The sections of a table's report on what comes next, and on how past forecasts fared."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate.baselines import NAIVE
from bayes_wtk.evaluate.predictions import has_draws
from bayes_wtk.evaluate.review import Review
from bayes_wtk.report.page import Block, Image, Images, Section, Table
from bayes_wtk.report.prediction_figures import plot_calibration, plot_forecast
from bayes_wtk.report.score_figures import plot_scores
from bayes_wtk.report.sections import class_images, score_table
from bayes_wtk.report.style import count, write_percent, write_range, write_time

_FEW_ORIGINS = 5


def forecast_section(results: Review) -> Section:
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
        if "bounds" in own and has_draws(fit):
            bounds = own["bounds"].values[:, [0, -1]]
            shown[f"{name}: 90% interval"] = [write_range(*pair) for pair in bounds]
    table = Table(shown, n_text_columns).shortened()
    return Section("Forecast", [text, *_fan(results, forecast), *table])


def backtest_section(results: Review) -> Section:
    scored, fits = results.scored, results.estimators
    images = []
    if len(np.unique(scored["time"])) > 1:
        images.append(Image.of(plot_scores(scored), "Each method's score over time"))
    if "class" in scored.coords:
        images += class_images(results).images
    elif "pit" in scored and scored["pit"].notnull().any():
        images.append(Image.of(plot_calibration(scored), "Calibration of each method"))
    if scored["horizon"].max() > 1 and len(np.unique(scored["origin"])) >= _FEW_ORIGINS:
        figure = plot_scores(scored, by="horizon")
        images.append(Image.of(figure, "Each method's score by steps ahead"))
    seen = {name: _what_it_had(fits.get(name), name) for name in scored["model"].values}
    inputs = pd.DataFrame(seen.items(), columns=["method", "what it had for a held-out row"])
    fan = _fan(results, results.held_out)
    blocks = [_rules(results), score_table(results), *fan, Images(images)]
    return Section("Backtest", [*blocks, Table(inputs, 2, folded_under="What each method had")])


def _rules(results: Review) -> str:
    held_out, labels = results.held_out, results.table.design.grid.labels
    n_origins, furthest = len(np.unique(held_out["origin"])), int(held_out["horizon"].max())
    ahead = "one step" if furthest == 1 else f"up to {furthest:,} steps"
    sentences = [
        f"The {count(held_out.sizes['row'], 'row')} from {write_time(labels[results.origin])} on "
        f"were forecast {ahead} ahead, from {count(n_origins, 'origin')}. At each, a method's "
        "scaling, priors, tuning and fit saw only the past.",
        "Lower scores are better, except coverage."
        if "class" not in held_out.coords
        else "Lower log loss and Brier scores are better.",
    ]
    if results.table.design.sources:
        sentences.insert(1, "All had those rows' actual features, which a real forecast may lack.")
    if (held_out["intervals"] == "conformal").any():
        sentences.append("Methods without a posterior get intervals from their earlier errors.")
    return " ".join(sentences)


def _what_it_had(fit: Any, name: str) -> str:
    recursion = " Its own predictions stood in for targets after the origin."
    if fit is None:
        if name == NAIVE:
            return "The last known outcome, or the last shares of the classes."
        return "The row's features, and weights that never drift."
    if not hasattr(fit, "weights_"):
        return f"The row's features, and the features and targets just before it.{recursion}"
    weights = "walking on at random" if hasattr(fit, "idata_") else "held still"
    text = f"The row's features, and the last fitted weights, {weights}."
    return text if fit.lags is None else f"{text} The target's lags too.{recursion}"


def _fan(results: Review, predictions: xr.Dataset) -> list[Block]:
    if "prediction" not in predictions:
        return []
    label = results.outcome
    if results.observed["trials"].sum() > len(results.table.design.grid):
        label += ", mean of each step" if "class" not in predictions.coords else ", share"
    own = predictions.sel(model=list(results.estimators))
    figure = plot_forecast(own, results.observed, label)
    return [Images([Image.of(figure, f"Predicted and observed {label}")])]
