"""The statements that open a table's report, computed from its results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.evaluate.agreement import main_changes
from bayes_wtk.evaluate.baselines import STATIC
from bayes_wtk.evaluate.checks import Doubt, leaking_features
from bayes_wtk.evaluate.review import SURE, Review
from bayes_wtk.evaluate.scoreboard import differences
from bayes_wtk.evaluate.weights import link, weight_path
from bayes_wtk.report.page import Finding
from bayes_wtk.report.sections import lead_finding, trust_findings
from bayes_wtk.report.style import count, listed, write, write_range, write_time
from bayes_wtk.report.weight_figures import level_units

_MAX_NAMED_MOVES = 3
_FEW_ROWS = 20
_DIVIDED_SHARE = 0.9
_SCALES = {"identity": "", "log": " on the log scale", "logit": " in log odds"}
_DOUBTS = {
    "autocorrelated": "Each error is correlated with the one before ({written}), so a run of "
    "errors can pass for a move, and the bands are too sure. Try lags or a season.",
    "returning": "The level keeps coming back, as a random walk does not: it is soaking up {noise} "
    "or a cycle. Try lags, a season or a missing feature.",
    "variance": "Errors from {span} are {size:.1f} times as large as in the calmest stretch, so "
    "weights may chase noise there.",
    "overdispersed": "The outcomes vary {size:.1f} times as much as the family allows, and the "
    "weights take up the excess.{remedy}",
    "tracks": "The weight of {features} follows the feature's own level (correlation {written}), "
    "as a curved but steady effect would. Try adding a power or a logarithm.",
    "time": "Time alone explains most of {features} ({size:.0%}), so its effect is hard to tell "
    "from a drift of the level.",
}


def table_findings(results: Review) -> list[Finding]:
    table = results.table
    findings = [
        *leak_findings(leaking_features(table.design, table.X, table.rows)),
        *_movement(results),
        *_doubts(results),
        _best_forecast(results),
        *_coverage(results),
        *trust_findings(results),
    ]
    return sorted(findings, key=lambda finding: not finding.is_warning)


def leak_findings(columns: Sequence[str]) -> list[Finding]:
    text = (
        f"The target can be computed almost exactly from {listed(columns)}. Leave out what is a "
        "part of the target, or is known only afterwards: otherwise the scores mean nothing."
    )
    return [Finding("Likely leak", text, is_warning=True)] if columns else []


def _movement(results: Review) -> list[Finding]:
    if results.moves is None or results.moves.empty:
        return []
    clear, likeliest = results.clear_moves, results.moves.drop_duplicates("feature")
    sentences = [_describe(move, results) for _, move in clear.head(_MAX_NAMED_MOVES).iterrows()]
    if len(clear) > _MAX_NAMED_MOVES:
        sentences.append(f"Also: {listed(_names(clear).iloc[_MAX_NAMED_MOVES:])}.")
    findings = [Finding("What moved", "\n".join(sentences) or "No weight clearly moved.")]
    is_steady = likeliest["probability"] <= 1 - SURE
    if len(others := likeliest[~is_steady & (likeliest["probability"] < SURE)]):
        chances = _names(others) + others["probability"].map(" ({:.0%})".format)
        text = f"The chance of a move that matters: {listed(chances)}."
        findings.append(Finding("Not clear", text))
    if is_steady.any():
        text = f"No move that matters: {listed(_names(likeliest[is_steady]))}."
        findings.append(Finding("Steady", text))
    return findings


def _names(moves: pd.DataFrame) -> pd.Series:
    return moves["feature"].replace(INTERCEPT, "the level")


def _describe(move: pd.Series, results: Review) -> str:
    fit = next(iter(results.posteriors.values()))
    ends, scale = move[["weight_start", "weight_end"]].to_numpy(float), link(fit)
    change = f"a change of {write_range(move['lower'], move['upper'])}{_SCALES[scale]}"
    subject, written = f"The weight of {move['feature']}", list(map(write, ends))
    if move["feature"] == INTERCEPT:
        subject = "Apart from the trend, the level" if fit.design_.terms.trend else "The level"
        levels = level_units(fit)(ends)
        is_share = scale == "logit" and pd.isna(move["class"])
        written = [f"{write(100 * level)}%" if is_share else write(level) for level in levels]
        if scale == "log":
            change = f"a factor of {write_range(np.exp(move['lower']), np.exp(move['upper']))}"
    if pd.notna(move["class"]):
        subject += f" for {move['class']}"
    return (
        f"{subject} {'rose' if ends[1] > ends[0] else 'fell'} from {written[0]} at "
        f"{write_time(move['start'])} to {written[1]} at {write_time(move['end'])} ({change})."
        f"{_sudden_part(move, results.weighted)}"
    )


def _sudden_part(move: pd.Series, fits: dict[str, Any]) -> str:
    """Name a change point that makes half of the move or more, and is no end of a brief dip."""
    for name, fit in fits.items():
        if not hasattr(fit, "change_points_"):
            continue
        changes = main_changes(fit)
        is_own = (changes["feature"] == move["feature"]) & (
            changes["class"] == move["class"] if "class" in changes else True
        )
        is_large = changes["change"] / (move["weight_end"] - move["weight_start"]) >= 0.5
        is_within = changes["time"].between(move["start"], move["end"], inclusive="right")
        for _, change in changes[is_own & is_large & is_within].iterrows():
            if _divides(change, fit, move["start"], move["end"]):
                return f" {name} puts most of that at {write_time(change['time'])}."
    return ""


def _divides(change: pd.Series, fit: Any, start: Any, end: Any) -> bool:
    """Return whether the path stays on one side of the change before it, and on the other after."""
    weights = fit.weights_.sel({"class": change["class"]}) if "class" in change else fit.weights_
    path = weight_path(weights, fit.design_, change["feature"]).to_series().loc[start:end]
    is_beyond = (path - (change["before"] + change["after"]) / 2) * change["change"] > 0
    return bool(np.mean(is_beyond == (path.index >= change["time"])) >= _DIVIDED_SHARE)


def _doubts(results: Review) -> list[Finding]:
    fit = next(iter(results.posteriors.values()), None)
    if fit is None or not fit.design_.drifts.any():
        return []
    by_kind: dict[str, list[Doubt]] = {}
    for doubt in sorted(results.doubts, key=lambda doubt: -abs(doubt.size)):
        by_kind.setdefault(doubt.kind, []).append(doubt)
    family = getattr(fit, "family", "binomial")
    has_no_scale = family in ("poisson", "binomial")
    sentences = []
    for kind in filter(by_kind.__contains__, _DOUBTS):
        worst, *others = by_kind[kind]
        sentence = _DOUBTS[kind].format(
            size=worst.size,
            written=f"{worst.size:.2f}".replace("-", "−"),
            span=" to ".join(map(write_time, worst.span or ())),
            features=worst.feature,
            noise="autocorrelated errors" + ", overdispersion" * has_no_scale,
            remedy=" Use the negative binomial." * (family == "poisson"),
        )
        likewise = f" Likewise {listed([doubt.feature for doubt in others])}." if others else ""
        sentences.append(sentence + likewise)
    if sentences:
        return [Finding("Could pose as drift", "\n".join(sentences))]
    text = "The checks of the errors and of the features against time found nothing."
    return [Finding("Could pose as drift", text)]


def _best_forecast(results: Review) -> Finding:
    held_out = results.scored
    n_steps = len(results.table.design.grid) - results.origin
    steps = "step" if n_steps == 1 else count(n_steps, "step")
    lead = lead_finding(results, "Best forecast", f"In a backtest on the last {steps}")
    name, fit = next(iter(results.weighted.items()), (None, None))
    if fit is None or not fit.design_.drifts.any() or STATIC not in held_out["model"]:
        return lead
    gap = differences(held_out, reference=STATIC).loc[name]
    outcome = "better" if gap["difference"] < 0 else "worse"
    verdict = ", beyond chance" if gap["lower"] * gap["upper"] > 0 else ", but that could be chance"
    verdict = verdict if np.isfinite(gap["lower"]) else ""
    return Finding(
        lead.topic, f"{lead.text}\n{name} did {outcome} than a model without drift{verdict}."
    )


def _coverage(results: Review) -> list[Finding]:
    shares = results.summary().get("90% coverage", pd.Series()).dropna()
    names = [name for name in results.posteriors | results.estimators if name in shares]
    if not names:
        return []
    name, share = names[0], shares[names[0]]
    bounded = results.scored["bounds"].sel(model=name).notnull().all("quantile")
    n_made, n_rows = int(bounded.sum()), len(np.unique(bounded["row"][bounded.values]))
    made = count(n_made, "row" if n_made == n_rows else "forecast")
    text = f"The 90% intervals of {name} held {round(share * n_made):,} of {made}"
    if n_rows < _FEW_ROWS:
        return [Finding("Intervals", f"{text} in the backtest: too few to judge them by.")]
    verdict = "about as they should"
    if share < 0.8:
        verdict = "so they were too narrow"
    elif share < 0.85:
        verdict = "a little less than they should"
    elif share > 0.97 and n_rows >= 2 * _FEW_ROWS:
        verdict = "so they were wider than they needed to be"
    return [Finding("Intervals", f"{text} in the backtest ({share:.0%}), {verdict}.", share < 0.75)]
