"""Whether default fits of the real tables converge, judged by ArviZ on every weight and scale.

python -m benchmarks.posterior_convergence DATA [CASE ...]
"""

import sys
import warnings
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd

from bayes_wtk import RandomWalkRegressor
from benchmarks.cases import real_cases
from benchmarks.harness import print_table, timed


def diagnose(idata) -> tuple[float, float, int]:
    """Return the smallest bulk ESS, the largest R-hat and the number of divergences."""
    posterior = idata["posterior"].to_dataset().drop_vars(["walks", "moves"], errors="ignore")
    posterior = posterior[[name for name in posterior if not name.endswith("__")]]
    with warnings.catch_warnings(action="ignore"):  # static weights' step scales are constant
        ess, rhat = az.ess(posterior), az.rhat(posterior)
    return (
        min(float(values.min()) for values in ess.values()),
        max(float(values.max()) for values in rhat.values()),
        int(idata["sample_stats/diverging"].sum()),
    )


def warm_fit(case):
    """Return the time of a default fit on two cores with warm caches, and the estimator."""
    with warnings.catch_warnings(action="ignore"):
        case.estimator(draws=10, tune=10).fit(case.X, case.y)
    return timed(lambda: case.estimator(random_state=0, n_jobs=2).fit(case.X, case.y))


def seatbelt_law(folder: Path) -> str:
    table = pd.read_csv(folder / "tables" / "seatbelts.csv", parse_dates=["date"])
    X = table[["date", "law"]].assign(
        petrol=np.log(table.PetrolPrice), month=table.date.dt.month_name()
    )
    model = RandomWalkRegressor("date", static=["law", "petrol", "month"], random_state=0)
    law = model.fit(X, np.log(table.drivers)).idata_["posterior/weights"].sel(feature="law")
    return f"Seatbelts: the law's effect is {law.mean():.3f} (sd {law.std():.3f})."


def main() -> None:
    folder, notes = Path(sys.argv[1]), []
    cases = real_cases(folder)

    def rows():
        for name in sys.argv[2:] or cases:
            seconds, model = warm_fit(cases[name])
            ess, rhat, divergences = diagnose(model.idata_)
            if name == "usmacro":
                medians = model.idata_["posterior/step_scale"].median(("chain", "draw"))
                notes.append(
                    f"usmacro: median step scales {medians.to_series().round(4).to_dict()}."
                )
            if name == "gapminder":
                notes.append(f"gapminder: mean slope {model.weights_[:, 1].mean():.2f}.")
            yield name, cases[name].family, seconds, divergences, f"{rhat:.3f}", round(ess)

    print_table(["table", "family", "fit (s)", "divergences", "R-hat", "bulk ESS"], rows())
    print("", *notes, seatbelt_law(folder), sep="\n")


if __name__ == "__main__":
    main()
