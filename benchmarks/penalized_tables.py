"""The default penalized fit on real tables: its time, and its forecasts beside the static fit's.

python -m benchmarks.penalized_tables DATA_FOLDER [--forecasts]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from bayes_wtk import PenalizedClassifier, PenalizedRegressor, RollingOrigin
from benchmarks.harness import print_table, timed


def tables(folder):
    def read(name):
        return pd.read_csv(Path(folder, "tables", f"{name}.csv")).dropna()

    d = read("nile")
    yield "nile", PenalizedRegressor("year"), d[["year"]], d.volume
    d = read("seatbelts")
    X = d[["date", "law", "PetrolPrice"]].assign(month=d.date.str[5:7].astype("category"))
    yield "seatbelts", PenalizedRegressor("date"), X, np.log(d.drivers)
    d = read("usmacro")
    X = d.set_index("date").shift().dropna().reset_index()
    yield "usmacro", PenalizedRegressor("date"), X, d.inf[1:]
    d = read("bike_day")
    X = d[["dteday", "temp", "hum", "windspeed", "workingday"]].assign(temp2=d.temp**2)
    yield "bike_day", PenalizedRegressor("dteday"), X, d.cnt
    d = read("gapminder")
    X = d[["year", "country", "continent"]].join(np.log(d[["gdpPercap", "pop"]]))
    yield "gapminder", PenalizedRegressor("year", entity="country"), X, d.lifeExp
    d = read("measles").query("weeks_reporting > 0")
    X = d[["year", "state"]].assign(size=d.population * d.weeks_reporting / 52)
    model = PenalizedRegressor("year", entity="state", exposure="size", family="poisson")
    yield "measles", model, X, d["count"]
    d = read("anes_vote")
    yield "anes_vote", PenalizedClassifier("year"), d.drop(columns="rvote"), d.rvote
    d = read("bank_marketing")
    X = d.drop(columns="subscribed")
    yield "bank_marketing", PenalizedClassifier("period"), X, d.subscribed


def forecast_loss(model, X, y):
    """Return the mean loss one step ahead, refitting everything at each origin."""
    losses = []
    for train, test in RollingOrigin(model.time, n_splits=40 if len(X) < 1000 else 8).split(X):
        fitted = clone(model).fit(X.iloc[train], y.iloc[train])
        if is_classifier(model):
            losses.append(log_loss(y.iloc[test], fitted.predict_proba(X.iloc[test]), labels=[0, 1]))
        else:
            score = mean_poisson_deviance if model.family == "poisson" else mean_squared_error
            losses.append(score(y.iloc[test], fitted.predict(X.iloc[test])))
    return float(np.mean(losses))


def measure(name, model, X, y, forecasts):
    seconds, _ = timed(lambda: model.fit(X, y), repeats=2)
    drifting = f"{np.isfinite(model.penalty_factor_).sum()} of {len(model.penalty_factor_)}"
    if not forecasts:
        return name, len(X), drifting, seconds
    static = clone(model).set_params(static="all")
    return name, forecast_loss(model, X, y) / forecast_loss(static, X, y)


if __name__ == "__main__":
    forecasts = "--forecasts" in sys.argv
    header = ["loss / static fit's"] if forecasts else ["rows", "drifting weights", "fit (s)"]
    print_table(["table", *header], (measure(*table, forecasts) for table in tables(sys.argv[1])))
