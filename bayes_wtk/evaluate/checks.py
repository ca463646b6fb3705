"""What could be posing as drift: checks of a posterior against the rows that it was fitted on.

If the model is right, one posterior draw's residuals and steps are as independent as the model
says they are. Each check is computed on a few draws, and their median decides. A doubt must be
both large enough to matter and beyond chance.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special, stats

from bayes_wtk.data.design import INTERCEPT, Design
from bayes_wtk.evaluate.weights import weight_path

_N_DRAWS = 40
_MAX_ROWS = 50_000
_FEWEST_STEPS = 12
_BEYOND_CHANCE = 3.0  # standard errors
_N_STRETCHES = 4
_LEAST = {"autocorrelated": 0.15, "variance": 1.5, "overdispersed": 1.3, "tracks": 0.7, "time": 0.8}
_LEAK = 1e-4


class Doubt(NamedTuple):
    """One reason to read the drift with care.

    kind            size
    autocorrelated  the correlation of an error with its entity's, or the table's, one before
    returning       how many standard errors the level's pull toward its recent past is from none
    variance        the errors' spread in the noisiest stretch, which is `span`, over the calmest's
    overdispersed   the errors' variance over the family's
    tracks          the correlation of `feature`'s weight with the feature's own local mean
    time            the share of `feature`'s variance that a slow curve in time explains
    """

    kind: Literal["autocorrelated", "returning", "variance", "overdispersed", "tracks", "time"]
    size: float
    feature: str | None = None
    span: tuple[Any, Any] | None = None


def replicate(posterior: Any, X: pd.DataFrame, n_draws: int = _N_DRAWS) -> xr.Dataset:
    """Return a few draws' view of the table `X` that `posterior` was fitted on, in time order.

    The Dataset has `observed (row)`, and over (draw, row) the `replicated` outcomes and each
    observed one's `residual`: its normal score, which is N(0, 1) if the model is right. Of many
    classes, the residual is the commonest one's. A large table gives a random subset of its rows.
    """
    few, rng = copy.copy(posterior), np.random.default_rng(posterior.seed_)
    sizes = posterior.idata_["posterior"].sizes
    every = max(1, sizes["chain"] * sizes["draw"] // n_draws)
    few.idata_ = posterior.idata_.isel(draw=slice(None, None, min(every, sizes["draw"])))
    y = posterior.idata_["observed_data"]["y"]
    y = y.isel(row=np.sort(rng.permutation(len(y))[:_MAX_ROWS]))
    rows = posterior.design_.encode(X.iloc[y["row"].values])
    order = np.argsort(rows.position, kind="stable")
    y, rows = y.isel(row=order), rows.take(order)
    mean, replicated = (
        np.concatenate(few.predict_draws(X.iloc[y["row"].values], of).values)
        for of in ("mean", "outcome")
    )
    grid = posterior.design_.grid
    step = np.searchsorted(grid.positions, rows.position)
    return xr.Dataset(
        {
            "observed": ("row", y.values),
            "replicated": (("draw", "row"), replicated),
            "residual": (("draw", "row"), _normal_scores(few, y.values, mean, rows.trials, rng)),
        },
        {
            "row": y["row"].values,
            "step": ("row", step),
            "time": ("row", grid.labels[step]),
            "entity": ("row", 0 * step if rows.entity is None else rows.entity),
        },
    )


def doubts(posterior: Any, X: pd.DataFrame, draws: xr.Dataset, moved: Sequence[str]) -> list[Doubt]:
    """Return what speaks against drift. `draws` is from `replicate`; `moved` names weights."""
    design = posterior.design_
    if not design.drifts.any():
        return []
    found = [*_autocorrelation(draws), *_overdispersion(posterior, draws)]
    if len(design.grid) >= _FEWEST_STEPS:
        found += [*_changing_variance(design, draws), *_returning_level(posterior)]
        found += _slow_features(posterior, X.iloc[draws["row"].values], draws, moved)
    return found


def leaking_features(design: Design, X: pd.DataFrame, outcomes: xr.Dataset) -> list[str]:
    """Return the columns whose weighted sum gives the target, or one class, almost exactly."""
    x = design.encode(X).x
    targets = outcomes["counts" if "observed" not in outcomes else "observed"].values
    targets = targets.reshape(len(x), -1) - targets.mean(axis=0)
    if len(x) < 2 * x.shape[1] + 5 or not targets.any(axis=0).all():
        return []
    targets /= targets.std(axis=0)
    weights = np.linalg.lstsq(x, targets)[0]
    is_exact = np.mean((targets - x @ weights) ** 2, axis=0) < _LEAK
    used = np.array(design.features)[(weights[:, is_exact] ** 2 > _LEAK).any(axis=1)]
    return [source.name for source in design.sources if np.isin(source.features, used).any()]


def _normal_scores(
    posterior: Any, y: np.ndarray, mean: np.ndarray, trials: Any, rng: np.random.Generator
) -> np.ndarray:
    """Return Dunn and Smyth's quantile residuals, given the (draw, row) expected outcomes."""
    from bayes_wtk.bayes.families import FAMILIES  # imports PyMC, which other methods do without

    family = FAMILIES[getattr(posterior, "family", "binomial")]
    if mean.ndim == 3:
        commonest = np.bincount(y).argmax()
        y, mean = (y == commonest).astype(int), mean[..., commonest]
    link = {"identity": np.asarray, "log": np.log, "logit": special.logit}[family.link]
    shapes = [posterior.idata_["posterior"][name].values.reshape(-1, 1) for name in family.shapes]
    outcome = family.distribution(link(mean / (1 if trials is None else trials)), trials, *shapes)
    level = outcome.cdf(y)
    if family.link != "identity":
        level -= rng.random(level.shape) * outcome.pmf(y)
    return special.ndtri(level.clip(1e-12, 1 - 1e-12))


