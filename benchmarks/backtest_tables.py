"""One-step forecasts on five real tables, beside the static model and statsmodels.

    python -m benchmarks.backtest_tables DATA_FOLDER [TABLE ...]

Each table's last half is predicted, a step at a time. All three methods have the same features,
seasons and trend. statsmodels fits the same random walks by maximum likelihood from a diffuse
start; it estimates their variances anew ten times, and filters in between.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from statsmodels.datasets import co2
from statsmodels.tsa.statespace.mlemodel import MLEModel

from bayes_wtk import RandomWalkRegressor, backtest, differences
from bayes_wtk.data.design import Design
from bayes_wtk.evaluate.scoreboard import time_blocks
from bayes_wtk.evaluate.scores import standard_error
from benchmarks.harness import print_table

TABLES = ("nile", "seatbelts", "usmacro", "bike_day", "co2")
_PEER_FITS = 10


def load(name: str, folder: Path) -> tuple[pd.DataFrame, pd.Series, dict]:
    """Return X with one row a step and a column "time", y, and the model's terms."""
    if name == "co2":
        y = co2.load_pandas().data["co2"].resample("MS").mean().dropna()
        return pd.DataFrame({"time": y.index}), y, {"season": 12, "trend": True}
    table = pd.read_csv(folder / "tables" / f"{name}.csv")
    table = table.rename(columns=dict.fromkeys(["year", "date", "dteday"], "time"))
    if name == "nile":
        return table[["time"]], table["volume"], {}
    if name == "seatbelts":
        X = table[["time", "law"]].assign(petrol=np.log(table["PetrolPrice"]))
        return X, np.log(table["drivers"]), {"season": 12, "static": ["law", "petrol"]}
    if name == "usmacro":
        X = table[["inf", "une", "tbi"]].shift().assign(time=table["time"])
        return X[1:], table["inf"][1:], {}
    X = table[["time", "temp", "hum", "windspeed", "workingday"]].assign(temp2=table["temp"] ** 2)
    return X, table["cnt"], {}


class WalkingWeights(MLEModel):
    """The parameters are the standard deviations of the noise and of each drifting weight."""

    def __init__(self, y: np.ndarray, x: np.ndarray, drifts: np.ndarray, gaps: np.ndarray) -> None:
        super().__init__(y, k_states=x.shape[1], k_posdef=drifts.sum(), initialization="diffuse")
        self["design"], self["transition"] = x.T[None], np.eye(x.shape[1])
        self["selection"], self.gaps = np.eye(x.shape[1])[:, drifts], gaps

    def update(self, params: np.ndarray, **options: object) -> None:
        params = super().update(params, **options)
        self["obs_cov"] = params[:1, None] ** 2
        self["state_cov"] = np.diag(params[1:] ** 2)[..., None] * self.gaps

    def best_fit(self) -> np.ndarray:
        """Return the likeliest of the optima found from a calm and from a restless start."""
        starts = [
            np.r_[noise, [step] * self.ssm.k_posdef] for noise, step in [(0.5, 0.02), (0.1, 0.1)]
        ]
        fits = [self.fit(start, disp=False, maxiter=200, return_params=True) for start in starts]
        return max(fits, key=self.loglike)


def peer_forecasts(X: pd.DataFrame, y: np.ndarray, terms: dict, first: int) -> np.ndarray:
    """Return the (2, steps) mean and deviation of statsmodels' forecasts from step `first` on."""
    whole = Design.fit(X, time="time", **terms)[0]
    gaps, found = np.append(whole.grid.gaps, 1.0), []
    for steps in np.array_split(np.arange(first, len(y)), _PEER_FITS):
        known, stop = steps[0], steps[-1] + 1
        design = Design.fit(X[:known], time="time", **terms)[0]
        x, center, scale = design.encode(X).x, y[:known].mean(), y[:known].std()
        past, ahead = (
            WalkingWeights((y[:end] - center) / scale, x[:end], design.drifts, gaps[:end])
            for end in (known, stop)
        )
        result = ahead.filter(past.best_fit(), return_ssm=True)
        mean, variance = result.forecasts[0, steps], result.forecasts_error_cov[0, 0, steps]
        found.append([center + scale * mean, scale * np.sqrt(variance)])
    return np.hstack(found)


def study(name: str, folder: Path) -> list:
    X, y, terms = load(name, folder)
    first, model = len(y) // 2, RandomWalkRegressor("time", random_state=0, **terms)
    methods = {"ours": model, "static": clone(model).set_params(static="all")}
    found = backtest(methods, X, y, origins=len(y) - first, baselines=False)
    with warnings.catch_warnings(action="ignore"):
        mean, deviation = peer_forecasts(X, y.to_numpy(float), terms, first)
    z = (y.to_numpy()[first:] - mean) / deviation
    peer = deviation * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    gap = found["crps"].sel(model="ours").values - peer
    error = standard_error(gap, np.ones(len(gap)), time_blocks(found))[0]
    crps, held = found["scores"].sel(score=["CRPS", "90% coverage"]).values.T
    static_error = differences(found, "CRPS", "ours").loc["static", "standard error"]
    return [
        *(name, len(gap), 100 * held[0], 100 * np.mean(abs(z) < stats.norm.ppf(0.95))),
        *(f"{value:.4g}" for value in (*crps, peer.mean())),
        f"{crps[0] / crps[1]:.3f} ± {static_error / crps[1]:.3f}",
        f"{crps[0] / peer.mean():.3f} ± {error / peer.mean():.3f}",
    ]


def with_means(rows: Iterator[list]) -> Iterator[list]:
    numbers = []
    for row in rows:
        numbers.append([*row[2:4], *(float(ratio.split()[0]) for ratio in row[-2:])])
        yield row
    means = np.mean(numbers, axis=0)
    yield ["mean", "", *means[:2], "", "", "", *(f"{ratio:.3f}" for ratio in means[2:])]


if __name__ == "__main__":
    header = ["table", "origins", "90% held", "statsmodels' held", "CRPS", "static", "statsmodels"]
    rows = (study(name, Path(sys.argv[1])) for name in sys.argv[2:] or TABLES)
    print_table([*header, "over static", "over statsmodels"], with_means(rows))
