"""Where a backtest cuts its table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayes_wtk.data.parameters import check_counts
from bayes_wtk.data.splits import RollingOrigin

MAX_DEFAULT_ORIGINS = 50
_WARM_UP_ORIGINS = 20


def default_span(n_steps: int) -> int:
    """Return how many steps are held out by default."""
    return min(max(n_steps // 4, 1), MAX_DEFAULT_ORIGINS)


@dataclass(frozen=True)
class Folds:
    """A fold knows the steps before its cut, or the last `window` of them, and predicts `horizon`.

    Attributes
    ----------
    cuts : each fold's first unknown step, in increasing order.
    """

    cuts: np.ndarray
    horizon: int
    window: int | None = None

    @classmethod
    def spread(
        cls, n_steps: int, first: int | None, origins: int, horizon: int, window: int | None = None
    ) -> Folds:
        """Spread up to `origins` cuts evenly, from `first` to the last with a full horizon."""
        check_counts(horizon=horizon, origins=origins, window=1 if window is None else window)
        if first is None:
            first = n_steps - horizon + 1 - max(origins, default_span(n_steps))
        if not 1 <= first <= n_steps - horizon:
            raise ValueError(
                f"{n_steps} time steps leave no room for these origins and a horizon of {horizon}."
                " Ask for fewer origins, a shorter horizon or an earlier test_from."
            )
        splitter = RollingOrigin(n_splits=origins, horizon=horizon, min_train_steps=first)
        return cls(splitter.origins(n_steps), horizon, window)

    def start(self, cut: int) -> int:
        """Return the first step that the fold at `cut` knows."""
        return 0 if self.window is None else max(cut - self.window, 0)

    def warm_up(self) -> np.ndarray:
        """Return earlier cuts, whose errors at every horizon are known by the first fold."""
        last = self.cuts[0] - self.horizon
        first = max(last - (_WARM_UP_ORIGINS - 1) * self.horizon, self.cuts[0] // 3, 1)
        if last < first:
            return self.cuts[:0]
        return np.unique(np.linspace(first, last, _WARM_UP_ORIGINS).round().astype(int))

    def runs(self, cuts: np.ndarray, growth: float) -> list[list[int]]:
        """Split `cuts` into runs, within which the known steps grow by under the share `growth`."""
        runs: list[list[int]] = []
        limit = 0.0
        for cut in cuts.tolist():
            if cut >= limit:
                runs.append([])
                limit = cut + growth * (cut - self.start(cut))
            runs[-1].append(cut)
        return runs
