"""What a 50-origin Gaussian backtest costs, and whether it scores like a refit at every origin.

    python -m benchmarks.backtest_speed DATA_FOLDER time|match [TABLE ...]

The backtest is the default one: its time includes both baselines.
"""

import sys
from pathlib import Path

from bayes_wtk import RandomWalkRegressor, backtest
from benchmarks.backtest_tables import TABLES, load
from benchmarks.harness import print_table, timed

_SCORES = ["RMSE", "CRPS", "log score", "90% width"]


def cost(name: str, folder: Path) -> list:
    X, y, terms = load(name, folder)
    model = RandomWalkRegressor("time", random_state=0, **terms)
    fit, _ = timed(lambda: model.fit(X, y), repeats=2)
    seconds, found = timed(lambda: backtest({"ours": model}, X, y, origins=50))
    return [name, fit, seconds, seconds / fit, found["fits"].values[0]]


def match(name: str, folder: Path) -> list:
    X, y, terms = load(name, folder)
    model = {"ours": RandomWalkRegressor("time", random_state=0, **terms)}
    filtered, refitted = (
        backtest(model, X, y, origins=50, refit=refit, baselines=False)["scores"][0].sel(
            score=_SCORES
        )
        for refit in (False, True)
    )
    return [name, *(f"{a:.4g} / {b:.4g}" for a, b in zip(filtered, refitted, strict=True))]


if __name__ == "__main__":
    folder, names = Path(sys.argv[1]), sys.argv[3:] or TABLES
    if sys.argv[2] == "time":
        X, y, _ = load("nile", folder)
        backtest({"warm": RandomWalkRegressor("time")}, X, y, origins=2)
        header = ["table", "one fit (s)", "backtest (s)", "in fits", "posterior fits made"]
        print_table(header, (cost(name, folder) for name in names))
    else:
        print_table(["filtered / refitted", *_SCORES], (match(name, folder) for name in names))
