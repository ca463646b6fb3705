"""A model and its data on plain, scaled arrays: all that the sampler needs to know."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_wtk.bayes.densities import TAU, Walk
from bayes_wtk.bayes.families import Family, class_contrasts
from bayes_wtk.bayes.likelihoods import Outcomes
from bayes_wtk.data.work import check_memory
from bayes_wtk.statespace.rows import PaddedRows, pad_steps, predictor

MAX_STATIC_WEIGHTS = 3_000
_COPIES_OF_RECURSION = 10
_RESOLUTION = 2.0**-28


class ScalePrior(NamedTuple):
    """Each scale is `floor` + HalfCauchy(`median`), or just `floor` where the median is 0.

    A `nu` above 1 makes that a half-t distribution with the same scale, and a lighter tail.
    """

    floor: np.ndarray
    median: np.ndarray
    nu: float = 1.0

    @property
    def free(self) -> np.ndarray:
        return np.flatnonzero(self.median > 0)

    def scales(self, excess: np.ndarray) -> np.ndarray:
        """Return all scales, given how far the free ones lie above their floors."""
        scales = self.floor.copy()
        scales[self.median > 0] += excess
        return scales


@dataclass(frozen=True)
class Problem:
    """Weights with zero-mean priors, as one vector: the path (T, outputs, k), then (outputs, s)."""

    family: Family
    rows: PaddedRows
    outcomes: Outcomes
    walk: Walk
    prior: ScalePrior

    @property
    def path_shape(self) -> tuple[int, int, int]:
        n_outputs = self.outcomes.contrasts.shape[1]
        return len(self.rows.starts) - 1, n_outputs, len(self.walk.first) // n_outputs

    @property
    def static_shape(self) -> tuple[int, int]:
        n_outputs = self.path_shape[1]
        return n_outputs, len(self.walk.static_scale) // n_outputs

    @property
    def n_weights(self) -> int:
        return self.path_shape[0] * len(self.walk.first) + len(self.walk.static_scale)

    def split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the path and the static weights in (..., n_weights) vectors."""
        lead, size = weights.shape[:-1], self.n_weights - len(self.walk.static_scale)
        path, static = weights[..., :size], weights[..., size:]
        return path.reshape(*lead, *self.path_shape), static.reshape(*lead, *self.static_shape)

    def predictor(self, weights: np.ndarray) -> np.ndarray:
        return predictor(self.rows, *self.split(weights))


def make_problem(
    family: Family,
    x: Sequence[np.ndarray],
    y: np.ndarray,
    *,
    step: np.ndarray,
    gaps: np.ndarray,
    initial_scale: np.ndarray,
    prior: ScalePrior,
    n_classes: int = 0,
    entity: np.ndarray | None = None,
    trials: np.ndarray | None = None,
    offset: np.ndarray | None = None,
) -> Problem:
    """Gather a problem from rows sorted by `step`.

    `x` lists the features, the drifting ones first. An `initial_scale` of 0 pools a
    static weight under τ, as the entities are pooled.

    NUTS amplifies the last bit of its input. Rounding to about nine digits, and putting each
    step's rows in one order, makes a seed give the same draws whatever the units or the order were.
    Equal rows then lie side by side, and are merged.
    """
    contrasts = class_contrasts(n_classes) if n_classes > 2 else np.ones((1, 1))
    k, n_outputs = len(prior.median) + TAU, contrasts.shape[1]
    n_entities = 0 if entity is None else entity.max() + 1
    static_scale = np.concatenate([initial_scale[k:], np.zeros(n_entities)])
    _check_size(len(gaps) + 1, n_outputs * k, n_outputs * len(static_scale))
    check_memory(
        len(y) * (3 * len(x) + 4 * n_outputs**2),
        f"{len(y):,} rows of {len(x)} features" + f" and {n_classes} classes" * (n_classes > 2),
        "Merge rare classes or categories, or fit a sample of the rows.",
    )

    extras = [(y, 0.0), (trials, 1.0), (offset, 0.0), (entity, 0.0)]
    given = [*x, *(column for column, _ in extras if column is not None)]
    order, counts = _distinct_rows(given, step)
    starts, slots = pad_steps(step[order], len(gaps) + 1)
    table = np.zeros((len(x) + len(extras), starts[-1]))
    for row, (column, default) in zip(table, [*((c, 0.0) for c in x), *extras], strict=True):
        row[slots] = default if column is None else _rounded(column[order])
    codes = table[-1, : starts[-1] if n_entities else 0].astype(np.int64)
    table[-1, slots] = counts
    return Problem(
        family,
        PaddedRows(table[: len(x)], starts, codes),
        Outcomes(np.array([family.code]), table[len(x) :], contrasts),
        Walk(
            np.tile(_short(initial_scale[:k]), n_outputs),
            _short(np.sqrt(gaps)),
            np.tile(_short(static_scale), n_outputs),
        ),
        ScalePrior(_short(prior.floor), _short(prior.median), prior.nu),
    )


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.rint(values / _RESOLUTION) * _RESOLUTION


def _short(values: np.ndarray) -> np.ndarray:
    mantissa, exponent = np.frexp(values)
    return np.ldexp(_rounded(mantissa), exponent)


def _distinct_rows(columns: list[np.ndarray], step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one of each kind of row, ordered by step and content, and the size of each kind."""
    key = np.zeros(len(step))
    for position, column in enumerate(columns):
        key += np.sin(position + 1) * _rounded(column)
    order = np.argsort(step + 0.4 * key / (1 + np.abs(key)))
    # Rows are equal only if every column is; the key merely finds the candidates.
    same = np.flatnonzero(np.diff(key[order]) == 0)
    for column in [step, *columns]:
        same = same[column[order[same]] == column[order[same + 1]]]
    firsts = np.delete(np.arange(len(step)), same + 1)
    return order[firsts], np.diff(firsts, append=len(step))


def _check_size(n_steps: int, n_drifting: int, n_static: int) -> None:
    if n_static > MAX_STATIC_WEIGHTS:
        raise ValueError(
            f"The model has {n_static:,} static weights and entity effects, and the limit is "
            f"{MAX_STATIC_WEIGHTS:,}. Group the entities, or use a penalized estimator."
        )
    check_memory(
        _COPIES_OF_RECURSION * n_steps * n_drifting * (n_drifting + n_static),
        f"{n_steps:,} steps with {n_drifting} drifting and {n_static} static weights",
        "Make more weights static, or use coarser times.",
    )
