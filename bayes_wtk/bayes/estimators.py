"""The posterior estimators for tables.

PyMC and nutpie are imported where they are used: they take seconds, and prediction needs neither.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from bayes_wtk.bayes.drift import drift_table
from bayes_wtk.bayes.families import FAMILIES
from bayes_wtk.bayes.forecaster import Forecaster
from bayes_wtk.bayes.prediction import Predictive, bounds
from bayes_wtk.bayes.prediction_methods import PredictionMethods
from bayes_wtk.bayes.priors import Prior
from bayes_wtk.bayes.settings import SamplerParameters, make_seed
from bayes_wtk.bayes.table_model import TableModel
from bayes_wtk.data.columns import Column, label_codes
from bayes_wtk.data.contract import LikeliestClassMixin, check_arguments, fresh_fit
from bayes_wtk.data.design import Rows
from bayes_wtk.data.estimator import (
    TableEstimator,
    class_target,
    count_target,
    estimator_parameters,
    numeric_target,
    successes_target,
)
from bayes_wtk.data.parameters import check_choice, check_parameters

if TYPE_CHECKING:
    import pymc as pm

_REGRESSION_FAMILIES = [name for name, family in FAMILIES.items() if family.link != "logit"]


@estimator_parameters
class RandomWalkEstimator(SamplerParameters, TableEstimator, PredictionMethods):
    """Base of the posterior estimators.

    Parameters
    ----------
    prior : a `Prior`, or the same as a dict. What it leaves out is scaled to the data.

    Attributes
    ----------
    weights_ : the posterior mean over (time, feature), in the user's units.
    idata_ : the ArviZ DataTree, with `weights`, `step_scale` and the family's parameters.
    model_ : the generative PyMC model, with the same variables and the outcome "y".
    prior_ : the prior with its defaults filled in.
    convergence_ : R-hat, effective draws and divergences; `.ok`, and `.message` in words.
    entity_effects_ : the posterior mean of each entity's intercept, where there are entities.
    """

    prior: Prior | Mapping[str, Any] | None = None

    @fresh_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        from bayes_wtk.bayes.sampling import sample

        settings = self._settings()
        table = self._describe(X, y)
        problem = table.problem()
        n_classes = 1 if table.classes is None else len(table.classes)
        drawn = sample(problem, settings, n_classes * len(table.design.grid) * len(table.drifts))
        posterior = table.posterior(problem, drawn)
        self.idata_ = drawn.to_datatree(posterior, table.observed())
        mean = posterior["weights"].mean(("chain", "draw"), skipna=False)
        self.weights_ = mean.assign_coords(time=table.design.grid.labels.rename(None))
        if "entity_effects" in posterior:
            self.entity_effects_ = posterior["entity_effects"].mean(("chain", "draw"))
        self.prior_, self.convergence_, self.seed_ = table.prior, drawn.convergence, settings.seed
        self._table = table
        self.__dict__.pop("_model", None)
        return self

    @property
    def model_(self) -> pm.Model:
        from bayes_wtk.bayes.generative import generative_model

        check_is_fitted(self, "idata_")
        if "_model" not in self.__dict__:
            self._model = generative_model(self._table)
        return self._model

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}

    def sample_prior_predictive(self, X: Any, y: Any, draws: int = 500) -> xr.DataTree:
        """Draw weights and outcomes from the prior, without fitting. `y` scales its defaults."""
        import pymc as pm

        from bayes_wtk.bayes.generative import generative_model

        check_parameters(draws=draws)
        check_arguments(self, X, y)
        model = generative_model(clone(self)._describe(X, y))
        return pm.sample_prior_predictive(draws, model, random_seed=make_seed(self.random_state))

    def add_pointwise(self) -> xr.DataTree:
        """Add the log_likelihood and posterior_predictive groups to `idata_`, and return it.

        `az.loo` and the predictive checks need them. Each holds rows x draws numbers.
        """
        check_is_fitted(self, "idata_")
        training = self._table.training
        order = np.argsort(training.index)
        rows = training.rows.take(order)
        predictive = self._predictive_of(rows)
        groups = {
            "log_likelihood": predictive.pointwise_log_density(self._table.y[order]),
            "posterior_predictive": predictive.draws("outcome"),
        }
        for name, values in groups.items():
            labelled = self._by_row(values).assign_coords(row=training.index[order])
            self.idata_[name] = xr.DataTree(labelled.to_dataset(name="y"))
        return self.idata_

    def drift_table(
        self,
        start: Any = None,
        end: Any = None,
        threshold: float | Mapping[str, float] | None = None,
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """Return how far each drifting weight moved from `start` to `end` (default: all the time).

        A feature's row starts no earlier than the step at which it first varies, and the
        intercept's row is the level at the features' means.

        Parameters
        ----------
        threshold : the smallest move that matters, in the weight's units: one number, or a dict by
            feature or column. The default changes η by a tenth of the target's standard deviation
            (or by 0.1 on a log or logit scale) for a typical change in the feature.

        Returns
        -------
        By feature: its source `column` and `reference` category, the weight at `start` and `end`,
        the `change` with `lower` and `upper` bounds at `prob`, and the `probability` that its size
        exceeds `threshold`. Counts add the change as a `rate_ratio`; classes add it in percentage
        `points` for one unit of the feature.
        """
        check_is_fitted(self, "idata_")
        check_parameters(prob=prob)
        posterior = self.idata_["posterior"].to_dataset()
        return drift_table(self._table, posterior, start, end, threshold, prob)

    def _describe(self, X: Any, y: Any) -> TableModel:
        raise NotImplementedError

    def _predictive_of(self, rows: Rows) -> Predictive:
        design, posterior = self.design_, self.idata_["posterior"].to_dataset()
        return Predictive(
            design, self._table.family, posterior, design.grid.positions, rows, self.seed_
        )

    def _forecast(self, X: Any, prob: float) -> xr.Dataset:
        predictive = replace(self._predictive(X), coupled=True)
        outcome, expected = (self._by_row(predictive.draws(of)) for of in ("outcome", "mean"))
        result = super()._forecast(X, prob).assign(outcome=outcome, expected=expected)
        if "class" not in expected.dims:
            lower, upper = bounds(outcome.values.reshape(-1, outcome.shape[2]), prob)
            result = result.assign(lower=("row", lower), upper=("row", upper))
        return result


@estimator_parameters
class RandomWalkRegressor(RegressorMixin, RandomWalkEstimator):
    """The exact posterior of a regression whose weights follow Gaussian random walks.

        β_t ~ N(β_{t-1}, diag(step_scale²) · gap_t)
        η = xᵀβ_t + entity effect
        y ~ family(η)

    Parameters
    ----------
    family : "gaussian" and "student_t" centre y on η. "poisson" and "negative_binomial" give it
        the mean exposure · exp(η).

    See `TableEstimator` for the description of the data, `RandomWalkEstimator` for the prior and
    the fitted attributes, and `SamplerParameters` for the sampler.
    """

    family: str = "gaussian"

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's expected outcome. For counts, the top 1% of draws is capped first."""
        return self._predictive(X).mean()

    def advance(self, X: Any, y: Any) -> Forecaster | None:
        """Return a `Forecaster` that has also seen these later rows, or None if that needs a refit.

        It takes milliseconds, and has `advance` and the `predict` methods in its turn. Only the
        Gaussian family can do this; `Forecaster.advance` says when else a refit is due.
        """
        check_is_fitted(self, "idata_")
        forecaster = Forecaster.start(
            self._table, self.idata_["posterior"].to_dataset(), self.seed_
        )
        return forecaster and forecaster.advance(X, y)

    def _describe(self, X: Any, y: Any) -> TableModel:
        check_choice("family", self.family, _REGRESSION_FAMILIES)
        family = FAMILIES[self.family]
        if self.exposure is not None and family.link != "log":
            raise ValueError('exposure is for counts: use family "poisson" or "negative_binomial".')
        training, target = self._fit_design(X, y)
        values = count_target(target) if family.link == "log" else numeric_target(target)
        return TableModel.build(self.design_, training, values, family, self.prior)


