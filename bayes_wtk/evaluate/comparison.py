"""The numbers of a comparison between methods."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import is_classifier

from bayes_wtk.data.contract import check_same_order
from bayes_wtk.data.estimator import as_target, class_target
from bayes_wtk.data.series import as_collection, check_channels
from bayes_wtk.evaluate.backtesting import latest
from bayes_wtk.evaluate.baselines import STATIC, make_baselines
from bayes_wtk.evaluate.fitting import fit_each
from bayes_wtk.evaluate.future import fit_and_forecast
from bayes_wtk.evaluate.holdout import hold_out
from bayes_wtk.evaluate.predictions import class_outcomes, predict_classes, with_fan
from bayes_wtk.evaluate.scoreboard import scoreboard
from bayes_wtk.evaluate.timed_table import TimedTable
from bayes_wtk.evaluate.weights import comparable_weights, largest_moves

_HELD_OUT_SHARE = 0.3


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """
    Attributes
    ----------
    estimators : the fitted copies, by name.
    held_out : their predictions over (model, row), with the outcomes; see `predictions`.
    convergence : of every posterior sample that was drawn, by the name of its fit.
    skipped : why each method that refused the data did.
    """

    estimators: dict[str, Any]
    held_out: xr.Dataset
    convergence: dict[str, Any]
    skipped: dict[str, str]

    def summary(self) -> pd.DataFrame:
        """Return each method's scores on the held-out data."""
        return scoreboard(self.scored)

    @property
    def scored(self) -> xr.Dataset:
        """The predictions that `summary` averages."""
        return self.held_out

    @property
    def converged(self) -> bool:
        return all(check.ok for check in self.convergence.values())

    @property
    def posteriors(self) -> dict[str, Any]:
        return {name: fit for name, fit in self.estimators.items() if hasattr(fit, "idata_")}

    @cached_property
    def idata(self) -> xr.DataTree:
        """The first posterior's groups, for ArviZ, and beside them:

        estimates : `weights` over "model" and the posterior's coordinates.
        held_out, backtest, forecast : every method's predictions, over "model" and "row".
        """
        weighted = comparable_weights(self.estimators)
        sampled = [fit for fit in (weighted | self.estimators).values() if hasattr(fit, "idata_")]
        tree = sampled[0].idata_.copy() if sampled else xr.DataTree()
        for name, group in self._predictions().items():
            tree[name] = xr.DataTree(group)
        if weighted:
            methods = pd.Index(list(weighted), name="model", dtype=object)
            weights = xr.concat([fit.weights_ for fit in weighted.values()], methods, join="outer")
            tree["estimates"] = xr.DataTree(weights.to_dataset(name="weights"))
        return tree

    def _predictions(self) -> dict[str, xr.Dataset]:
        return {"held_out": self.held_out}

    def __repr__(self) -> str:
        return f"{type(self).__name__} of {', '.join(self.estimators)}"


@dataclass(frozen=True, repr=False, eq=False)
class TableResults(Results):
    """A comparison on a table. Its `estimators` were fitted on every row, after the scoring.

    Attributes
    ----------
    backtest : what `backtest` returns. `held_out` has each of its rows from the latest origin.
    origin : the first held-out step.
    forecast : the predictions of the future rows, or None.
    """

    table: TimedTable
    backtest: xr.Dataset
    origin: int
    forecast: xr.Dataset | None

    @classmethod
    def fit(
        cls,
        estimators: Mapping[str, Any],
        X: Any,
        y: Any,
        skip_failures: bool = False,
        *,
        test_from: Any = None,
        future: Any = None,
        horizon: int | None = None,
    ) -> Self:
        table = TimedTable.describe(estimators, X, y)
        origin = table.origin(test_from)
        scored = hold_out(estimators, table, origin, horizon, future, skip_failures)
        usable = {name: estimators[name] for name in estimators if name not in scored.skipped}
        final = fit_and_forecast(usable, table, future, skip_failures)
        backtest = scored.dataset.drop_sel(model=list(final.skipped))
        doubts = {
            f"{name}, as scored": checks[0] for name, checks in scored.checks.items() if checks
        }
        return cls(
            estimators=final.estimators,
            held_out=with_fan(latest(backtest)),
            convergence=_checks(final.estimators) | doubts,
            skipped=scored.skipped | final.skipped,
            table=table,
            backtest=backtest,
            origin=origin,
            forecast=None if future is None else with_fan(final.predictions),
        )

    @property
    def scored(self) -> xr.Dataset:
        """The whole backtest, in which every horizon counts alike."""
        return self.backtest

    @cached_property
    def static(self) -> Any:
        """The static baseline, fitted on every row; None if it refused the data."""
        if STATIC in self.skipped:
            return None
        first = next(iter(self.estimators.values()))
        return make_baselines(first, self.table.design.roles)[STATIC].fit(
            self.table.X, self.table.y
        )

    @property
    def observed(self) -> xr.Dataset:
        """Every row's time and outcome."""
        return self.table.rows

    @cached_property
    def moves(self) -> pd.DataFrame | None:
        """The first posterior's `largest_moves`; None without a posterior."""
        return next(map(largest_moves, self.posteriors.values()), None)

    def _predictions(self) -> dict[str, xr.Dataset]:
        ahead = {} if self.forecast is None else {"forecast": self.forecast}
        return super()._predictions() | {"backtest": self.backtest} | ahead


