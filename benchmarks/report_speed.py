"""The whole default report on bike_day.csv, beside one plain PyMC fit of the same model.

    python -m benchmarks.report_speed DATA [non_centred] [centred]

Ours is the command in a new process, from its imports to the written page; run it once before, so
that the caches are warm. The peer is `pm.sample` on the textbook model, with nutpie's defaults and
four chains on two cores. Its clock starts after imports and with warm caches, and it is stopped
when it has run 1.3 times as long as the report.
"""

import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pymc as pm

from benchmarks.cases import real_cases
from benchmarks.harness import print_table, timed
from models import walk
from models.twin import twin_of

PATIENCE = 1.3
OPTIONS = "--time dteday --target cnt --features temp,temp^2,hum,windspeed,workingday"


def report(folder: Path) -> int:
    """Run the command, and return its exit status: 0 if every sampler converged."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [Path(sys.executable).with_name("bayes-wtk"), "report"]
        command += [folder / "tables" / "bike_day.csv", *OPTIONS.split(), "-o", f"{scratch}/r.html"]
        return subprocess.run(command, stdout=sys.stderr, check=False).returncode


def plain_fit(folder: Path, form: str, is_ready) -> None:
    warnings.simplefilter("ignore")
    case = real_cases(folder)["bike"]._replace(family="negative_binomial")
    # A token fit resolves the design and the default prior, which the twin copies.
    ours = case.estimator(draws=8, tune=10, chains=1).fit(case.X, case.y)
    model = twin_of(ours, case.X, case.y, getattr(walk, form))
    options = {"nuts_sampler": "nutpie", "random_seed": 0, "model": model, "quiet": True}
    pm.sample(draws=1, tune=1, chains=1, **options)  # fills PyTensor's cache
    is_ready.set()
    pm.sample(chains=4, cores=2, **options)


def race(folder: Path, form: str, ours: float) -> list:
    context = multiprocessing.get_context("spawn")
    is_ready = context.Event()
    peer = context.Process(target=plain_fit, args=(folder, form, is_ready), daemon=True)
    peer.start()
    while peer.is_alive() and not is_ready.wait(0.1):
        pass
    start = time.perf_counter()
    peer.join(PATIENCE * ours)
    seconds, bound = time.perf_counter() - start, "over " if peer.is_alive() else ""
    if peer.exitcode:
        raise RuntimeError("The plain PyMC fit failed.")
    peer.kill()
    return [form, ours, f"{bound}{seconds:.0f}", f"{bound}{seconds / ours:.2f}"]


def main() -> None:
    folder = Path(sys.argv[1])
    seconds, status = timed(lambda: report(folder))
    if status not in (0, 1):
        raise RuntimeError("The report failed.")
    print(f"The report took {seconds:.1f} s, and {'did not converge' if status else 'converged'}.")
    rows = (race(folder, form, seconds) for form in sys.argv[2:] or ["non_centred", "centred"])
    print_table(["plain form", "report (s)", "plain PyMC (s)", "ratio"], rows)


if __name__ == "__main__":
    main()