@estimator_parameters
class RandomWalkClassifier(LikeliestClassMixin, RandomWalkEstimator):
    """The exact posterior of a logistic regression whose weights follow Gaussian random walks.

        β_t ~ N(β_{t-1}, diag(step_scale²) · gap_t)
        log odds of classes_[1] = xᵀβ_t + entity effect

    With more than two classes, P(c) ∝ exp(xᵀβ_ct). The weights gain a leading dimension "class",
    over which they sum to zero, and `step_scale` describes the log odds of any two classes.

    Parameters
    ----------
    trials : the column that holds each row's number of trials; y is then the number of successes.

    See `TableEstimator` for the description of the data, `RandomWalkEstimator` for the prior and
    the fitted attributes, and `SamplerParameters` for the sampler.
    """

    trials: Column | None = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) probabilities, averaged over the posterior."""
        predictive = self._predictive(X)
        trials = np.maximum(predictive.rows.sizes, 1)
        p = replace(predictive, rows=predictive.rows._replace(trials=trials)).mean()
        return p if p.ndim == 2 else np.column_stack([1 - p / trials, p / trials])

    def _describe(self, X: Any, y: Any) -> TableModel:
        if self.exposure is not None:
            raise ValueError("exposure is for counts. For successes out of a total, use trials.")
        training, target = self._fit_design(X, y, trials=self.trials)
        if training.rows.trials is None:
            self.classes_, values = class_target(target)
        else:
            self.classes_, values = np.array([0, 1]), successes_target(target, training.rows.trials)
        many = self.classes_ if len(self.classes_) > 2 else None
        family = FAMILIES["binomial" if many is None else "categorical"]
        return TableModel.build(
            self.design_, training, values.astype(float), family, self.prior, many
        )

    def _outcomes(self, target: pd.Series) -> np.ndarray:
        if self.trials is not None:
            return count_target(target)
        codes = label_codes(target, pd.Index(self.classes_))
        if (codes < 0).any():
            raise ValueError(
                f"The class {target.iloc[np.argmin(codes)]!r} was not seen in training."
            )
        return codes
