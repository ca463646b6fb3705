"""The default kernel: a weighted sum of Wasserstein kernels, one for each view of a series."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from bayes_wtk.data.series import series_lengths
from bayes_wtk.data.work import progress
from bayes_wtk.kernels.view_distances import Slices, exact_distances, squared_distances
from bayes_wtk.kernels.views import SHORT_WINDOWS, View, default_views
from bayes_wtk.transport.distances import TransportPlan
from bayes_wtk.transport.exact import bag_plan
from bayes_wtk.transport.subsequences import Subsequences, point_bags

_GAMMA = 0.1
_RIDGE = 1e-3
_SELECTIVITY = 5
_MAX_VIEWS = 24
_MIN_WEIGHT = 0.01  # of the largest
_SCALING_SERIES = 64
_MAX_DEVIATIONS = 1e9


@dataclass(frozen=True)
class _Term:
    """weight · exp(-λ D / median) for one view. A sliced view keeps the reference's quantiles."""

    view: View
    slices: Slices | None
    quantiles: np.ndarray | None = None
    median: float = 1.0
    weight: float = 1.0

    def kernel(self, distances: np.ndarray) -> np.ndarray:
        return self.weight * np.exp(-_GAMMA / self.median * distances)


@dataclass(frozen=True)
class ManyViewKernel:
    """k(a, b) = Σ_v w_v exp(-λ D_v(a, b) / median D_v), against the `reference` series.

    w_v is proportional to e_v⁻⁵, where e_v is the leave-one-out squared error of a kernel ridge
    fit to the classes in view v alone. Only the heaviest views are kept.

    Attributes
    ----------
    center, scale : (channels, 1) each channel's mean and deviation over the reference.
    """

    reference: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    terms: tuple[_Term, ...] = ()

    @classmethod
    def fit(
        cls,
        reference: np.ndarray,
        codes: np.ndarray | None,
        screened: np.ndarray,
        n_jobs: int | None,
    ) -> tuple[ManyViewKernel, np.ndarray]:
        """Return the kernel and its `parts` on the reference. Views are judged on `screened`."""
        size = np.nanmax(np.abs(reference), axis=(0, 2))[:, None]
        size[size == 0] = 1.0
        center = size * np.nanmean(reference / size, axis=(0, 2))[:, None]
        scale = size * np.nanstd((reference - center) / size, axis=(0, 2))[:, None]
        kernel = cls(reference, center, np.where(scale > 1e-15 * size, scale, size))
        series = kernel._standardize(reference)

        sample = series[screened[:_SCALING_SERIES]]
        views = default_views(int(np.median(series_lengths(reference))))
        terms = _parallel(n_jobs)(
            delayed(_new_term)(view, sample, seed) for seed, view in enumerate(views)
        )
        screened = np.sort(screened)
        terms, distances = _measure(list(terms), series[screened], None, n_jobs)
        terms = [replace(term, median=_median(d)) for term, d in zip(terms, distances, strict=True)]
        errors = np.ones(len(terms))
        if codes is not None:
            targets = np.eye(codes.max() + 1)[codes[screened]]
            errors = np.array([_loo_error(k, targets) for k in map(_Term.kernel, terms, distances)])
        kept, weights = _select(errors)
        terms = [replace(terms[v], weight=w) for v, w in zip(kept, weights, strict=True)]
        distances = [distances[v] for v in kept]
        if len(screened) < len(series):
            terms, distances = _measure(terms, series, None, n_jobs)
        parts = np.array(list(map(_Term.kernel, terms, distances)))
        return replace(kernel, terms=tuple(terms)), parts

    @property
    def weights(self) -> dict[str, float]:
        return {term.view.name: float(term.weight) for term in self.terms}

    def parts(self, collection: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Return the (views, series, reference) terms of the kernel."""
        series, reference = self._standardize(collection), self._standardize(self.reference)
        distances = _measure(list(self.terms), series, reference, n_jobs)[1]
        return np.array(list(map(_Term.kernel, self.terms, distances)))

    @staticmethod
    def check(collection: np.ndarray) -> None:
        """Raise if gaps leave a series without even the shortest subsequence."""
        has_gaps = (~np.isnan(collection).any(axis=1)).sum(axis=1) < series_lengths(collection)
        is_broken = has_gaps & ~Subsequences(SHORT_WINDOWS[0]).usable(collection).any(axis=1)
        if is_broken.any():
            raise ValueError(
                f"Series {np.argmax(is_broken)} of X has no subsequence of {SHORT_WINDOWS[0]} "
                "steps: each touches a gap (NaN)."
            )

    def align(self, series: np.ndarray, reference: int, view: int) -> TransportPlan:
        """Return the exact plan, in one view, from a series to one of the reference."""
        lens = self.terms[view].view
        pair = [
            values[:, : series_lengths(values[None])[0]]
            for values in (series, self.reference[reference])
        ]
        (a, starts_a), (b, starts_b) = (lens.points(self._standardize(s[None])) for s in pair)
        counts = np.array([lens.count])
        distance, cost, plan = bag_plan(point_bags(a, counts), point_bags(b, counts))
        return TransportPlan(
            distance, plan, cost, pair[0], pair[1], starts_a[0], starts_b[0], lens.span
        )

    def _standardize(self, collection: np.ndarray) -> np.ndarray:
        return np.clip((collection - self.center) / self.scale, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def _parallel(n_jobs: int | None) -> Parallel:
    return Parallel(-1 if n_jobs is None else n_jobs, prefer="threads", return_as="generator")


def _new_term(view: View, sample: np.ndarray, seed: int) -> _Term:
    view = view.scaled_to(sample)
    return _Term(view, None if view.exact else Slices.draw(view, sample, seed))


def _measure(
    terms: list[_Term], series: np.ndarray, reference: np.ndarray | None, n_jobs: int | None
) -> tuple[list[_Term], list[np.ndarray]]:
    """Return the terms and their distances. With no `reference`, `series` become the reference."""
    results = {
        v: (term, exact_distances(term.view, series, reference, n_jobs))
        for v, term in enumerate(progress(terms, "Exact views"))
        if term.slices is None
    }
    sliced = [v for v in range(len(terms)) if v not in results]
    done = _parallel(n_jobs)(delayed(_slice)(terms[v], series, reference is None) for v in sliced)
    results.update(zip(sliced, progress(done, "Views", len(sliced)), strict=True))
    ordered = [results[v] for v in range(len(terms))]
    return [term for term, _ in ordered], [distances for _, distances in ordered]


def _slice(term: _Term, series: np.ndarray, is_reference: bool) -> tuple[_Term, np.ndarray]:
    assert term.slices is not None
    quantiles = term.slices.quantiles(series)
    if is_reference:
        term = replace(term, quantiles=quantiles)
    assert term.quantiles is not None
    return term, squared_distances(quantiles, term.quantiles)


def _median(distances: np.ndarray) -> float:
    """Return the median of the distances that are more than rounding."""
    apart = distances[distances > 1e-9 * max(distances.max(), 1e-3)]
    return float(np.median(apart)) if len(apart) else 1.0


def _loo_error(kernel: np.ndarray, targets: np.ndarray) -> float:
    """Return the mean squared leave-one-out error of kernel ridge; adding 1 is its intercept."""
    inverse = np.linalg.inv(kernel + 1 + _RIDGE * np.eye(len(kernel)))
    return float(np.mean((inverse @ targets / np.diag(inverse)[:, None]) ** 2)) + 1e-9


def _select(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the views to keep, heaviest first, and their weights."""
    weights = (errors.min() / errors) ** _SELECTIVITY
    # Shuffled, so that equal weights keep views of every kind.
    order = np.random.default_rng(0).permutation(len(errors))
    kept = order[np.argsort(-weights[order], kind="stable")[:_MAX_VIEWS]]
    kept = kept[weights[kept] >= _MIN_WEIGHT]
    return kept, weights[kept] / weights[kept].sum()
