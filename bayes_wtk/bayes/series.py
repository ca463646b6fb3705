"""Bayesian classifiers of whole series: one logistic model, with two feature maps."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pymc as pm
import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayes_wtk.bayes.densities import TAU
from bayes_wtk.bayes.families import FAMILIES, class_contrasts
from bayes_wtk.bayes.problem import ScalePrior, make_problem
from bayes_wtk.bayes.sampling import sample
from bayes_wtk.bayes.settings import SamplerParameters, Settings
from bayes_wtk.data.contract import LikeliestClassMixin, fresh_fit
from bayes_wtk.data.estimator import estimator_parameters, series_classes
from bayes_wtk.data.series import as_collection, as_equal_length, deviation
from bayes_wtk.kernels import WTKFeatures

# Training series can often be separated exactly. A heavy tail would let the logits grow for ever.
_SIGNAL_NU = 30.0
# Sampling time grows with the number of unknowns, and later components carry little.
_MAX_UNKNOWNS = 600
_CHUNK_ROWS = 256


@estimator_parameters
class SeriesLogit(LikeliestClassMixin, SamplerParameters, BaseEstimator):
    """Base of the classifiers that are a logistic regression on features f of a series.

        logit = intercept + (f - mean f)ᵀ θ,    intercept, θ ~ N(0, τ² I),    τ ~ half-t(30, signal)

    The features are scaled together to a total variance of 1.
    Only the principal components of the training features are sampled. In the other directions
    the data say nothing, so θ is drawn there from its prior.

    Parameters
    ----------
    signal : the prior scale of τ, which is the logit's standard deviation over the training series.

    Attributes
    ----------
    idata_ : the ArviZ DataTree; its posterior has the `intercept`, the `coefficients` θ and the
        `signal`. With more than two classes, the first two sum to zero over a dimension "class".
    model_ : the same model in plain PyMC.
    convergence_ : R-hat, effective draws and divergences; `.ok`, and `.message` in words.
    """

    signal: float = 10.0

    @fresh_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        settings = self._settings()
        collection = as_collection(X)
        self.classes_, codes = series_classes(y, len(collection))
        self.n_features_in_ = collection.shape[2]
        features = self._fit_features(collection, y, settings.seed)
        self._center = features.mean(axis=0)
        self._spread = float(np.sqrt(features.var(axis=0).sum()))
        if not self._spread > 1e-12 * np.abs(self._center).max():
            raise ValueError("The training series are all alike, so nothing tells classes apart.")
        self._training = (features - self._center) / self._spread, codes
        self._sample(settings)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (series, classes) probabilities, averaged over the posterior."""
        check_is_fitted(self, "idata_")
        features = (self._features(X) - self._center) / self._spread
        posterior = self.idata_["posterior"].to_dataset()
        intercept, coefficients = posterior["intercept"].values, posterior["coefficients"].values
        pieces = []
        for start in range(0, len(features), _CHUNK_ROWS):
            eta = np.tensordot(features[start : start + _CHUNK_ROWS], coefficients, (1, 2))
            pieces.append(self._family.distribution(eta + intercept, None).mean().mean(axis=(1, 2)))
        p = np.concatenate(pieces)
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    @property
    def model_(self) -> pm.Model:
        check_is_fitted(self, "idata_")
        features, codes = self._training
        coords = {"component": range(features.shape[1]), "row": range(len(codes))}
        with pm.Model(coords={**coords, "class": self.classes_}, model=None) as model:
            signal = pm.HalfStudentT("signal", _SIGNAL_NU, self.signal)
            if len(self.classes_) == 2:
                intercept = pm.Normal("intercept", 0, signal)
                coefficients = pm.Normal("coefficients", 0, signal, dims="component")
            else:
                intercept = pm.ZeroSumNormal("intercept", signal / 2**0.5, dims="class")
                coefficients = pm.ZeroSumNormal(
                    "coefficients", signal / 2**0.5, dims=("component", "class")
                )
            distribution, arguments = self._family.observe(
                intercept + features @ coefficients, None
            )
            getattr(pm, distribution)("y", **arguments, observed=codes, dims="row")
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @property
    def _family(self) -> Any:
        return FAMILIES["binomial" if len(self.classes_) == 2 else "categorical"]

    def _fit_features(self, X: Any, y: Any, seed: int) -> np.ndarray:
        raise NotImplementedError

    def _features(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _sample(self, settings: Settings) -> None:
        (features, codes), n_classes = self._training, len(self.classes_)
        _, sizes, directions = np.linalg.svd(features, full_matrices=False)
        rank = min(np.sum(sizes > 1e-6 * sizes[0]), _MAX_UNKNOWNS // (n_classes - 1))
        directions = directions[:rank]
        problem = make_problem(
            self._family,
            [np.ones(len(codes)), *(directions @ features.T)],
            codes.astype(float),
            step=np.zeros(len(codes), dtype=int),
            gaps=np.empty(0),
            initial_scale=np.zeros(1 + rank),
            prior=ScalePrior(
                np.array([0.0, 1.0, 1.0]), np.array([self.signal, 0.0, 0.0]), _SIGNAL_NU
            ),
            n_classes=n_classes,
        )
        drawn = sample(problem, settings, n_classes * features.shape[1])
        signal, static = drawn.scales[..., TAU], problem.split(drawn.weights)[1]
        rng = np.random.default_rng(settings.seed)
        prior = signal[..., None, None] * rng.normal(size=(*static.shape[:3], features.shape[1]))
        coefficients = prior + np.tensordot(
            static[..., 1:] - np.inner(prior, directions), directions, 1
        )
        lead: tuple[str, ...]
        if n_classes == 2:
            lead, intercept, coefficients = (), static[..., 0, 0], coefficients[..., 0, :]
        else:
            contrasts = class_contrasts(n_classes)
            lead, intercept = ("class",), static[..., 0] @ contrasts.T
            coefficients = coefficients.swapaxes(2, 3) @ contrasts.T
        posterior = xr.Dataset(
            {
                "intercept": (("chain", "draw", *lead), intercept),
                "coefficients": (("chain", "draw", "component", *lead), coefficients),
                "signal": (("chain", "draw"), signal),
            },
            {**drawn.stats.coords, **dict.fromkeys(lead, self.classes_)},
        )
        observed = xr.Dataset({"y": ("row", codes)}, {"row": range(len(codes))})
        self.idata_ = drawn.to_datatree(posterior, observed)
        self.convergence_, self.seed_ = drawn.convergence, settings.seed


@estimator_parameters
class BayesianWTKClassifier(SeriesLogit):
    """A Gaussian process classifier on the kernel of the default `WTKClassifier`.

        logit = intercept + fᵀθ,    f = K U |Λ|^-½ sign(Λ),    θ ~ N(0, τ² I)

    where K holds a series' kernel values against the training series, whose own matrix is U Λ Uᵀ.

    Parameters
    ----------
    n_components : how many eigenvectors to keep, largest first.

    See `SeriesLogit` for the prior and the fitted attributes.
    """

    n_components: int = 200

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_features(self, X: Any, y: Any, seed: int) -> np.ndarray:
        self.features_ = WTKFeatures(
            n_components=self.n_components, random_state=seed, n_jobs=self.n_jobs
        )
        return np.asarray(self.features_.fit_transform(X, y))

    def _features(self, X: Any) -> np.ndarray:
        return np.asarray(self.features_.transform(X))


@estimator_parameters
class RandomWalkSeriesClassifier(SeriesLogit):
    """Logistic regression on equal-length series, whose weight drifts along the series.

        logit = intercept + Σ_t β_t x_t,    β_t ~ N(β_{t-1}, τ²),    β_0 ~ N(0, length · τ²)

    Each channel is divided by its standard deviation, and has its own walk. This is a static model
    on the series' suffix sums, whose coefficients are the walk's moves.

    Attributes
    ----------
    weights_ : the posterior mean of β over (channel, position), in the series' units, with "class"
        first if there are more than two. The draws are `weights` in `idata_`.

    See `SeriesLogit` for the prior and the other attributes.
    """

    @fresh_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        super().fit(X, y)
        moves = self.idata_["posterior/coefficients"].transpose(..., "component")
        shape, dims = self._scale.shape, (*moves.dims[:-1], "channel", "position")
        weights = (moves.values.reshape(*moves.shape[:-1], *shape) * self._scale).cumsum(axis=-1)
        coords = {"channel": range(shape[0]), "position": range(shape[1])}
        self.idata_["posterior/weights"] = xr.DataArray(weights / self._spread, coords, dims)
        self.weights_ = self.idata_["posterior/weights"].mean(("chain", "draw"))
        return self

    def _fit_features(self, X: Any, y: Any, seed: int) -> np.ndarray:
        series = as_equal_length(X)
        self._scale = np.ones(series.shape[1:]) / deviation(series, (0, 2))[:, None]
        self._scale[:, 0] *= np.sqrt(series.shape[2])
        return self._features(series)

    def _features(self, X: Any) -> np.ndarray:
        series = as_equal_length(X, shape=self._scale.shape)
        suffix_sums = series[..., ::-1].cumsum(axis=-1)[..., ::-1]
        return (suffix_sums * self._scale).reshape(len(series), -1)
