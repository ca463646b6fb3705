"""Small fits of every estimator, and the command that keeps them as this format's fixtures.

python -m tests.storage.saved_models
"""

import argparse
import io
import tempfile
import warnings
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

import bayes_wtk as bw
from bayes_wtk.storage.catalog import current_format

FIXTURES = Path(__file__).parent / "fixtures"
SHORT = {"draws": 20, "tune": 20, "chains": 2, "n_jobs": 1}
MONTHS = pd.period_range("2020-01", periods=16, freq="M")
PARIS_DAYS = pd.date_range("2021-03-20", periods=16, tz="Europe/Paris")


def table(times):
    """Return two shops' rows. Nothing here is random, so it is the same under any NumPy."""
    row = np.arange(2 * len(times))
    return pd.DataFrame(
        {
            "when": times.repeat(2),
            "shop": np.where(row % 2, "Zürich", "Oslo"),
            "price": np.sin(1.7 * row),
            "offer": pd.Categorical.from_codes(row % 3, ["none", "half", "=1+1"], ordered=True),
            "size": 20 + row % 5,
        }
    )


def targets():
    row = np.arange(32)
    level = np.where(row < 14, 1.0, -1.0) * np.sin(1.7 * row) + 0.3 * np.sin(row**2)
    return {
        "level": level,
        "count": np.round(8 + 4 * level),
        "flag": level > 0,
        "grade": np.array(["low", "mid", "top"])[np.digitize(level, [-0.4, 0.4])],
    }


def series(count, start=0):
    case, time = np.arange(start, start + count)[:, None], np.arange(8)
    return np.sin((1 + case % 3) * time / 2) + 0.3 * np.sin(case * 7.0 + time**2)


def recipes():
    """Return each case's unfitted estimator, X and y."""
    y, months, days = targets(), table(MONTHS), table(PARIS_DAYS)
    panel = {"time": "when", "entity": "shop"}
    prior = bw.Prior(step_scale={"price": bw.Fixed(0.3)}, noise_scale=0.5)
    shapes, kinds = series(6), np.array(["a", "b", "c"] * 2)
    kernel = shapes @ shapes.T - 1
    return {
        "posterior_gaussian": (
            bw.RandomWalkRegressor(
                **panel,
                static=["offer", "size"],
                season={7: 1},
                trend=True,
                lags=1,
                prior=prior,
                random_state=np.random.default_rng(0),
                **SHORT,
            ),
            days,
            y["level"],
        ),
        "posterior_counts": (
            bw.RandomWalkRegressor(
                **panel, family="negative_binomial", exposure="size", random_state=0, **SHORT
            ),
            months.drop(columns="offer"),
            y["count"],
        ),
        "posterior_trials": (
            bw.RandomWalkClassifier(
                "when", trials="size", random_state=np.random.RandomState(0), **SHORT
            ),
            months[["when", "price", "size"]],
            y["count"],
        ),
        "posterior_classes": (
            bw.RandomWalkClassifier("when", static="all", random_state=0, **SHORT),
            months[["when", "price"]],
            y["grade"],
        ),
        "penalized_gaussian": (
            bw.PenalizedRegressor(
                **panel, alpha=[0.1, 0.01], lags=[1, 2], cv=bw.RollingOrigin("when", n_splits=2)
            ),
            days,
            y["level"],
        ),
        "penalized_counts": (
            bw.PenalizedRegressor(**panel, alpha=0.05, family="poisson", exposure="size"),
            months,
            y["count"],
        ),
        "penalized_classes": (
            bw.PenalizedClassifier("when", alpha=0.05, penalty_factor={"offer": np.inf}),
            months,
            y["grade"],
        ),
        "penalized_trials": (
            bw.PenalizedClassifier("when", alpha=0.05, trials="size", season=4),
            months,
            y["count"],
        ),
        "masked": (bw.MaskedDesign("when", static="offer", standardize=True), days, None),
        "history_counts": (
            bw.KreinHistoryRegressor(**panel, exposure="size", history=3, trend=True, n_jobs=1),
            days,
            y["count"],
        ),
        "history_flags": (
            bw.KreinHistoryClassifier(**panel, history=3, n_jobs=1),
            months,
            y["flag"],
        ),
        "svc": (bw.KreinSVC(C=2.0), kernel, kinds),
        "svr": (bw.KreinSVR(epsilon=0.01), kernel, shapes[:, 0]),
        "wtk": (bw.WTKClassifier(n_jobs=1), shapes, kinds),
        "wtk_paper": (bw.WTKClassifier("paper", n_jobs=1), shapes, kinds == "a"),
        "wtk_features": (bw.WTKFeatures(n_components=3, n_jobs=1), shapes, kinds),
        "wtk_posterior": (bw.BayesianWTKClassifier(random_state=0, **SHORT), shapes, kinds),
        "series_posterior": (
            bw.RandomWalkSeriesClassifier(random_state=0, **SHORT),
            shapes,
            kinds == "a",
        ),
        "series_penalized": (bw.PenalizedSeriesClassifier(alpha=[0.1, 0.01], cv=2), shapes, kinds),
    }


@cache
def fitted(case):
    estimator, X, y = recipes()[case]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return estimator.fit(X, y)


def outputs(estimator):
    """Return what the estimator says, as plain arrays. The name of a random one says so."""
    found = {}
    if hasattr(estimator, "design_"):
        grid, columns = estimator.design_.grid, list(estimator.design_.columns)
        X, future = table(grid.labels[-2:])[columns], table(grid.future(2))[columns]
        if hasattr(estimator, "forecast"):
            forecast = estimator.forecast(future)
            kind = "random" if hasattr(estimator, "idata_") else "future"
            found |= {f"{kind}_{name}": values for name, values in forecast.items()}
            found["future_time"] = [str(time) for time in forecast["time"].to_index()]
    elif hasattr(estimator, "dual_coef_"):
        X = series(4, start=6) @ series(6).T - 1
    else:
        X = series(4, start=6)
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(estimator, method):
            result = getattr(estimator, method)(X)
            found[method] = result.toarray() if hasattr(result, "toarray") else result
    if hasattr(estimator, "predict_draws"):
        found["random_draws"] = estimator.predict_draws(X)
    if hasattr(estimator, "drift_table"):
        found["drift_table"] = estimator.drift_table().select_dtypes("number")
    if hasattr(estimator, "change_points_"):
        found["change_points"] = estimator.change_points_[["before", "after"]]
    if hasattr(estimator, "explain"):
        found["explain"] = list(estimator.explain(X[0]).views.values())
    if hasattr(estimator, "model_"):
        found["model"] = sorted(estimator.model_.named_vars)
    arrays = {name: np.asarray(values) for name, values in found.items()}
    return {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}


def write_fixtures(archive):
    """Zip each case's saved file, CASE.nc, with its outputs, CASE.npz."""
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as out,
    ):
        for case in recipes():
            out.write(bw.save(fitted(case), Path(folder, "model.nc")), f"{case}.nc")
            expected = io.BytesIO()
            np.savez(expected, **outputs(fitted(case)))
            out.writestr(f"{case}.npz", expected.getvalue())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unreleased", action="store_true", help="replace this format's fixtures")
    archive = FIXTURES / f"format-{current_format()}.zip"
    if not parser.parse_args().unreleased and archive.exists():
        parser.error(f"{archive.name} stands for files that users hold. Add a migration instead.")
    write_fixtures(archive)
