"""The statements and sections that the table page and the series page share."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import pandas as pd

from bayes_wtk.evaluate.comparison import Results
from bayes_wtk.evaluate.scoreboard import lead
from bayes_wtk.report.diagnostics import diagnostics_table, plot_trace
from bayes_wtk.report.page import Block, Finding, Image, Images, Section, Table
from bayes_wtk.report.prediction_figures import plot_calibration, plot_confusion
from bayes_wtk.report.style import write, write_percent, write_range

_PERCENT_SCORES = ("accuracy", "90% coverage")
_MAX_TRACES = 2


def written_scores(results: Results) -> pd.DataFrame:
    """Return the summary as text, with the method as its first column."""
    board = results.summary()
    text = board.map(write).rename(columns=str)
    for name in board.columns.intersection(_PERCENT_SCORES):
        text[name] = board[name].map(write_percent)
    if "accuracy lower" in board:
        bounds = board[["accuracy lower", "accuracy upper"]].map(write_percent)
        text = text.drop(columns=bounds.columns)
        text.insert(1, "90% interval", bounds.agg(" to ".join, axis="columns"))
    return text.reset_index(allow_duplicates=True)


def score_table(results: Results) -> Table:
    board, best = written_scores(results), lead(results.scored)
    return Table(board, marked=[best is not None and name == best.best for name in board["method"]])


def lead_finding(results: Results, topic: str, where: str) -> Finding:
    """Say which method scored best `where`, and whether its lead is more than chance."""
    board, best = written_scores(results).set_index("method"), lead(results.scored)
    if best is None:
        name, scores = board.index[0], board.iloc[0]
        return Finding(topic, f"{where}, {name} had {scores.index[0]} {scores.iloc[0]}.")
    first, second = board.loc[[best.best, best.runner_up], best.score]
    if first == second:
        return Finding(
            topic, f"{where}, {best.best} and {best.runner_up} tied, with {best.score} {first}."
        )
    verdict = {
        True: "The lead is larger than chance would explain.",
        False: "A lead of that size could be chance.",
        None: "There is too little to tell whether the lead is real.",
    }[best.is_clear]
    return Finding(
        topic,
        f"{where}, {best.best} did best, with {best.score} {first} against {second} for "
        f"{best.runner_up}. {verdict}",
    )


def trust_findings(results: Results) -> list[Finding]:
    """Say whether the samplers converged, and which methods were left out."""
    checks = results.convergence
    findings = [
        Finding("Not converged", f"{name}. {check.message}", is_warning=True)
        for name, check in checks.items()
        if not check.ok
    ]
    if checks and results.converged:
        findings.append(
            Finding(
                "Sampler",
                "It converged: no divergences, R-hat at most "
                f"{max(check.max_rhat for check in checks.values()):.3f}, and at least "
                f"{min(check.min_ess for check in checks.values()):,.0f} effective draws.",
            )
        )
    return findings + [
        Finding("Left out", f"{name}. {why}") for name, why in results.skipped.items()
    ]


def class_images(results: Results) -> Images:
    """Return the calibration of all methods, and the confusion of the best."""
    held_out, best = results.scored, lead(results.scored)
    method = next(iter(results.estimators)) if best is None else best.best
    images = [Image.of(plot_confusion(held_out, method), f"Confusion matrix of {method}")]
    if held_out["probability"].notnull().any():
        images.insert(0, Image.of(plot_calibration(held_out), "Calibration of each method"))
    return Images(images)


def sampler_section(results: Results) -> Section:
    blocks: list[Block] = []
    for name, fit in results.posteriors.items():
        blocks.append(f"{name}. {fit.convergence_.message}")
        checks = diagnostics_table(fit.idata_)
        if checks.empty:
            continue
        checks = checks.sort_values("ess_bulk")
        shown = {
            "parameter": checks.index,
            "median": checks["median"],
            "90% interval": checks["lower"].combine(checks["upper"], write_range),
            "R-hat": checks["r_hat"].map("{:.3f}".format),
            "bulk ESS": checks["ess_bulk"].map("{:,.0f}".format),
            "tail ESS": checks["ess_tail"].map("{:,.0f}".format),
        }
        slowest = checks.index[:_MAX_TRACES]
        traces = [Image.of(plot_trace(fit.idata_, p), f"The chains of {p}") for p in slowest]
        blocks += [*Table(pd.DataFrame(shown)).shortened(8), Images(traces)]
    if blocks:
        blocks.append(
            "R-hat and the effective sample sizes (ESS) are ArviZ's; the verdict also covers "
            "weights, which are not listed. The parameters that mixed most slowly come first, and "
            "their chains are drawn: these should overlap and look flat."
        )
    return Section("Sampler", blocks)


def settings_section(results: Results, data: Table) -> Section:
    """Describe the `data`, each method's settings and the priors."""
    settings = [
        (name, " ".join(repr(fit).split()), _seed(fit)) for name, fit in results.estimators.items()
    ]
    priors = [
        Table(fit.prior_.to_frame(), 3, folded_under=f"Priors of {name}")
        for name, fit in results.posteriors.items()
        if hasattr(fit, "prior_")
    ]
    methods = Table(pd.DataFrame(settings, columns=["method", "settings", "seed"]), 2)
    return Section("Data and settings", [*data.shortened(), methods, *priors])


def _seed(fit: Any) -> str:
    seed = getattr(fit, "random_state", "")
    return str(seed) if isinstance(seed, Integral | str) else "not fixed"
