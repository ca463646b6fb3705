"""The predictive distribution of a table's rows, in pieces that fit in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayes_wtk.bayes.families import Family
from bayes_wtk.bayes.walks import unit_draws, weights_at
from bayes_wtk.data.design import Design, Rows
from bayes_wtk.data.lags import Recursion
from bayes_wtk.data.parameters import check_parameters

_CHUNK_NUMBERS = 2_000_000
MAX_POINTWISE_NUMBERS = 500_000_000


@dataclass(frozen=True)
class _Piece:
    """Some rows, and the (draw, row) SciPy distribution of their outcomes."""

    rows: np.ndarray
    distribution: Any
    simulate: Callable[[Any, int], np.ndarray]

    @cached_property
    def outcome(self) -> np.ndarray:
        return self.simulate(self.distribution, len(self.rows))

    def log_density(self, y: np.ndarray) -> np.ndarray:
        # Rows past the end of y only carry lags, and what is computed for them is dropped.
        outcome, y = self.distribution, y.take(self.rows, mode="clip")
        is_discrete = hasattr(getattr(outcome, "dist", outcome), "logpmf")
        return outcome.logpmf(y) if is_discrete else outcome.logpdf(y)


@dataclass(frozen=True)
class Predictive:
    """Predictions for `rows`, from weights that are known at `positions`.

    In `rows.entity`, each new entity has its own negative code. With `coupled`, outcomes come from
    the inverse distribution function: slower, but other rows at the same times share the noise.
    """

    design: Design
    family: Family
    posterior: xr.Dataset
    positions: np.ndarray
    rows: Rows
    seed: int
    coupled: bool = False

    def mean(self) -> np.ndarray:
        """Return the expected outcome (rows,), or the classes' probabilities (rows, classes)."""
        if self.family.link != "identity" or self._recursion is not None:
            return self._collect(self._average)[0]
        # The mean is linear in the weights, so it needs no draws.
        x, position = self._x(self.rows), self.rows.position
        first, last = np.searchsorted(self.positions, [position.min(), position.max()])
        steps, mean = slice(max(first - 1, 0), last + 1), np.zeros(len(x))
        for feature, path in zip(x.T, self._flat("weights")[:, steps].mean(axis=0).T, strict=True):
            mean += feature * np.interp(position, self.positions[steps], path)
        if self.rows.entity is not None:
            effects = np.append(self._flat("entity_effects").mean(axis=0), 0.0)
            mean += effects[np.maximum(self.rows.entity, -1)]
        return mean

    def interval(self, prob: float) -> np.ndarray:
        """Return (rows, 2) equal-tailed bounds on the outcome."""
        return self._collect(lambda piece: bounds(piece.outcome, prob)).T

    def draws(self, of: str) -> np.ndarray:
        """Return (chain, draw, row) draws, joint over the rows, of the "outcome" or its "mean"."""
        if of not in ("outcome", "mean"):
            raise ValueError(f'of must be "outcome" or "mean", not {of!r}.')
        return self._by_chain(
            lambda piece: piece.outcome if of == "outcome" else piece.distribution.mean()
        )

    def outcomes_in_pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few rows at a time, with the (draw, row) part of `draws("outcome")` for them."""
        for piece in self._pieces(joint=True):
            is_asked = piece.rows < len(self.rows.x)
            if is_asked.any():
                yield piece.rows[is_asked], piece.outcome[:, is_asked]

    def pointwise_log_density(self, y: np.ndarray) -> np.ndarray:
        """Return the (chain, draw, row) log likelihood of `y`."""
        return self._by_chain(lambda piece: piece.log_density(y))

    def log_density(self, y: np.ndarray) -> np.ndarray:
        """Return the (rows,) log of the predictive density of `y`."""
        total = self._collect(lambda piece: np.logaddexp.reduce(piece.log_density(y))[None])
        return total[0] - np.log(self._n_draws)

    @property
    def _n_draws(self) -> int:
        return self.posterior.sizes["chain"] * self.posterior.sizes["draw"]

    @cached_property
    def _recursion(self) -> Recursion | None:
        return self.design.unroll(self.rows)

    def _average(self, piece: _Piece) -> np.ndarray:
        means = piece.distribution.mean()
        if self.family.link == "log":
            # Far ahead, exp(η) has so heavy a tail that one draw could decide the average.
            means = np.minimum(means, np.quantile(means, 0.99, axis=0))
        return means.mean(axis=0)[None]

    def _by_chain(self, take: Callable[[_Piece], np.ndarray]) -> np.ndarray:
        self._check_size(len(self.rows.x))
        values = self._collect(take, joint=True)
        return values.reshape(self.posterior.sizes["chain"], -1, *values.shape[1:])

    def _check_size(self, n_rows: int) -> None:
        if (numbers := self._n_draws * n_rows) > MAX_POINTWISE_NUMBERS:
            raise ValueError(
                f"{self._n_draws:,} draws of {n_rows:,} rows need {numbers * 8e-9:.0f} GB. Ask for "
                "fewer rows, or fit with fewer draws."
            )

    def _collect(self, take: Callable[[_Piece], np.ndarray], joint: bool = False) -> np.ndarray:
        """Join `take(piece)`, whose second axis is the row, over the pieces."""
        n_rows, result = len(self.rows.x), None
        for piece in self._pieces(joint):
            values, is_asked = take(piece), piece.rows < n_rows
            if result is None:
                result = np.empty((len(values), n_rows, *values.shape[2:]), values.dtype)
            result[:, piece.rows[is_asked]] = values[:, is_asked]
        return np.asarray(result)

    def _pieces(self, joint: bool) -> Iterator[_Piece]:
        """Yield the rows time by time. Simulated outcomes become the lags of later pieces."""
        recursion, lags = self._recursion, self.design.lags
        rows = self.rows if recursion is None else recursion.rows
        x, make_piece = self._x(rows), self._piece_maker(rows, joint)
        if recursion is None or lags is None:
            yield from self._batches(rows, x, joint, make_piece)
            return
        self._check_size(len(recursion.size))
        totals = np.zeros((len(recursion.size), self._n_draws))
        for some, weights in self._weights_by_time(rows, joint=True):
            eta = np.tensordot(weights, x[some].T, 1)
            for j, source in enumerate(recursion.source[:, some], -len(lags.orders)):
                simulated = lags.value(totals[source].T, recursion.size[source])
                eta[:, 0] += weights[..., j] * np.where(source >= 0, simulated - x[some, j], 0.0)
            piece, record = make_piece(some, eta), recursion.record[some]
            np.add.at(totals, record[record >= 0], piece.outcome.T[record >= 0])
            yield piece

    def _batches(
        self, rows: Rows, x: np.ndarray, joint: bool, make_piece: Callable[..., _Piece]
    ) -> Iterator[_Piece]:
        """Put several times in a piece, because making a distribution has a fixed cost."""
        waiting, etas, n_waiting, n_left = [], [], 0, len(x)
        for some, weights in self._weights_by_time(rows, joint):
            waiting.append(some)
            etas.append(np.tensordot(weights, x[some].T, 1))
            n_waiting, n_left = n_waiting + etas[-1].size, n_left - len(some)
            if n_waiting >= _CHUNK_NUMBERS / 2 or n_left == 0:
                yield make_piece(np.concatenate(waiting), np.concatenate(etas, axis=2))
                waiting, etas, n_waiting = [], [], 0

    def _weights_by_time(self, rows: Rows, joint: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few rows of one time, and the (draw, class, feature) weights then."""
        shape = (self._n_draws, -1, len(self.positions), len(self.design.features))
        weights = self._flat("weights").reshape(shape)
        size = max(1, _CHUNK_NUMBERS // (self._n_draws * weights.shape[1]))
        order = np.argsort(rows.position, kind="stable")
        times, starts = np.unique(rows.position[order], return_index=True)
        groups, rng = np.split(order, starts[1:]), np.random.default_rng([self.seed, 1])
        step_scale, center = self._flat("step_scale"), self.design.center
        for index, drawn in weights_at(
            times, self.positions, weights, step_scale, rng, joint=joint, center=center
        ):
            for start in range(0, len(groups[index]), size):
                yield groups[index][start : start + size], drawn

    def _piece_maker(self, rows: Rows, joint: bool) -> Callable[[np.ndarray, np.ndarray], _Piece]:
        """Return the function that completes the (draw, class, row) η of some rows."""
        shapes = [self._flat(name)[:, None] for name in self.family.shapes]
        rng, entity = np.random.default_rng([self.seed, 0]), rows.entity
        if entity is not None:
            n_new = max(-entity.min(), 0) if joint else 1
            effects, entity = self._entity_effects(n_new), np.maximum(entity, -n_new)

        def simulate(distribution: Any, n_rows: int) -> np.ndarray:
            if self.coupled and hasattr(distribution, "ppf"):
                return distribution.ppf(rng.random((self._n_draws, n_rows)))
            return distribution.rvs(size=(self._n_draws, n_rows), random_state=rng)

        def make_piece(some: np.ndarray, eta: np.ndarray) -> _Piece:
            if entity is not None:
                eta += effects[..., entity[some]]
            if rows.exposure is not None:
                with np.errstate(divide="ignore"):
                    eta += np.log(rows.exposure[some])
            eta = eta[:, 0] if eta.shape[1] == 1 else eta.swapaxes(1, 2)
            trials = None if rows.trials is None else rows.trials[some]
            return _Piece(some, self.family.distribution(eta, trials, *shapes), simulate)

        return make_piece

    def _entity_effects(self, n_new: int) -> np.ndarray:
        """Return (draw, class, entity) effects, then those of `n_new` entities like the known."""
        known = self._flat("entity_effects")
        known = known.reshape(self._n_draws, -1, known.shape[-1])
        contrast = known if known.shape[1] == 1 else np.diff(known, axis=1)
        spread = np.maximum(self._flat("entity_scale"), contrast.std(axis=2).mean(axis=1))
        z = unit_draws(np.random.default_rng([self.seed, 2]), *known.shape[:2], n_new)
        return np.concatenate([known, z * spread[:, None, None]], axis=2)

    def _flat(self, name: str) -> np.ndarray:
        values = self.posterior[name].values
        return values.reshape(self._n_draws, *values.shape[2:])

    def _x(self, rows: Rows) -> np.ndarray:
        return rows.x * self.design.scale + self.design.center


def bounds(draws: np.ndarray, prob: float) -> np.ndarray:
    """Return the lower and upper equal-tailed bounds over the first axis; counts stay whole."""
    return np.quantile(draws, tail_levels(prob), axis=0, method="inverted_cdf")


def tail_levels(prob: float) -> list[float]:
    check_parameters(prob=prob)
    return [(1 - prob) / 2, (1 + prob) / 2]
