import copy

import numba
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

import bayes_wtk as bw
from bayes_wtk.bayes.marginal_model import compile_log_density
from bayes_wtk.evaluate import folds
from bayes_wtk.kernels.panel import Panel

pytestmark = pytest.mark.filterwarnings("ignore:The sampler did not converge")
QUICK = {"chains": 1, "tune": 20, "draws": 30, "random_state": 0}
ESTIMATORS = [
    (bw.RandomWalkRegressor, QUICK),
    (bw.RandomWalkRegressor, {"family": "poisson", **QUICK}),
    (bw.RandomWalkClassifier, QUICK),
    (bw.PenalizedRegressor, {}),
    (bw.PenalizedClassifier, {}),
    (bw.KreinHistoryRegressor, {"history": 3}),
    (bw.KreinHistoryClassifier, {"history": 3}),
]
MADE_AT_THE_ORIGIN = ["prediction", "probability", "predicted", "bounds", "step_bounds"]


@pytest.mark.parametrize("lags", [None, 2])
@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize(("kind", "options"), ESTIMATORS)
def test_later_targets_change_no_prediction(kind, options, horizon, lags, monkeypatch):
    monkeypatch.setattr(folds, "_WARM_UP_ORIGINS", 2)
    X, y, _ = bw.make_random_walk(20, 5, 1, step_scale=0.3, random_state=0)
    model, origin = kind("time", lags=lags, **options), 19 - horizon - 1
    y = y > y.median() if is_classifier(model) else (2 * (y - y.min())).round()
    changed = y.mask(X["time"] > origin, ~y if is_classifier(model) else 2 * y + 3)
    before, after = (
        bw.backtest({"model": model}, X, target, horizon, test_from=origin)
        for target in (y, changed)
    )
    made = [name for name in MADE_AT_THE_ORIGIN if name in before]
    is_early = before["origin"].values <= origin
    assert len(np.unique(before["origin"][is_early])) == 2
    assert before["prediction"].sizes["model"] == 3
    assert "bounds" not in before or before["bounds"].notnull().all()
    xr.testing.assert_identical(before[made].isel(row=is_early), after[made].isel(row=is_early))
    # The next origin does know the first changed step.
    assert (before["prediction"] != after["prediction"])[:, ~is_early].any("row").all()


@pytest.mark.parametrize("lags", [None, 1])
def test_one_filtered_fit_scores_like_a_refit_at_every_origin(lags):
    X, y, _ = bw.make_random_walk(70, 1, 1, step_scale=0.2, random_state=1)
    model = {"m": bw.RandomWalkRegressor("time", lags=lags, chains=1, tune=100, random_state=0)}
    fast, slow = (
        bw.backtest(model, X, y, 2, origins=5, refit=refit, baselines=False).isel(model=0)
        for refit in (False, True)
    )
    assert (fast["fits"], slow["fits"]) == (1, 5)
    width = slow["bounds"].sel(quantile=0.95) - slow["bounds"].sel(quantile=0.05)
    assert_allclose((fast["prediction"] - slow["prediction"]) / width, 0, atol=0.05)
    scores = ["CRPS", "log score", "90% width"]
    assert_allclose(fast["scores"].sel(score=scores), slow["scores"].sel(score=scores), rtol=0.06)


def test_a_column_that_starts_to_vary_brings_a_refit():
    X, y, _ = bw.make_random_walk(30, 4, 0, intercept_step_scale=0.01, random_state=0)
    X["law"] = 1.0 * (X["time"] >= 25)
    model = bw.RandomWalkRegressor("time", static="law", **QUICK | {"draws": 200})
    found = bw.backtest({"m": model}, X, y + 8 * X["law"], baselines=False)
    assert found["fits"] == 2
    assert bw.scoreboard(found, "time")["MAE"].loc[26:].max() < 2


def test_penalized_folds_repeat_the_first_origins_tuning():
    X, y, _ = bw.make_random_walk(40, 4, 1, step_scale=0.5, random_state=0)
    found = bw.backtest({"p": bw.PenalizedRegressor("time")}, X, y, test_from=36, baselines=False)
    first = bw.PenalizedRegressor("time").fit(X[:144], y[:144])
    tuned = {name: getattr(first, f"{name}_") for name in ("alpha", "l1_ratio", "penalty_factor")}
    last = bw.PenalizedRegressor("time", **tuned).fit(X[:156], y[:156])
    assert_allclose(found["prediction"][0, :4], first.predict(X[144:148]))
    assert_allclose(found["prediction"][0, -4:], last.predict(X[156:]))


@pytest.mark.parametrize("family", ["gaussian", "student_t", "poisson", "negative_binomial"])
def test_no_fold_compiles_again(family):
    X, y, _ = bw.make_random_walk(24, 2, 1, step_scale=0.1, random_state=0)
    model, y = bw.RandomWalkRegressor("time", family=family, **QUICK), (y - y.min()).round()
    model.fit(X, y)
    compiled = compile_log_density.cache_info().misses
    with numba.core.event.install_recorder("numba:compile") as recorder:
        found = bw.backtest({"m": model}, X, y, refit=True, baselines=False)
    assert found["fits"].item() == 5
    assert not recorder.buffer
    assert compile_log_density.cache_info().misses == compiled


def test_a_category_that_appears_later_brings_new_tuning():
    X, y, _ = bw.make_random_walk(60, 6, 0, intercept_step_scale=0, random_state=0)
    X["shop"] = np.where(
        (X["time"] >= 54) & (X.index % 2 == 0), "new", np.tile(["a", "b", "b"], 120)
    )
    found = bw.backtest({"p": bw.PenalizedRegressor("time")}, X, y, test_from=52, baselines=False)
    fresh = bw.PenalizedRegressor("time").fit(X[:330], y[:330])
    assert_allclose(found["prediction"][0, 18:24], fresh.predict(X[330:336]))


@pytest.mark.parametrize("kind", [bw.KreinHistoryRegressor, bw.KreinHistoryClassifier])
def test_advancing_a_history_estimator_shows_it_the_new_steps(kind):
    X, y, _ = bw.make_random_walk(64, 2, 1, intercept_step_scale=1, random_state=0)
    y = y > y.median() if is_classifier(kind()) else y
    fit, method = kind("time", history=4).fit(X[:120], y[:120]), "predict"
    method += "_proba" * is_classifier(fit)
    moved = fit.advance(X[120:126], y[120:126])
    # A fit that forgets its last steps, and is then shown them, predicts as it did before.
    short = copy.copy(fit)
    is_early = fit.panel_.position < 57
    short.panel_ = Panel(*(values[is_early] for values in vars(fit.panel_).values()))
    restored = short.advance(X[114:120], y[114:120])
    assert_allclose(getattr(restored, method)(X[120:]), getattr(fit, method)(X[120:]))
    assert len(moved.panel_.position) == len(fit.panel_.position) + 3 == 63
    assert moved.advance(X[126:], y[126:]) is None
    with pytest.raises(ValueError, match="later than all rows"):
        moved.advance(X[120:], y[120:])
