"""The figure of a transport plan."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bayes_wtk.transport import TransportPlan

_HIGHLIGHTS = ("#0072b2", "#d55e00", "#009e73")
_MAX_LINKS = 120


def plot_alignment(
    plan: TransportPlan,
    names: tuple[str, str] = ("a", "b"),
    *,
    channel: int = 0,
    figure: Figure | None = None,
) -> Figure:
    """Draw the ground distances, the plan, and the matched subsequences on both series.

    In the third panel, lines join the middles of matched subsequences, and three matches are
    drawn in colour. `names` label the two series, and `channel` is the one drawn.
    """
    figure = Figure(figsize=(11, 3.4), layout="constrained") if figure is None else figure
    costs, masses, series = figure.subplots(1, 3, width_ratios=(1, 1, 1.8))
    image = costs.pcolormesh(
        _edges(plan.starts_b), _edges(plan.starts_a), plan.cost, rasterized=True
    )
    figure.colorbar(image, ax=costs)
    rows, columns = np.nonzero(plan.plan)
    mass = plan.plan[rows, columns]
    masses.scatter(
        plan.starts_b[columns], plan.starts_a[rows], 12 * mass / mass.max(), "#222222", linewidths=0
    )
    masses.set(xlim=costs.get_xlim(), ylim=costs.get_ylim())
    for axes, title in ((costs, "Distances between subsequences"), (masses, "Transport plan")):
        axes.set_title(title)
        axes.set_xlabel(f"start in {names[1]}", parse_math=False)
        axes.set_ylabel(f"start in {names[0]}", parse_math=False)
    _draw_matches(series, plan, channel, names)
    return figure


def _edges(starts: np.ndarray) -> np.ndarray:
    return np.concatenate([[starts[0] - 0.5], (starts[1:] + starts[:-1]) / 2, [starts[-1] + 0.5]])


def _draw_matches(axes: Axes, plan: TransportPlan, channel: int, names: tuple[str, str]) -> None:
    upper, lower = plan.a[channel], plan.b[channel]
    height = max(np.nanmax(upper) - np.nanmin(upper), np.nanmax(lower) - np.nanmin(lower)) or 1.0
    upper = upper - np.nanmin(upper) + np.nanmax(lower) + 0.3 * height
    starts = np.column_stack([plan.starts_a, plan.starts_b[plan.plan.argmax(axis=1)]])
    middles = starts[:: -(-len(starts) // _MAX_LINKS)] + plan.span // 2
    i, j = np.minimum(middles, [len(upper) - 1, len(lower) - 1]).T
    links = np.stack([np.column_stack([i, upper[i]]), np.column_stack([j, lower[j]])], axis=1)
    axes.add_collection(LineCollection(list(links), colors="#bbbbbb", linewidths=0.5))
    for side, values in enumerate((upper, lower)):
        axes.plot(values, color="#222222", linewidth=1)
        for colour, part in zip(_HIGHLIGHTS, (1 / 6, 1 / 2, 5 / 6), strict=True):
            start = starts[int(part * len(starts)), side]
            steps = np.arange(start, min(start + plan.span, len(values)))
            axes.plot(steps, values[steps], color=colour, linewidth=3, alpha=0.7)
    axes.set_yticks([])
    axes.margins(y=0.12)
    for name, y, anchor in zip(names, (0.98, 0.02), ("top", "bottom"), strict=True):
        axes.text(0.01, y, name, va=anchor, transform=axes.transAxes, parse_math=False)
    axes.set(title=f"Matched subsequences (distance {plan.distance:.3g})", xlabel="step")
