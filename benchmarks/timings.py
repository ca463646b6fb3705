"""Every public function, estimator and command, at a usual size and at ten times that.

    python -m benchmarks.timings [tables | series] [PART_OF_A_NAME ...]

Each call has default settings and warm caches. Commands run in a new process, imports included.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import expit

import bayes_wtk as bw
from benchmarks.harness import print_table, timed

SCRATCH = tempfile.TemporaryDirectory()


def scratch(name: str) -> Path:
    return Path(SCRATCH.name, name)


def command(*words: object) -> None:
    program = Path(sys.executable).with_name("bayes-wtk")
    done = subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)


class Table:
    """Weekly sales: a wandering level, a price effect that jumps, and three steady features."""

    def __init__(self, n_steps: int, rows: int) -> None:
        rng, self.shape = np.random.default_rng(2027), (n_steps, rows)
        step, n = np.repeat(np.arange(n_steps), rows), n_steps * rows
        price, stock = rng.lognormal(0, 0.3, n), rng.gamma(3, size=n)
        channel = rng.choice(["shop", "web", "phone"], n, p=[0.6, 0.3, 0.1])
        week = pd.date_range("2001-01-07", periods=n_steps, freq="W")[step]
        self.X = pd.DataFrame({"week": week, "price": price, "stock": stock, "channel": channel})
        level = rng.normal(0, 0.6 / n_steps**0.5, n_steps).cumsum()[step]
        slope = np.where(step > 0.6 * n_steps, -1.5, -0.5)
        eta = level + slope * (price - 1) + 0.1 * (stock - 3) + 0.4 * (channel == "web")
        self.y = pd.Series(eta + rng.normal(0, 0.5, n), name="sales")
        self.counts = rng.poisson(rng.gamma(5, np.exp(eta + 1) / 5))
        self.labels = rng.random(n) < expit(2 * eta)
        self.grades = np.digitize(2 * eta + rng.logistic(size=n), [-0.7, 0.7])
        self.future = self.X.tail(12 * rows).assign(week=lambda X: X.week + pd.Timedelta(weeks=12))
        self.file, self.plan, self.saved = (scratch(f"{n}-{rows}{end}") for end in _FILES)
        self.X.assign(sales=self.y).to_csv(self.file, index=False)
        self.future.to_csv(self.plan, index=False)

    @cached_property
    def fitted(self):
        fitted = posterior().fit(self.X, self.y)
        bw.save(fitted, self.saved)
        return fitted

    @cached_property
    def tested(self):
        return bw.backtest({"posterior": posterior()}, self.X, self.y)

    @cached_property
    def compared(self):
        methods = [posterior(), bw.PenalizedRegressor("week"), bw.KreinHistoryRegressor("week")]
        return bw.compare(dict(zip("abc", methods, strict=True)), self.X, self.y)


class Series:
    """Three classes of noisy chirps, at random phases. Half are for training."""

    def __init__(self, n_series: int, length: int) -> None:
        rng, t = np.random.default_rng(2027), np.linspace(0, 1, length)
        labels = np.arange(2 * n_series) % 3
        angle = 12 * t + 3 * labels[:, None] * t**2 + rng.uniform(0, 2, (len(labels), 1))
        values = np.sin(angle) + rng.normal(0, 1.0, angle.shape)
        self.X, self.new, self.y = values[:n_series], values[n_series:], labels[:n_series]
        self.files = [scratch(f"{n_series}-{length}-{part}.tsv") for part in ("train", "test")]
        for file, rows in zip(self.files, np.split(np.arange(len(labels)), 2), strict=True):
            pd.DataFrame(values[rows], labels[rows]).to_csv(file, sep="\t", header=False)

    @cached_property
    def kernel(self):
        return bw.wtk_kernel(self.X, window=0.1, stride=self.X.shape[1] // 30, gamma=0.1)

    @cached_property
    def fitted(self):
        return bw.WTKClassifier().fit(self.X, self.y)


def posterior(family: str = "gaussian"):
    return bw.RandomWalkRegressor("week", family=family, random_state=0)


def own_model(t: Table) -> None:
    with pm.Model():
        bw.random_walk_weights("slope", t.X["week"], step_scale=0.1)


def classify(estimator):
    return lambda s: estimator.fit(s.X, s.y).predict_proba(s.new)


_FILES = (".csv", "-plan.csv", ".nc")
_CLASSIFIER = bw.RandomWalkClassifier("week", random_state=0)
# Each has the work to time and, if it builds on earlier work, that attribute's name.
TABLE_JOBS = {
    "`make_random_walk`": (lambda t: bw.make_random_walk(*t.shape, 4),),
    "`read_table`": (lambda t: bw.read_table(t.file),),
    "`RollingOrigin.split`": (lambda t: list(bw.RollingOrigin(time="week").split(t.X)),),
    "`random_walk_weights`": (own_model,),
    "`RandomWalkRegressor.fit`": (lambda t: t.fitted,),
    "... Student-t": (lambda t: posterior("student_t").fit(t.X, t.y),),
    "... Poisson": (lambda t: posterior("poisson").fit(t.X, t.counts),),
    "... negative binomial": (lambda t: posterior("negative_binomial").fit(t.X, t.counts),),
    "`RandomWalkClassifier.fit`": (lambda t: _CLASSIFIER.fit(t.X, t.labels),),
    "... three classes": (lambda t: _CLASSIFIER.fit(t.X, t.grades),),
    "`predict`, every row": (lambda t: t.fitted.predict(t.X), "fitted"),
    "`predict_interval`, every row": (lambda t: t.fitted.predict_interval(t.X), "fitted"),
    "`forecast`, 12 steps": (lambda t: t.fitted.forecast(t.future), "fitted"),
    "`advance`, 12 steps": (lambda t: t.fitted.advance(t.future, t.y[t.future.index]), "fitted"),
    "`drift_table`": (lambda t: t.fitted.drift_table(), "fitted"),
    "`save`": (lambda t: bw.save(t.fitted, t.saved), "fitted"),
    "`load`": (lambda t: bw.load(t.saved), "fitted"),
    "`PenalizedRegressor.fit`": (lambda t: bw.PenalizedRegressor("week").fit(t.X, t.y),),
    "`PenalizedClassifier.fit`": (lambda t: bw.PenalizedClassifier("week").fit(t.X, t.labels),),
    "`MaskedDesign.fit_transform`": (lambda t: bw.MaskedDesign("week").fit_transform(t.X),),
    "`KreinHistoryRegressor`, fit and 12 steps": (
        lambda t: bw.KreinHistoryRegressor("week").fit(t.X, t.y).predict(t.future),
    ),
    "`KreinHistoryClassifier`, fit and 12 steps": (
        lambda t: bw.KreinHistoryClassifier("week").fit(t.X, t.labels).predict(t.future),
    ),
    "`backtest`, Gaussian posterior": (lambda t: t.tested,),
    "`scoreboard`": (lambda t: bw.scoreboard(t.tested, by="time"), "tested"),
    "`differences`": (lambda t: bw.differences(t.tested), "tested"),
    "`leave_future_out`": (lambda t: bw.leave_future_out(t.tested), "tested"),
    "`compare`, three methods": (lambda t: t.compared,),
    "`to_html`": (lambda t: t.compared.to_html(scratch("page.html")), "compared"),
    "`bayes-wtk report`": (
        lambda t: command(
            "report", t.file, "--time", "week", "--target", "sales", "-o", scratch("page.html")
        ),
    ),
    "`bayes-wtk forecast`": (
        lambda t: command("forecast", t.saved, t.plan, "-o", scratch("out.csv")),
        "fitted",
    ),
}
SERIES_JOBS = {
    "`read_series`": (lambda s: bw.read_series(s.files[0]),),
    "`wtk_distance`": (lambda s: bw.wtk_distance(s.X[0], s.X[1], 0.3),),
    "`transport_plan`": (lambda s: bw.transport_plan(s.X[0], s.X[1], 0.3),),
    "`plot_alignment`": (
        lambda s: bw.plot_alignment(bw.transport_plan(*s.X[:2], 0.3)).savefig(scratch("a.png")),
    ),
    "`pairwise_wtk`, against 10": (lambda s: bw.pairwise_wtk(s.X, s.new[:10], window=0.3),),
    "`wtk_kernel`, against 10": (lambda s: bw.wtk_kernel(s.X, s.new[:10], window=0.3),),
    "`rconvolution_kernel`, against 10": (
        lambda s: bw.rconvolution_kernel(s.X, s.new[:10], window=0.3, base="rbf"),
    ),
    "`KreinSVC.fit`": (lambda s: bw.KreinSVC().fit(s.kernel, s.y), "kernel"),
    "`KreinSVR.fit`": (lambda s: bw.KreinSVR().fit(s.kernel, s.y), "kernel"),
    "`WTKClassifier`": (classify(bw.WTKClassifier()),),
    '... `protocol="paper"`': (classify(bw.WTKClassifier("paper")),),
    "`explain`": (lambda s: s.fitted.explain(s.new[0]), "fitted"),
    "`WTKFeatures`": (lambda s: bw.WTKFeatures().fit(s.X, s.y).transform(s.new),),
    "`BayesianWTKClassifier`": (classify(bw.BayesianWTKClassifier(random_state=0)),),
    "`RandomWalkSeriesClassifier`": (classify(bw.RandomWalkSeriesClassifier(random_state=0)),),
    "`PenalizedSeriesClassifier`": (classify(bw.PenalizedSeriesClassifier()),),
    "`bayes-wtk classify`": (lambda s: command("classify", *s.files, "-o", scratch("page.html")),),
}
STUDIES = {
    "tables": (Table, TABLE_JOBS, (104, 12), ["104 steps x 12 rows", "10x steps", "10x rows"]),
    "series": (Series, SERIES_JOBS, (45, 80), ["45 series x 80 steps", "10x series", "10x steps"]),
}


def seconds(data, work, needs=None) -> float:
    if needs is not None:
        getattr(data, needs)
    return timed(lambda: work(data))[0]


def rows(study: str, names: list[str]):
    make, jobs, (a, b), _ = STUDIES[study]
    warm_up, *sizes = (make(*size) for size in [(a // 3, b), (a, b), (10 * a, b), (a, 10 * b)])
    for name, job in jobs.items():
        if not names or any(part in name for part in names):
            seconds(warm_up, *job)
            yield name, *(f"{float(f'{seconds(data, *job):.2g}'):g}" for data in sizes)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for study in sys.argv[1:2] or STUDIES:
        print_table(["seconds", *STUDIES[study][3]], rows(study, sys.argv[2:]))