def _standard_errors(products: np.ndarray) -> float:
    """Return how far the sum of (draw, term) products is from 0, whatever their variances."""
    return float(np.median(products.sum(axis=1) / np.linalg.norm(products, axis=1)))


def _autocorrelation(draws: xr.Dataset) -> Iterator[Doubt]:
    keys = [draws["entity"].values, draws["step"].values]
    groups = pd.DataFrame(draws["residual"].values.T).groupby(keys)
    errors = groups.sum().div(np.sqrt(groups.size()), axis="index")
    follows = np.diff(errors.index.get_level_values(0)) == 0
    if follows.sum() < _FEWEST_STEPS:
        return
    before, after = errors.to_numpy()[:-1][follows].T, errors.to_numpy()[1:][follows].T
    size = float(np.median(stats.pearsonr(before, after, axis=1).statistic))
    if abs(size) >= _LEAST["autocorrelated"] and (
        abs(_standard_errors(before * after)) > _BEYOND_CHANCE
    ):
        yield Doubt("autocorrelated", size)


def _returning_level(posterior: Any) -> Iterator[Doubt]:
    """A level that soaks up passing errors leaves white residuals, but keeps coming back."""
    design = posterior.design_
    if not design.drifts[0]:
        return
    weights = posterior.idata_["posterior"]["weights"]
    weights = weights.thin(draw=max(1, weights.sizes["chain"] * weights.sizes["draw"] // _N_DRAWS))
    level = weight_path(weights, design, INTERCEPT).values.reshape(-1, len(design.grid))
    if not np.ptp(level, axis=1).all():
        return
    moves = np.diff(level) / np.sqrt(design.grid.gaps)
    recent = (pd.DataFrame(level.T).ewm(span=span).mean().to_numpy().T for span in (4, 16, 64))
    pull = max(_standard_errors(moves * (mean - level)[:, :-1]) for mean in recent)
    if pull > _BEYOND_CHANCE:
        yield Doubt("returning", pull)


def _changing_variance(design: Design, draws: xr.Dataset) -> Iterator[Doubt]:
    step = draws["step"].values
    stretch = step * _N_STRETCHES // len(design.grid)
    present = np.unique(stretch)
    sizes = [np.abs(draws["residual"].values[:, stretch == k]) for k in present]
    spread = np.array([size.mean() for size in sizes])
    is_chance = np.median(stats.f_oneway(*sizes, axis=1).pvalue) > 2 * special.ndtr(-_BEYOND_CHANCE)
    if spread.max() >= _LEAST["variance"] * spread.min() and not is_chance:
        first, last = design.grid.labels[step[stretch == present[spread.argmax()]][[0, -1]]]
        yield Doubt("variance", spread.max() / spread.min(), span=(first, last))


def _overdispersion(posterior: Any, draws: xr.Dataset) -> Iterator[Doubt]:
    if getattr(posterior, "family", None) == "poisson" or posterior.design_.roles.trials:
        squares = draws["residual"].values ** 2
        size = float(np.median(squares.mean(axis=1)))
        if size >= _LEAST["overdispersed"] and _standard_errors(squares - 1) > _BEYOND_CHANCE:
            yield Doubt("overdispersed", size)


def _slow_features(
    posterior: Any, X: pd.DataFrame, draws: xr.Dataset, moved: Sequence[str]
) -> Iterator[Doubt]:
    """Compare each feature, less its entity's mean, with a slow curve fitted to it."""
    design, step = posterior.design_, draws["step"].values
    x = pd.DataFrame(design.encode(X).x, columns=design.features)
    x -= x.groupby(draws["entity"].values).transform("mean")
    knots = np.linspace(0, len(design.grid) - 1, min(len(design.grid) // 4, 12))
    basis = np.column_stack([np.interp(step, knots, hat) for hat in np.eye(len(knots))])
    for feature in (name for source in design.sources for name in source.features):
        values, j = x[feature].to_numpy(), design.features.index(feature)
        if values.std() < 1e-6:
            continue
        curve = basis @ np.linalg.lstsq(basis, values)[0]
        share = 1 - (values - curve).var(ddof=len(knots)) / values.var(ddof=1)
        if share >= _LEAST["time"] and design.drifts[0]:
            yield Doubt("time", share, feature)
        # Only a feature whose own level moves, and that has more than two values, can be curved.
        if feature in moved and share >= 0.2 and not design.jump[j]:
            paths = posterior.weights_.sel(feature=feature).values.reshape(-1, len(design.grid))
            size = max(np.corrcoef(curve, paths[:, step])[0, 1:], key=abs)
            if abs(size) >= _LEAST["tracks"]:
                yield Doubt("tracks", size, feature)
