"""Why a series got its class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from bayes_wtk.transport.distances import TransportPlan


class Influence(NamedTuple):
    position: int  # in the training collection
    label: Any
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """The duel between the predicted class and the runner-up, split into its terms.

        margin = baseline + Σ views = baseline + Σ series

    Attributes
    ----------
    margin : the machine's output in that duel; positive terms favour `label`.
    baseline : its output for the average training series.
    views : each view's contribution, largest first.
    series : each training series' contribution, largest first.
    aligned, alignment : the series of class `label` that contributes most, and the transport plan
        from the explained series to it in the first of `views`.
    """

    label: Any
    probability: float
    runner_up: Any
    margin: float
    baseline: float
    views: dict[str, float]
    series: list[Influence]
    aligned: Influence
    alignment: TransportPlan
