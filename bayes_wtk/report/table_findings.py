"""The statements that open a table's report, computed from its results."""

from __future__ import annotations

import pandas as pd

from bayes_wtk.data.design import INTERCEPT
from bayes_wtk.evaluate.comparison import TableResults
from bayes_wtk.evaluate.weights import link
from bayes_wtk.report.page import Finding
from bayes_wtk.report.sections import lead_finding, trust_findings
from bayes_wtk.report.style import count, write, write_time

SURE = 0.95
_MAX_NAMED_MOVES = 3
_MAX_NAMED_FEATURES = 6
_FEW_ROWS = 20
_LEAK = 1e-4
_SCALES = {"identity": "", "log": " (log scale)", "logit": " (log odds)"}


def table_findings(results: TableResults) -> list[Finding]:
    n_steps = len(results.table.design.grid) - results.origin
    steps = "step" if n_steps == 1 else count(n_steps, "step")
    findings = [
        *_leak(results),
        *_movement(results),
        lead_finding(results, "Best forecast", f"On the last {steps}, held out"),
        *_coverage(results),
        *trust_findings(results),
    ]
    return sorted(findings, key=lambda finding: not finding.is_warning)


def _leak(results: TableResults) -> list[Finding]:
    if "observed" not in results.observed or not results.table.unexplained_share() < _LEAK:
        return []
    text = (
        "The features add up to the target almost exactly. If one of them is a part of the "
        "target, or is known only afterwards, leave it out: the scores below then mean nothing."
    )
    return [Finding("Likely leak", text, is_warning=True)]


def _movement(results: TableResults) -> list[Finding]:
    moves = results.moves
    if moves is None or moves.empty:
        return []
    likeliest = moves.drop_duplicates("feature")
    is_clear = likeliest["probability"] >= SURE
    clear, others = likeliest[is_clear].sort_values("size", ascending=False), likeliest[~is_clear]
    scale = _SCALES[link(next(iter(results.posteriors.values())))]
    sentences = [_describe(move, scale) for _, move in clear.head(_MAX_NAMED_MOVES).iterrows()]
    if len(clear) > _MAX_NAMED_MOVES:
        sentences.append(f"Also: {_names(clear['feature'].iloc[_MAX_NAMED_MOVES:])}.")
    findings = [Finding("What moved", " ".join(sentences) or "No weight clearly moved.")]
    if len(others):
        chances = others["probability"].map(" ({:.0%})".format)
        text = f"The chance of a move that matters: {_names(others['feature'], chances)}."
        findings.append(Finding("Not clear", text))
    return findings


def _describe(move: pd.Series, scale: str) -> str:
    subject = "The level" if move["feature"] == INTERCEPT else f"The weight of {move['feature']}"
    if pd.notna(move["class"]):
        subject += f" for {move['class']}"
    return (
        f"{subject} {'rose' if move['weight_end'] > move['weight_start'] else 'fell'} from "
        f"{write(move['weight_start'])} at {write_time(move['start'])} to "
        f"{write(move['weight_end'])} at {write_time(move['end'])}{scale}; the change lies between "
        f"{write(move['lower'])} and {write(move['upper'])}."
    )


def _names(features: pd.Series, remarks: pd.Series | str = "") -> str:
    names = (features.replace(INTERCEPT, "the level") + remarks).tolist()
    rest = len(names) - _MAX_NAMED_FEATURES
    return ", ".join(names[:_MAX_NAMED_FEATURES]) + (f" and {rest} more" if rest > 0 else "")


def _coverage(results: TableResults) -> list[Finding]:
    board, n_rows = results.summary(), results.held_out.sizes["row"]
    if "90% coverage" not in board:
        return []
    name, share = next(iter(board["90% coverage"].dropna().items()))
    text = f"The 90% intervals of {name} held {round(share * n_rows):,} of {n_rows:,} held-out rows"
    if n_rows < _FEW_ROWS:
        return [Finding("Intervals", f"{text}, which are too few to judge them by.")]
    too_narrow = share < 0.75
    verdict = " They were too narrow for this stretch of time." if too_narrow else ""
    return [Finding("Intervals", f"{text} ({share:.0%}).{verdict}", is_warning=too_narrow)]
