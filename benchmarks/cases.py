"""The tables that the posterior benchmarks fit."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_wtk import RandomWalkClassifier, RandomWalkRegressor, make_random_walk


class Case(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    family: str
    roles: dict

    def estimator(self, **options):
        if self.family == "bernoulli":
            return RandomWalkClassifier(**self.roles, **options)
        return RandomWalkRegressor(family=self.family, **self.roles, **options)


def simulated(family: str, *shape: int, **options) -> Case:
    X, y, _ = make_random_walk(*shape, family=family, random_state=0, **options)
    return Case(X, y, family, {"time": "time"})


def simulated_cases() -> dict[str, Case]:
    """Return the cases by family and steps x rows a step x features."""
    return {
        "gaussian-50x100x10": simulated("gaussian", 50, 100, 10, step_scale=[2, 3, 4]),
        "gaussian-1000x1x3": simulated("gaussian", 1000, 1, 3, step_scale=[0.1, 0.02]),
        "logistic-50x100x10": simulated("bernoulli", 50, 100, 10, step_scale=[1, 2, 1]),
        "logistic-100x50x5": simulated("bernoulli", 100, 50, 5, step_scale=[0.1, 0.03, 0.05]),
        "poisson-100x20x5": simulated(
            "poisson", 100, 20, 5, step_scale=[0.03, 0.01], initial_scale=0.2
        ),
    }


def real_cases(folder: Path) -> dict[str, Case]:
    """Return the real tables, which are in `folder`/tables."""

    def case(frame, target, features, family, **roles):
        return Case(frame[[*roles.values(), *features]], frame[target], family, roles)

    def read(name):
        return pd.read_csv(folder / "tables" / f"{name}.csv")

    measles, gapminder, bike, macro = map(read, ("measles", "gapminder", "bike_day", "usmacro"))
    measles["exposure"] = measles.population * measles.weeks_reporting / 52
    gapminder["log_gdp"] = np.log(gapminder.gdpPercap)
    bike["temp_squared"] = bike.temp**2
    macro = macro.join(macro[["inf", "une", "tbi"]].shift().add_suffix("_lag")).dropna()
    voter = ["income", "age", "female", "black", "south"]
    client = ["age", "job", "contact", "campaign", "poutcome"]
    weather = ["temp", "temp_squared", "hum", "windspeed", "workingday"]
    return {
        "anes": case(read("anes_vote"), "rvote", voter, "bernoulli", time="year"),
        "bank": case(read("bank_marketing"), "subscribed", client, "bernoulli", time="period"),
        "measles": case(
            measles, "count", [], "negative_binomial", time="year", exposure="exposure"
        ),
        "gapminder": case(
            gapminder, "lifeExp", ["log_gdp"], "gaussian", time="year", entity="country"
        ),
        "bike": case(bike, "cnt", weather, "student_t", time="dteday"),
        "usmacro": case(macro, "inf", ["inf_lag", "une_lag", "tbi_lag"], "gaussian", time="date"),
    }
