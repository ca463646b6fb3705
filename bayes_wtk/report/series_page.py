"""The report on labelled series."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.data.series import series_lengths
from bayes_wtk.evaluate.comparison import SeriesResults
from bayes_wtk.evaluate.weights import comparable_weights
from bayes_wtk.report.alignment import plot_alignment
from bayes_wtk.report.page import Block, Finding, Image, Images, Section, Table, render
from bayes_wtk.report.sections import (
    class_images,
    lead_finding,
    sampler_section,
    score_table,
    settings_section,
    trust_findings,
)
from bayes_wtk.report.series_figures import plot_classes, plot_spectrum
from bayes_wtk.report.style import styled, write, write_percent
from bayes_wtk.report.weight_figures import plot_series_weights

_N_EXPLAINED = 3
_N_REASONS = 3
_MAX_PANELS = 12
_UNSURE = 0.8


def series_page(results: SeriesResults, title: str | None, notes: Sequence[str]) -> str:
    shortest, longest = np.quantile(series_lengths(results.train), [0, 1]).astype(int)
    length = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    channels = f" and {results.train.shape[1]} channels" * (results.train.shape[1] > 1)
    sizes = results.labels.value_counts().sort_index()
    classes = Table(pd.DataFrame({"class": sizes.index, "training series": sizes.to_numpy()}))
    sections = [
        _scores_section(results),
        _weights_section(results),
        _explanations_section(results),
        _kernel_section(results),
        sampler_section(results),
        settings_section(results, classes),
    ]
    return render(
        title or "Classifying series",
        f"{len(results.train):,} training series of {length} steps{channels}, in {len(sizes)} "
        f"classes, and {len(results.test):,} test series. Ranges are 90% intervals.",
        series_findings(results),
        notes,
        sections,
    )


def series_findings(results: SeriesResults) -> list[Finding]:
    held_out, n_test = results.held_out, len(results.test)
    if results.is_labelled:
        commonest = results.labels.mode()[0]
        share = float(held_out["counts"].sel({"class": commonest}).mean())
        findings = [
            lead_finding(results, "Best method", f"On the {n_test:,} test series"),
            Finding(
                "Baseline",
                f"Always answering {commonest}, the commonest training class, has accuracy "
                f"{write_percent(share)}.",
            ),
        ]
    else:
        findings = [Finding("No labels", "The test series have no labels, so nothing is scored.")]
    name, predicted = next(iter(results.estimators)), held_out["predicted"].values
    confidence = held_out["probability"].values[0].max(axis=1)
    doubts = []
    if not np.isnan(confidence).any():
        n_unsure = np.sum(confidence < _UNSURE)
        doubts.append(f"{name} is less than {_UNSURE:.0%} sure of {n_unsure:,} of the series.")
    if len(predicted) > 1:
        n_agreed = np.sum(np.ptp(predicted, axis=0) == 0)
        doubts.append(f"All methods agree on {n_agreed:,} of the {n_test:,}.")
    if doubts:
        findings.append(Finding("Hard cases", " ".join(doubts)))
    return sorted(findings + trust_findings(results), key=lambda finding: not finding.is_warning)


def _scores_section(results: SeriesResults) -> Section:
    if not results.is_labelled:
        counts = results.summary().rename(columns=str).reset_index(allow_duplicates=True)
        return Section(
            "Predictions", ["How many series each method put in each class.", Table(counts)]
        )
    text = (
        "Each method was tuned, calibrated and fitted on the training series alone, and then given "
        "the test series without their labels. Lower log loss and Brier scores are better."
    )
    return Section("Scores", [text, score_table(results), class_images(results)])


def _weights_section(results: SeriesResults) -> Section:
    channels = range(results.train.shape[1])
    images = [
        Image.of(plot_classes(results.train, results.labels, channel), "Series of each class")
        for channel in channels[:2]
    ]
    weighted = comparable_weights(results.estimators)
    if not weighted:
        return Section("The series", [Images(images)])
    name, first = next(iter(weighted.items()))
    cases = list(product(first.classes_ if len(first.classes_) > 2 else [None], channels))
    images += [
        Image.of(plot_series_weights(results.estimators, channel, label), "Weight of each position")
        for label, channel in cases[:_MAX_PANELS]
    ]
    text = "A weight is the change in log odds when the series is one unit higher at that position."
    if hasattr(first, "idata_"):
        text += f" The bands are the 50% and 90% intervals of {name}."
    if len(cases) > _MAX_PANELS:
        text += f" Of {len(cases)} pairs of class and channel, {_MAX_PANELS} are drawn."
    return Section("Weights along the series", [text, Images(images)])


def _explanations_section(results: SeriesResults) -> Section:
    name = next((name for name, fit in results.estimators.items() if hasattr(fit, "explain")), None)
    if name is None:
        return Section("Least certain", [])
    own = results.held_out.sel(model=name)
    blocks: list[Block] = [
        f"The series of which {name} is least sure. Each figure aligns one with the training "
        "series that spoke most for the predicted class. Series are numbered from 0."
    ]
    for row in np.argsort(own["probability"].values.max(axis=1), kind="stable")[:_N_EXPLAINED]:
        why = results.estimators[name].explain(results.test[row])
        truth = ""
        if results.is_labelled:
            truth = f"; its label is {own['class'].values[own['counts'].values[row].argmax()]}"
        number, partner = own["row"].values[row], results.labels.index[why.aligned.position]
        heading = (
            f"Test series {number} is put in class {why.label} ({why.probability:.0%}), ahead of "
            f"{why.runner_up}{truth}."
        )
        names = f"test {number}", f"training {partner}"
        figure = Image.of(
            styled(plot_alignment)(why.alignment, names), f"Alignment of {' and '.join(names)}"
        )
        blocks += [heading, Table(_reasons(why, results.labels.index), 2), Images([figure])]
    return Section("Least certain", blocks)


def _reasons(why: Any, numbers: pd.Index) -> pd.DataFrame:
    def series(influences: Sequence[Any], sign: int) -> str:
        return "; ".join(
            f"{numbers[position]} (class {label}): {write(size)}"
            for position, label, size in influences[:_N_REASONS]
            if sign * size > 0
        )

    views = islice(why.views.items(), _N_REASONS)
    reasons = {
        "views": "; ".join(f"{view}: {write(size)}" for view, size in views if size > 0),
        "training series for": series(why.series, 1),
        "training series against": series(why.series[::-1], -1),
    }
    return pd.DataFrame(reasons.items(), columns=["evidence", f"pull toward class {why.label}"])


def _kernel_section(results: SeriesResults) -> Section:
    kernels = {n: fit for n, fit in results.estimators.items() if hasattr(fit, "eigenvalues_")}
    if not kernels:
        return Section("Kernel", [])
    text = (
        "A Wasserstein kernel can have negative eigenvalues. The Kreĭn SVM uses them; the paper's "
        "protocol sets them to zero. A view is one way of cutting a series into subsequences."
    )
    spectra = [
        Image.of(plot_spectrum(fit.eigenvalues_, f"Spectrum: {name}"), f"Eigenvalues of {name}")
        for name, fit in islice(kernels.items(), 2)
    ]
    views = [
        Table(
            pd.DataFrame(fit.views_.items(), columns=["view", "weight"]),
            folded_under=f"Views of {name}",
        )
        for name, fit in kernels.items()
        if hasattr(fit, "views_")
    ]
    return Section("Kernel", [text, Images(spectra), *views])