@dataclass(frozen=True, repr=False, eq=False)
class SeriesResults(Results):
    """A comparison on labelled series.

    Attributes
    ----------
    train, test : the (series, channel, time) collections.
    labels : of the training series.
    """

    train: np.ndarray
    labels: pd.Series
    test: np.ndarray

    @classmethod
    def fit(
        cls,
        estimators: Mapping[str, Any],
        X: Any,
        y: Any,
        skip_failures: bool = False,
        *,
        X_test: Any = None,
        y_test: Any = None,
        random_state: Any = 0,
    ) -> Self:
        if not all(map(is_classifier, estimators.values())):
            raise ValueError("Series are compared with classifiers, and tables with table models.")
        check_same_order(X, y)
        check_same_order(X_test, y_test)
        train = as_collection(X)
        labels = as_target(y, len(train)).reset_index(drop=True)
        if X_test is None:
            by_class = labels.groupby(labels)
            held = by_class.sample(
                frac=_HELD_OUT_SHARE, random_state=random_state
            ).index.sort_values()
            test, y_test = train[held], labels[held]
            train, labels = np.delete(train, held, axis=0), labels.drop(held)
        else:
            test = as_collection(X_test, "X_test")
            held = pd.RangeIndex(len(test))
        check_channels(train, test)
        classes = class_target(labels, most=np.inf)[0]
        rows = xr.Dataset(coords={"class": classes})
        if y_test is not None:
            test_labels = as_target(y_test, len(test))
            if not test_labels.isin(classes).any():
                raise ValueError(
                    f"No test label is a training label: the first is {str(test_labels.iloc[0])!r}"
                    f", and the classes are {', '.join(map(str, classes))}. If the test series "
                    "have no labels, say so (y_test=None, or --unlabelled)."
                )
            classes, codes = class_target(pd.concat([labels, test_labels]), most=np.inf)
            rows = class_outcomes(np.eye(len(classes))[codes[len(labels) :]], classes)
        rows = rows.assign_coords(row=held.to_numpy())
        # Series of one channel go in as a matrix, which any scikit-learn classifier takes.
        channels = 0 if train.shape[1] == 1 else slice(None)
        fits = fit_each(
            estimators,
            train[:, channels],
            labels.to_numpy(),
            lambda estimator: predict_classes(estimator, test[:, channels], classes),
            rows,
            skip_failures,
        )
        return cls(
            estimators=fits.estimators,
            held_out=fits.predictions,
            convergence=_checks(fits.estimators),
            skipped=fits.skipped,
            train=train,
            labels=labels,
            test=test,
        )

    @property
    def is_labelled(self) -> bool:
        return "counts" in self.held_out

    def summary(self) -> pd.DataFrame:
        """Return each method's scores; without test labels, its number of cases in each class."""
        if self.is_labelled:
            return super().summary()
        classes, predicted = self.held_out.indexes["class"], self.held_out["predicted"].values
        totals = [np.bincount(row, minlength=len(classes)) for row in predicted]
        return pd.DataFrame(totals, self.held_out.indexes["model"].rename("method"), classes)

    def probabilities(self) -> pd.DataFrame:
        """Return a row for each test series: its label, and each method's class probabilities."""
        classes = self.held_out["class"].values
        columns = {"series": self.held_out["row"].values}
        if self.is_labelled:
            columns["label"] = classes[self.held_out["counts"].values.argmax(axis=1)]
        for name in self.estimators:
            own = self.held_out.sel(model=name)
            columns[f"{name}: predicted"] = classes[own["predicted"].values]
            for label, probability in zip(classes, own["probability"].values.T, strict=True):
                columns[f"{name}: P({label})"] = probability
        return pd.DataFrame(columns).dropna(axis="columns", how="all")


def _checks(fits: Mapping[str, Any]) -> dict[str, Any]:
    return {name: fit.convergence_ for name, fit in fits.items() if hasattr(fit, "idata_")}
