"""A table's results, with the checks of its first posterior."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_wtk.evaluate import checks
from bayes_wtk.evaluate.baselines import STATIC
from bayes_wtk.evaluate.comparison import TableResults
from bayes_wtk.evaluate.weights import comparable_weights

SURE = 0.95


class Review(TableResults):
    @cached_property
    def replicated(self) -> xr.Dataset | None:
        """A few posterior draws' outcomes and residuals; None without a posterior."""
        return next((checks.replicate(fit, self.table.X) for fit in self.posteriors.values()), None)

    @cached_property
    def doubts(self) -> list[checks.Doubt]:
        """What could be posing as drift."""
        if self.replicated is None:
            return []
        first, moved = next(iter(self.posteriors.values())), self.clear_moves["feature"].tolist()
        return checks.doubts(first, self.table.X, self.replicated, moved)

    @property
    def clear_moves(self) -> pd.DataFrame:
        """The likeliest of `moves` for each weight that clearly moved, the largest first."""
        if self.moves is None:
            return pd.DataFrame(columns=["feature"])
        likeliest = self.moves.drop_duplicates("feature")
        return likeliest[likeliest["probability"] >= SURE].sort_values("size", ascending=False)

    @property
    def with_static(self) -> dict[str, Any]:
        """The `estimators`, then the static fit, if any of them has weights to set beside it."""
        if self.static is None or not comparable_weights(self.estimators):
            return self.estimators
        return self.estimators | {STATIC: self.estimators.get(STATIC, self.static)}

    @property
    def weighted(self) -> dict[str, Any]:
        """The fits whose weights share a scale: the first posterior first, the static one last."""
        return comparable_weights(self.with_static)

    @property
    def target(self) -> str:
        return "y" if self.table.y.name is None else str(self.table.y.name)

    @property
    def outcome(self) -> str:
        """The name of what is predicted: the target or, of two classes, the second."""
        classes = self.observed.indexes.get("class", np.empty(0))
        is_binary = len(classes) == 2 and self.table.design.roles.trials is None
        return f"{self.target} = {classes[1]}" if is_binary else self.target
