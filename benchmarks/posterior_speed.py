"""Effective draws a second, beside the same model in plain PyMC with nutpie.

    python -m benchmarks.posterior_speed DATA [CASE ...]

Each side has two cores. Ours is the whole of a default `fit` with warm caches. The peer runs one
chain a core with nutpie's defaults, and only its sampling is timed. Both are scored by the
smallest bulk effective sample size over all weights and scales.
"""

import sys
from pathlib import Path

import numpy as np
import nutpie

from benchmarks.cases import real_cases, simulated_cases
from benchmarks.harness import print_table, timed
from benchmarks.posterior_convergence import diagnose, warm_fit
from models.twin import twin_of
from models.walk import centred, non_centred

DEFAULT_REAL = ["anes", "measles", "usmacro"]


def measure(name, case) -> list:
    seconds, ours = warm_fit(case)
    ess, rhat, divergences = diagnose(ours.idata_)
    row, rates = [name, seconds, ess / seconds, f"{rhat:.3f}", divergences], []
    used = case.X[case.roles["exposure"]] > 0 if "exposure" in case.roles else slice(None)
    for walk in (centred, non_centred):
        compiled = nutpie.compile_pymc_model(twin_of(ours, case.X[used], case.y[used], walk))
        options = {"chains": 2, "cores": 2, "seed": 0, "progress_bar": False, "save_warmup": False}
        peer_seconds, idata = timed(lambda: nutpie.sample(compiled, **options))  # noqa: B023
        peer_ess, peer_rhat, _ = diagnose(idata)
        rates.append(peer_ess / peer_seconds)
        row.append(f"{rates[-1]:.3g} ({peer_seconds:.0f} s, R-hat {peer_rhat:.2f})")
    return [*row, ess / seconds / max(rates)]


def main() -> None:
    simulated = simulated_cases()
    cases = simulated | real_cases(Path(sys.argv[1]))
    ratios = {}

    def rows():
        for name in sys.argv[2:] or [*simulated, *DEFAULT_REAL]:
            row = measure(name, cases[name])
            ratios[name] = row[-1]
            yield row

    header = ["case", "fit (s)", "ESS/s", "R-hat", "divergences", "centred", "non-centred", "ratio"]
    print_table(header, rows())
    others = [ratio for name, ratio in ratios.items() if not name.startswith("gaussian-")]
    if others:
        print(f"\nGeometric mean, leaving out gaussian-*: {np.exp(np.log(others).mean()):.0f}")


if __name__ == "__main__":
    main()
