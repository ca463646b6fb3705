"""Validation folds: by time for tables, and by class for series."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from bayes_wtk.data.columns import Column
from bayes_wtk.data.design import time_values
from bayes_wtk.data.parameters import check_parameters
from bayes_wtk.data.timegrid import TimeGrid


class RollingOrigin(BaseCrossValidator):
    """Folds that train on all steps before an origin and test on the `horizon` steps from it.

    A step is never split. The origins are spread evenly from `min_train_steps` (by default, half
    of the steps) to the end, so a short table can give fewer than `n_splits` folds.

    Parameters
    ----------
    time : the time column of X; None takes its date or period index.
    """

    def __init__(
        self,
        time: Column | None = None,
        *,
        n_splits: int = 5,
        horizon: int = 1,
        min_train_steps: int | None = None,
    ) -> None:
        self.time = time
        self.n_splits = n_splits
        self.horizon = horizon
        self.min_train_steps = min_train_steps

    def origins(self, n_steps: int) -> np.ndarray:
        """Return each fold's first test step, in increasing order."""
        check_parameters(n_splits=self.n_splits, horizon=self.horizon)
        if self.min_train_steps is not None:
            check_parameters(min_train_steps=self.min_train_steps)
        last = n_steps - self.horizon
        first = min(n_steps // 2, last) if self.min_train_steps is None else self.min_train_steps
        if not 1 <= first <= last:
            raise ValueError(
                f"{n_steps} time steps are too few to train on {max(first, 1)} and test on "
                f"{self.horizon}."
            )
        return np.unique(np.linspace(last, first, min(self.n_splits, n_steps)).round().astype(int))

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training rows and test rows."""
        grid, step = TimeGrid.fit(time_values(X, self.time))
        for origin in self.origins(len(grid)):
            ahead = step - origin
            yield np.flatnonzero(ahead < 0), np.flatnonzero((ahead >= 0) & (ahead < self.horizon))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if X is None:
            return self.n_splits
        return len(self.origins(len(TimeGrid.fit(time_values(X, self.time))[0])))


def dealt_folds(codes: np.ndarray, n_folds: int) -> list[np.ndarray]:
    """Return each fold's mask of test cases, given the cases' classes.

    Dealing each class round the folds leaves some of it in every training set. The only case of a
    class is never held out.
    """
    fold = np.argsort(np.argsort(codes, kind="stable")) % n_folds
    fold[np.bincount(codes)[codes] == 1] = -1
    return [fold == number for number in np.unique(fold[fold >= 0])]
