"""How each method's held-out score changed over time, and with the distance from the origin."""

from __future__ import annotations

import xarray as xr
from matplotlib.figure import Figure

from bayes_wtk.evaluate.scoreboard import scoreboard
from bayes_wtk.report.style import SQUARE_SIZE, line_styles, panels, plain, styled, time_axis

_N_STRETCHES = 8


@styled
def plot_scores(backtest: xr.Dataset, by: str = "time", score: str | None = None) -> Figure:
    """Draw a score by "time" or "horizon": by default the MAE, or for classes the log loss.

    `backtest` is what `backtest` returns, or a comparison's `backtest`. Over many steps, a point
    is the mean of its neighbours.
    """
    board = scoreboard(backtest, by=by)
    score = score or ("MAE" if "MAE" in board else "log loss")
    values = board[score].unstack("method")
    window = max(1, len(values) // _N_STRETCHES)
    values = values.rolling(window, center=True, min_periods=1).mean()
    figure, (axes,) = panels(size=SQUARE_SIZE)
    x, key = time_axis(axes, values.index), {}
    for name, style in line_styles(backtest).items():
        marker = "o" if len(x) < 2 * _N_STRETCHES else ""
        (key[plain(name)],) = axes.plot(x, values[name], marker=marker, ms=3, **style)
    axes.set_ylim(bottom=min(0, values.min(axis=None)))
    axes.margins(x=0.03)
    axes.set(
        title="Score over time" if by == "time" else "Score by steps ahead",
        ylabel=score if window == 1 else f"{score}, mean of {window} steps",
    )
    figure.legend(key.values(), key, loc="outside lower center", ncols=3)
    return figure
