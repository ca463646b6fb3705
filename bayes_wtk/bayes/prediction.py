"""The predictive distribution of a table's rows, in pieces that fit in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from bayes_wtk.bayes.families import Family
from bayes_wtk.bayes.walks import unit_draws, weights_at
from bayes_wtk.data.design import Design, Rows

_CHUNK_NUMBERS = 2_000_000
MAX_POINTWISE_NUMBERS = 500_000_000


@dataclass(frozen=True)
class Predictive:
    """Predictions for `rows`. In `rows.entity`, each new entity has its own negative code."""

    design: Design
    family: Family
    posterior: xr.Dataset
    rows: Rows
    seed: int

    def mean(self) -> np.ndarray:
        """Return the expected outcome (rows,), or the classes' probabilities (rows, classes)."""
        if self.family.link != "identity":
            return self._collect(lambda outcome, _: outcome.mean().mean(axis=0)[None])[0]
        # The mean is linear in the weights, so it needs no draws.
        average = self.posterior.mean(("chain", "draw"))
        positions, x = self.design.grid.positions, self._x()
        mean = sum(
            x[:, j] * np.interp(self.rows.position, positions, path)
            for j, path in enumerate(average["weights"].values.T)
        )
        if self.rows.entity is not None:
            mean += np.append(average["entity_effects"], 0.0)[np.maximum(self.rows.entity, -1)]
        return np.asarray(mean)

    def interval(self, prob: float) -> np.ndarray:
        """Return (rows, 2) equal-tailed bounds on the outcome."""
        if not 0 < prob < 1:
            raise ValueError(f"prob must lie between 0 and 1, not {prob}.")
        levels, draw = [(1 - prob) / 2, (1 + prob) / 2], self._outcome_sampler()
        method: Any = "linear" if self.family.link == "identity" else "inverted_cdf"
        return self._collect(lambda *piece: np.quantile(draw(*piece), levels, 0, method=method)).T

    def draws(self, of: str) -> np.ndarray:
        """Return (chain, draw, row) draws, joint over the rows, of the "outcome" or its "mean"."""
        if of not in ("outcome", "mean"):
            raise ValueError(f'of must be "outcome" or "mean", not {of!r}.')
        take = self._outcome_sampler() if of == "outcome" else lambda outcome, _: outcome.mean()
        return self._by_chain(take, joint=True)

    def pointwise_log_density(self, y: np.ndarray) -> np.ndarray:
        """Return the (chain, draw, row) log likelihood of `y`."""
        return self._by_chain(lambda outcome, rows: _log_density(outcome, y[rows]), joint=False)

    def log_density(self, y: np.ndarray) -> np.ndarray:
        """Return the (rows,) log of the predictive density of `y`."""

        def average(outcome: Any, rows: np.ndarray) -> np.ndarray:
            terms = _log_density(outcome, y[rows])
            return np.logaddexp.reduce(terms, axis=0, keepdims=True) - np.log(len(terms))

        return self._collect(average)[0]

    def _outcome_sampler(self) -> Callable[[Any, np.ndarray], np.ndarray]:
        rng = np.random.default_rng([self.seed, 0])
        return lambda outcome, rows: outcome.rvs(size=(self._n_draws, len(rows)), random_state=rng)

    @property
    def _n_draws(self) -> int:
        return self.posterior.sizes["chain"] * self.posterior.sizes["draw"]

    def _by_chain(self, take: Callable[..., np.ndarray], joint: bool) -> np.ndarray:
        numbers = self._n_draws * len(self.rows.x)
        if numbers > MAX_POINTWISE_NUMBERS:
            raise ValueError(
                f"{self._n_draws:,} draws of {len(self.rows.x):,} rows need {numbers * 8e-9:.0f} "
                "GB. Ask for fewer rows, or fit with fewer draws."
            )
        values = self._collect(take, joint)
        return values.reshape(self.posterior.sizes["chain"], -1, *values.shape[1:])

    def _collect(self, take: Callable[..., np.ndarray], joint: bool = False) -> np.ndarray:
        """Join `take(distribution, row positions)`, whose second axis is the row, over pieces."""
        shapes = [self._flat(name)[:, None] for name in self.family.shapes]
        trials, result = self.rows.trials, None
        for rows, eta in self._pieces(joint):
            eta = eta[:, 0] if eta.shape[1] == 1 else eta.swapaxes(1, 2)
            outcome = self.family.distribution(
                eta, None if trials is None else trials[rows], *shapes
            )
            piece = take(outcome, rows)
            if result is None:
                result = np.empty((len(piece), len(self.rows.x), *piece.shape[2:]), piece.dtype)
            result[:, rows] = piece
        return np.asarray(result)

    def _pieces(self, joint: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield row positions and their (draw, class, row) η, with several times in a piece."""
        weights = self._flat("weights").reshape(
            self._n_draws, -1, *self.posterior["weights"].shape[-2:]
        )
        size = max(1, _CHUNK_NUMBERS // (self._n_draws * weights.shape[1]))
        order = np.argsort(self.rows.position, kind="stable")
        times, starts = np.unique(self.rows.position[order], return_index=True)
        groups, x = np.split(order, starts[1:]), self._x()
        add_offsets = self._offsets(weights.shape[1], joint)
        rng = np.random.default_rng([self.seed, 1])
        positions, step_scale = self.design.grid.positions, self._flat("step_scale")
        waiting: list[np.ndarray] = []
        etas, n_waiting, n_left = [], 0, len(order)
        for index, at_time in weights_at(
            times, positions, weights, step_scale, rng, joint=joint, center=self.design.center
        ):
            for start in range(0, len(groups[index]), size):
                rows = groups[index][start : start + size]
                waiting.append(rows)
                etas.append(np.tensordot(at_time, x[rows].T, 1))
                n_waiting, n_left = n_waiting + len(rows), n_left - len(rows)
                if n_waiting >= size or n_left == 0:
                    rows = np.concatenate(waiting)
                    yield rows, add_offsets(np.concatenate(etas, axis=2), rows)
                    waiting, etas, n_waiting = [], [], 0

    def _offsets(self, n_classes: int, joint: bool) -> Callable[..., np.ndarray]:
        """Return a function that adds the entities' effects and the log exposure to η."""
        entity, exposure = self.rows.entity, self.rows.exposure
        if entity is not None:
            n_new = max(-entity.min(), 0) if joint else 1
            z = unit_draws(np.random.default_rng([self.seed, 2]), self._n_draws, n_classes, n_new)
            known = self._flat("entity_effects").reshape(self._n_draws, n_classes, -1)
            new = z * self._flat("entity_scale")[:, None, None]
            effects, entity = np.concatenate([known, new], axis=2), np.maximum(entity, -n_new)

        def add(eta: np.ndarray, rows: np.ndarray) -> np.ndarray:
            if entity is not None:
                eta += effects[..., entity[rows]]
            if exposure is not None:
                with np.errstate(divide="ignore"):
                    eta += np.log(exposure[rows])
            return eta

        return add

    def _flat(self, name: str) -> np.ndarray:
        values = self.posterior[name].values
        return values.reshape(self._n_draws, *values.shape[2:])

    def _x(self) -> np.ndarray:
        return self.rows.x * self.design.scale + self.design.center


def _log_density(outcome: Any, y: np.ndarray) -> np.ndarray:
    is_discrete = hasattr(getattr(outcome, "dist", outcome), "logpmf")
    return outcome.logpmf(y) if is_discrete else outcome.logpdf(y)
