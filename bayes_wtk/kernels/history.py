"""Kreĭn machines on each row of a table and the recent history behind it."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches

from bayes_wtk.data.columns import label_codes
from bayes_wtk.data.contract import LikeliestClassMixin, check_same_order, fresh_fit
from bayes_wtk.data.design import Rows, TrainingRows
from bayes_wtk.data.estimator import (
    TableEstimator,
    as_target,
    class_target,
    count_target,
    estimator_parameters,
    numeric_target,
)
from bayes_wtk.data.lags import lag_orders
from bayes_wtk.data.series import deviation
from bayes_wtk.data.work import check_memory, progress
from bayes_wtk.kernels.calibration import fit_sharpness, held_out_scores, within
from bayes_wtk.kernels.history_kernel import Cases, RowMetric, channel_weights
from bayes_wtk.kernels.krein import KreinSVC, KreinSVR
from bayes_wtk.kernels.panel import Panel
from bayes_wtk.kernels.threads import single_blas_thread
from bayes_wtk.transport.subsequences import Subsequences, window_length

MAX_HISTORY = 1000
# (λ for histories, λ for rows), in units of the mean distance. Ties go to the first.
_GAMMAS = tuple(product((0.02, 0.2), (0.1, 0.6)))
_PENALTIES = (3.0, 0.3, 30.0)
_TUNING_ROWS = 2000
_STALE_SHARE = 0.05
_ROWS_PER_CHUNK = 4000


@estimator_parameters
class _KreinHistory(TableEstimator):
    history: int = 12
    window: float = 0.75
    C: float | None = None
    n_landmarks: int = 300
    random_state: int | None = 0
    n_jobs: int | None = None

    def advance(self, X: Any, y: Any) -> Self | None:
        """Return a copy whose histories hold these later rows too, or None if a refit is due.

        The machine stays as it is. A refit is due once the steps have grown by a twentieth, or the
        rows bring a new entity or class.
        """
        check_same_order(X, y)
        rows = self._encode(X)
        if rows.position.min() <= self.panel_.position.max():
            raise ValueError("advance takes rows that are later than all rows so far.")
        target = self._history_target(rows, as_target(y, len(rows.x)))
        if not np.isfinite(target).all() or (_entities(rows) < 0).any():
            return None
        later = Panel.of(_entities(rows), rows.position, np.hstack([self._features(rows), target]))
        moved = copy.copy(self)
        moved.panel_ = self.panel_.extended(later[0])
        n_steps = len(np.unique(moved.panel_.position))
        return moved if n_steps <= (1 + _STALE_SHARE) * len(self.design_.grid) else None

    def _history_target(self, rows: Rows, target: pd.Series) -> np.ndarray:
        """Return the (rows, targets) that histories hold; NaN where the fit cannot express one."""
        raise NotImplementedError

    def _new_machine(self, C: float) -> Any:
        raise NotImplementedError

    def _loss(self, machine: Any, kernel: np.ndarray, outcome: np.ndarray) -> float:
        raise NotImplementedError

    def _expected(self, kernel: np.ndarray, latest: np.ndarray) -> np.ndarray:
        """Return the (rows, targets) expected target, on the scale of the histories."""
        raise NotImplementedError

    def _fit_panel(self, rows: Rows, target: np.ndarray) -> Cases:
        self.history_ = int(max([self.history, *lag_orders(self.lags)]))
        if self.history_ > MAX_HISTORY:
            raise ValueError(f"A history of {self.history_} steps passes the limit, {MAX_HISTORY}.")
        features = self._features(rows)
        panel, record = Panel.of(_entities(rows), rows.position, np.hstack([features, target]))
        self.panel_ = panel
        return Cases(features, record, panel.histories(panel.entity, panel.position, self.history_))

    def _fit_machine(
        self, training: TrainingRows, cases: Cases, target: np.ndarray, outcome: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Fit `machine_` to `outcome`; return the training kernel and its landmarks."""
        cut = Subsequences(window_length(self.window, self.history_))
        if cut.window > self.history_:
            raise ValueError(f"window={self.window} is longer than history={self.history_}.")
        # Sorting within each step makes the fit independent of the order of the table's rows.
        order = np.lexsort((*cases.features.T, outcome, cases.record, training.step))
        n_landmarks = min(self.n_landmarks, len(order))
        check_memory(
            n_landmarks * (3 * len(order) + 8 * n_landmarks),
            f"{len(order):,} rows with {n_landmarks:,} landmarks",
            "Lower n_landmarks.",
        )
        shuffled = order[np.random.default_rng(self.random_state).permutation(len(order))]
        chosen = shuffled[: self.n_landmarks]
        landmarks = np.sort(chosen) if len(chosen) < len(order) else None
        self.metric_ = RowMetric(cases.take(np.sort(chosen)), cut, channel_weights(cases, target))

        sample = np.sort(shuffled[: max(_TUNING_ROWS, self.n_landmarks)])
        distances = self.metric_.distances(cases.take(sample), self.n_jobs)
        typical = distances.mean(axis=(1, 2))
        typical[typical == 0] = 1.0
        distances /= typical[:, None, None]
        gammas, self.C_ = self._tune(
            distances, outcome[sample], training.step[sample], within(sample, landmarks)[1]
        )
        self.gammas_ = np.array(gammas) / typical
        if len(sample) == len(order):
            kernel = np.exp(-np.tensordot(gammas, distances, 1))
        else:
            kernel = np.concatenate([self._kernel(chunk) for chunk in _chunks(cases)])
        self.machine_ = self._new_machine(self.C_).fit(kernel, outcome, landmarks)
        self.eigenvalues_ = self.machine_.eigenvalues_
        return kernel, landmarks

    def _tune(
        self,
        distances: np.ndarray,
        outcome: np.ndarray,
        step: np.ndarray,
        landmarks: np.ndarray | None,
    ) -> tuple[tuple[float, float], float]:
        """Return the λs and C that best predict the last quarter of the rows from earlier steps."""
        penalties = _PENALTIES if self.C is None else (self.C,)
        is_late = step >= step[len(step) * 3 // 4]
        train = np.flatnonzero(~is_late)
        columns, own = within(train, landmarks)
        if len(columns) < 2 or not self._can_learn(outcome[train], outcome):
            return _GAMMAS[0], penalties[0]
        losses = {}
        for gammas in progress(_GAMMAS, "Tuning"):
            kernel = np.exp(-np.tensordot(gammas, distances[:, :, columns], 1))
            for C in penalties:
                machine = self._new_machine(C).fit(kernel[train], outcome[train], own)
                losses[gammas, C] = round(self._loss(machine, kernel[is_late], outcome[is_late]), 6)
        return min(losses, key=losses.__getitem__)

    def _can_learn(self, early: np.ndarray, outcome: np.ndarray) -> bool:
        return True

    def _lags(self, target: Any, trials: Any) -> None:
        """Make no features of `lags`: a history already holds the past targets."""

    def _features(self, rows: Rows) -> np.ndarray:
        return self._standardize(rows.x * self.design_.scale + self.design_.center)

    def _standardize(self, values: np.ndarray) -> np.ndarray:
        """Centre the design's last columns, scale by jump or two deviations, and drop constants."""
        design, last = self.design_, slice(len(self.design_.features) - values.shape[1], None)
        varies = design.spread[last] > 0
        unit = np.where(design.jump > 0, design.jump, 2 * design.spread)[last]
        return (values - design.mean[last])[:, varies] / unit[varies]

    def _fill(self, latest: np.ndarray, position: np.ndarray) -> np.ndarray:
        """Return a skipped step's features: the latest, but with its own season and trend."""
        terms = self._standardize(self.design_.terms.encode(position).T)
        return np.hstack([latest[:, : latest.shape[1] - terms.shape[1]], terms])

    def _kernel(self, cases: Cases) -> np.ndarray:
        return np.exp(-np.tensordot(self.gammas_, self.metric_.distances(cases, self.n_jobs), 1))

    def _predict_cases(self, cases: Cases) -> np.ndarray:
        return np.concatenate(
            [self._expected(self._kernel(chunk), chunk.latest) for chunk in _chunks(cases)]
        )

    @single_blas_thread
    def _predict_rows(self, rows: Rows) -> np.ndarray:
        features = self._features(rows)
        queries, record = Panel.of(_entities(rows), rows.position, features)
        members = np.split(np.argsort(record, kind="stable"), np.cumsum(np.bincount(record))[:-1])

        def predict_records(
            records: np.ndarray, means: np.ndarray, histories: np.ndarray
        ) -> np.ndarray:
            blocks = [
                features[members[k]] if k >= 0 else mean[None]
                for k, mean in zip(records, means, strict=True)
            ]
            sizes = np.array([len(block) for block in blocks])
            owner = np.repeat(np.arange(len(blocks)), sizes)
            expected = self._predict_cases(Cases(np.concatenate(blocks), owner, histories))
            return np.add.reduceat(expected, np.cumsum(sizes) - sizes) / sizes[:, None]

        histories = self.panel_.unroll(queries, self.history_, predict_records, self._fill)
        return self._predict_cases(Cases(features, record, histories))


@estimator_parameters
class KreinHistoryRegressor(RegressorMixin, _KreinHistory):
    """Kreĭn support vector regression on each row and the shape of its recent history.

        y = ρ · latest + f(row)      k(r, s) = exp(-λ₁ W(history_r, history_s) - λ₂ |r - s|²)

    A row's history is the last steps of its entity, or of the whole table: the mean features and
    target of each. W is the Wasserstein distance between histories; as it ignores where a shape
    sits, |r - s| compares the rows' own features and the last step of their histories, whose
    target is `latest`. ρ in [0, 1] comes from least squares; the λs and C from predicting the last
    quarter of the rows.

    A history holds only targets from before its row's time. Past the training steps it holds the
    model's own predictions, with the features of the earlier rows in the same call to `predict`.
    With `exposure` the rate's root is modelled, and counts are predicted. `static` has no effect.

    Parameters
    ----------
    history : the number of steps in a history; `lags` lengthens it to the longest lag.
    window : the length of a history's subsequences, or their fraction of it.
    C : the penalty on errors; None chooses it.
    n_landmarks : with more rows than this, that many are drawn with `random_state` as landmarks,
        and the loss is squared.
    """

    @fresh_fit
    @single_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a table with a time column."""
        training, series = self._fit_design(X, y, static=None)
        values, exposure = numeric_target(series), training.rows.exposure
        is_count = exposure is not None or (values.min() >= 0 and not (values % 1).any())
        level = _root_rate(series, exposure)
        self.center_, self.scale_ = level.mean(), 2 * float(deviation(level))
        self._floor = -self.center_ / self.scale_ if is_count else -np.inf
        target = self._history_target(training.rows, series)
        cases = self._fit_panel(training.rows, target)
        latest = cases.latest
        self.persistence_ = float(np.clip(np.linalg.lstsq(latest, target)[0].item(), 0, 1))
        residual = target - self.persistence_ * latest
        self._residual_scale = max(residual.std(), 1e-9)
        outcome = residual[:, 0] / self._residual_scale
        kernel, _ = self._fit_machine(training, cases, np.hstack([target, residual]), outcome)
        self._inflation = 1.0
        if exposure is not None:
            # A mean's square falls short of the mean square; this restores the training total.
            fitted = self._level(self._expected(kernel, latest)) ** 2 @ exposure
            self._inflation = values.sum() / fitted if fitted else 1.0
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the expected target of rows at any time: seen, in a gap, or future."""
        rows = self._encode(X)
        level = self._level(self._predict_rows(rows))
        return level if rows.exposure is None else self._inflation * level**2 * rows.exposure

    def _history_target(self, rows: Rows, target: pd.Series) -> np.ndarray:
        return (_root_rate(target, rows.exposure)[:, None] - self.center_) / self.scale_

    def _level(self, expected: np.ndarray) -> np.ndarray:
        level = self.scale_ * expected[:, 0] + self.center_
        return np.maximum(level, 0) if np.isfinite(self._floor) else level

    def _new_machine(self, C: float) -> KreinSVR:
        return KreinSVR(C)

    def _loss(self, machine: KreinSVR, kernel: np.ndarray, outcome: np.ndarray) -> float:
        return np.mean((machine.predict(kernel) - outcome) ** 2)

    def _expected(self, kernel: np.ndarray, latest: np.ndarray) -> np.ndarray:
        residual = self._residual_scale * self.machine_.predict(kernel)[:, None]
        return np.maximum(self.persistence_ * latest + residual, self._floor)


@estimator_parameters
class KreinHistoryClassifier(LikeliestClassMixin, _KreinHistory):
    """A Kreĭn SVM on each row and the shape of its recent history, binary or multiclass.

        k(r, s) = exp(-λ₁ W(history_r, history_s) - λ₂ |r - s|²)

    The kernel and the parameters are those of `KreinHistoryRegressor`; a history's targets are
    each step's class shares. Probabilities come from a logistic fit to cross-validated scores, and
    `predict` gives the most probable class.
    """

    @fresh_fit
    @single_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a table with a time column."""
        if self.exposure is not None:
            raise ValueError("exposure is for counts. Use KreinHistoryRegressor, or drop it.")
        training, series = self._fit_design(X, y, static=None)
        self.classes_, codes = class_target(series)
        self._shares = np.bincount(codes) / len(codes)
        target = self._history_target(training.rows, series)
        cases = self._fit_panel(training.rows, target)
        kernel, landmarks = self._fit_machine(training, cases, target, codes)
        scores, held_out = held_out_scores(self.machine_, kernel, codes, landmarks)
        if len(np.unique(held_out)) == len(self.classes_):
            self._logits = _logistic_map(scores, held_out)
        else:
            sharpness = fit_sharpness(scores, held_out)
            self._logits = sharpness * np.eye(len(self.classes_)), np.zeros(len(self.classes_))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) probabilities at any time: seen, in a gap, or future."""
        return np.clip(self._predict_rows(self._encode(X)) + self._shares, 0, 1)

    def _history_target(self, rows: Rows, target: pd.Series) -> np.ndarray:
        codes = label_codes(target, pd.Index(self.classes_))[:, None]
        return np.where(codes < 0, np.nan, (codes == np.arange(len(self.classes_))) - self._shares)

    def _new_machine(self, C: float) -> KreinSVC:
        return KreinSVC(C)

    def _can_learn(self, early: np.ndarray, outcome: np.ndarray) -> bool:
        return len(np.unique(early)) == len(self.classes_)

    def _loss(self, machine: KreinSVC, kernel: np.ndarray, outcome: np.ndarray) -> float:
        margin = machine.class_scores(kernel)[np.arange(len(outcome)), outcome]
        return np.mean(np.maximum(1 - margin, 0) ** 2)

    def _expected(self, kernel: np.ndarray, latest: np.ndarray) -> np.ndarray:
        slopes, intercepts = self._logits
        logits = self.machine_.class_scores(kernel) @ slopes + intercepts
        return softmax(logits, axis=1) - self._shares


def _root_rate(target: pd.Series, exposure: np.ndarray | None) -> np.ndarray:
    """The root evens out a rate's variance, so that outbreaks do not swamp the quiet steps."""
    if exposure is None:
        return numeric_target(target)
    return np.sqrt(count_target(target) / np.where(exposure > 0, exposure, np.nan))


def _logistic_map(scores: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes and intercepts that take scores to each class's logit."""
    size = scores.std(axis=0).mean() or 1.0
    fit = LogisticRegression(solver="newton-cholesky").fit(scores / size, codes)
    spread = np.array([[0.0, 1.0]]) if scores.shape[1] == 2 else np.eye(scores.shape[1])
    return fit.coef_.T @ spread / size, fit.intercept_ @ spread


def _entities(rows: Rows) -> np.ndarray:
    return np.zeros(len(rows.position), dtype=int) if rows.entity is None else rows.entity


def _chunks(cases: Cases) -> Iterator[Cases]:
    batches = list(gen_batches(len(cases.record), _ROWS_PER_CHUNK))
    return map(cases.take, progress(batches, "Rows") if len(batches) > 1 else batches)
