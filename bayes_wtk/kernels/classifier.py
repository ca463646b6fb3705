"""Classifying series with the Wasserstein time series kernel."""

from __future__ import annotations

from dataclasses import field
from typing import Any, Literal, Self

import numpy as np
from scipy.special import softmax

from bayes_wtk.data.contract import LikeliestClassMixin, fresh_fit
from bayes_wtk.data.estimator import estimator_parameters, series_classes
from bayes_wtk.data.parameters import check_choice
from bayes_wtk.data.series import as_collection
from bayes_wtk.kernels import paper
from bayes_wtk.kernels.calibration import fit_sharpness, held_out_scores
from bayes_wtk.kernels.explanation import Explanation, Influence
from bayes_wtk.kernels.krein import KreinSVC, duels
from bayes_wtk.kernels.series_estimator import SeriesEstimator
from bayes_wtk.kernels.threads import single_blas_thread


@estimator_parameters
class WTKClassifier(LikeliestClassMixin, SeriesEstimator):
    """A Kreĭn SVM on Wasserstein distances between series, with calibrated probabilities.

        k(a, b) = Σ_v w_v exp(-λ D_v(a, b) / median D_v)

    Each view v is one way of cutting a series into subsequences, D_v is the exact or the sliced
    Wasserstein distance between those, and w_v follows the view's leave-one-out error on the
    training set. Series may differ in length, and have several channels and gaps.

    Parameters
    ----------
    protocol : "paper" is the method of Bock et al. instead: one window, λ and C chosen by
        cross-validated accuracy, and an ordinary SVM on the kernel's positive part.
    C : the penalty on margin violations, under the default protocol.
    n_landmarks : with more training series than this, the default protocol compares series with
        that many landmarks only, drawn from every class with `random_state`.

    Attributes
    ----------
    views_ : the weight of each view, by name.
    eigenvalues_ : the training kernel's, by decreasing size.
    best_params_ : the window, gamma and C that the paper's protocol chose; otherwise just C.
    landmarks_ : the positions of the training series that new series are compared with.
    """

    protocol: Literal["default", "paper"] = field(default="default", kw_only=False)
    C: float = 1000.0

    @fresh_fit
    @single_blas_thread
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a collection: (series, time), (series, channel, time) or a list of series."""
        check_choice("protocol", self.protocol, ("default", "paper"))
        collection = as_collection(X)
        self.classes_, codes = series_classes(y, len(collection))
        if self.protocol == "paper":
            kernel, matrix, C = paper.search(collection, codes, self.n_jobs)
            self._set_kernel(kernel, np.arange(len(codes)))
            self.best_params_ = {"window": kernel.window, "gamma": kernel.gamma, "C": C}
            self._typical_parts = matrix.mean(axis=0)[None]
            machine: KreinSVC = paper.ClippedSVC(C)
        else:
            matrix = self._fit_views(collection, codes)
            self.best_params_ = {"C": self.C}
            machine = KreinSVC(self.C)
        landmarks = self.landmarks_ if len(self.landmarks_) < len(codes) else None
        self.machine_ = machine.fit(matrix, codes, landmarks)
        self.sharpness_ = fit_sharpness(*held_out_scores(machine, matrix, codes, landmarks))
        self.eigenvalues_ = machine.eigenvalues_
        self._landmark_codes = codes[self.landmarks_]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the machine's scores: (series,) for two classes, otherwise (series, classes)."""
        return self._map_kernel(X, lambda kernel: self.machine_.decision_function(kernel))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (series, classes) probabilities; the largest is that of `predict`'s class."""
        scores = self._map_kernel(X, lambda kernel: self.machine_.class_scores(kernel))
        return softmax(self.sharpness_ * scores, axis=1)

    def explain(self, series: Any) -> Explanation:
        """Return the views and training series that decided the class of one series."""
        collection = self._checked([series])
        parts = self.kernel_.parts(collection, self.n_jobs)[:, 0]
        scores = self.machine_.class_scores(parts.sum(axis=0)[None])[0]
        winner, second = np.argsort(-scores, kind="stable")[:2]
        duel = duels(len(scores)).index((min(winner, second), max(winner, second)))
        sign = 1 if winner > second else -1
        duals = sign * self.machine_.dual_coef_[duel]
        terms = (parts - self._typical_parts) * duals
        baseline = np.sum(self._typical_parts * duals) + sign * self.machine_.intercept_[duel]

        by_view, by_series = terms.sum(axis=1), terms.sum(axis=0)
        labels = self.classes_[self._landmark_codes].tolist()
        influences = list(map(Influence, self.landmarks_.tolist(), labels, by_series.tolist()))
        aligned = int(np.argmax(np.where(self._landmark_codes == winner, by_series, -np.inf)))
        names = list(self.views_)
        return Explanation(
            label=self.classes_.tolist()[winner],
            probability=float(softmax(self.sharpness_ * scores)[winner]),
            runner_up=self.classes_.tolist()[second],
            margin=float(baseline + terms.sum()),
            baseline=float(baseline),
            views={names[view]: float(by_view[view]) for view in np.argsort(-by_view)},
            series=[influences[k] for k in np.argsort(-by_series)],
            aligned=influences[aligned],
            alignment=self.kernel_.align(collection[0], aligned, int(by_view.argmax())),
        )
