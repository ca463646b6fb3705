"""Wasserstein distances and classifiers, beside the same work done with POT and scikit-learn.

DATA holds series/NAME/NAME_TRAIN.* and NAME_TEST.*. Compilation is left out of every timing.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from bayes_wtk import KreinHistoryRegressor, WTKClassifier, make_random_walk, pairwise_wtk
from benchmarks.harness import print_table, timed
from benchmarks.wtk_data import load, pot_distances, set_names

FRACTIONS = (0.5, 0.3, 0.1)
POT_SECONDS = 0.6  # for each set and window; it decides how many pairs both sides get


def speedup(X: list, Y: list, window: int) -> float:
    pair_seconds = timed(partial(pot_distances, X[:2], Y[:2], window))[0] / 4
    side = max(5, int(np.sqrt(POT_SECONDS / pair_seconds)))
    X, Y = (Z[:: max(1, len(Z) // side)][:side] for Z in (X, Y))
    theirs, expected = timed(partial(pot_distances, X, Y, window))
    ours, distances = timed(partial(pairwise_wtk, X, Y, window=window, n_jobs=1), repeats=2)
    # POT expands the square, and so loses digits.
    np.testing.assert_allclose(distances, expected, rtol=1e-5, atol=1e-6)
    return theirs / ours


def distances(data: Path) -> None:
    """One core each, on the same pairs. With unequal lengths, fractions are of the shortest."""
    ratios: dict[str, list[float]] = {"equal": [], "unequal": []}

    def rows() -> Iterator[tuple]:
        for name in set_names(data):
            X, _, Y, _ = load(data, name)
            lengths = [series.shape[-1] for series in (*X, *Y)]
            row = [speedup(X, Y, max(1, round(part * min(lengths)))) for part in FRACTIONS]
            ratios["equal" if min(lengths) == max(lengths) else "unequal"] += row
            yield name, "-".join(map(str, sorted({min(lengths), max(lengths)}))), *row

    with threadpool_limits(1):
        print_table(["Set", "Length", *(f"x POT, window {part:.0%}" for part in FRACTIONS)], rows())
    for kind, values in ratios.items():
        print(f"{kind} lengths: geometric mean {gmean(values):.1f}, least {min(values):.1f}")


def cores(data: Path) -> None:
    def row(name: str) -> tuple:
        X, _, Y, _ = load(data, name)
        work = partial(pairwise_wtk, X, Y, window=round(0.1 * min(map(len, X))))
        one, two = (timed(partial(work, n_jobs=n_jobs), repeats=3)[0] for n_jobs in (1, 2))
        return name, one, two, one / two

    names = ["GunPoint", "ECG200", "ArrowHead", "PickupGestureWiimoteZ"]
    print_table(["Set", "One core (s)", "Two cores (s)", "Ratio"], map(row, names))


def pot_protocol(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    folds, best = list(StratifiedKFold(5).split(X, y)), -1.0
    for window in (round(part * X.shape[1]) for part in FRACTIONS):
        matrix = pot_distances(X, None, window)
        for gamma in 10.0 ** np.arange(-4, 2):
            values, vectors = np.linalg.eigh(np.exp(-gamma * matrix))
            kernel = (vectors * values.clip(0)) @ vectors.T
            for C in 10.0 ** np.arange(-3, 6):
                svm = SVC(C=C, kernel="precomputed")
                score = np.mean(
                    [svm.fit(kernel[a][:, a], y[a]).score(kernel[b][:, a], y[b]) for a, b in folds]
                )
                if score > best + 1e-9:
                    best, chosen = score, (svm.fit(kernel, y), window, gamma)
    svm, window, gamma = chosen
    return svm.predict(np.exp(-gamma * pot_distances(X_test, X, window)))


def fit_and_predict(model: object, X: object, y: np.ndarray, X_test: object) -> np.ndarray:
    return model.fit(X, y).predict(X_test)


def classifiers(data: Path) -> None:
    """Fit and predict, each with its default use of the cores."""

    def row(name: str) -> tuple:
        split = load(data, name)[:3]
        theirs, expected = timed(partial(pot_protocol, *split))
        paper, predicted = timed(partial(fit_and_predict, WTKClassifier("paper"), *split))
        default, _ = timed(partial(fit_and_predict, WTKClassifier(), *split))
        is_same = np.array_equal(predicted, expected)
        return name, theirs, paper, theirs / paper, is_same, default, theirs / default

    header = ["Set", "POT (s)", "paper (s)", "Ratio", "Same predictions", "default (s)", "Ratio"]
    print_table(header, map(row, ["GunPoint", "ECG200", "ArrowHead"]))


def scale(_: Path) -> None:
    """Fit, and predict as many cases again (for tables, the last tenth of the steps)."""

    def rows() -> Iterator[tuple]:
        rng = np.random.default_rng(0)
        for n_series, length in [(100, 150), (1000, 150), (10_000, 150), (100, 1500)]:
            y = np.arange(2 * n_series) % 2
            X = rng.normal(size=(len(y), length)) + np.sin(np.outer(1 + y / 20, range(length)) / 5)
            split = X[:n_series], y[:n_series], X[n_series:]
            seconds, _ = timed(partial(fit_and_predict, WTKClassifier(), *split))
            yield "WTKClassifier", f"{n_series:,} series of {length:,} steps", seconds
        for n_steps, rows_per_step in product((400, 4000), (1, 10)):
            X, y, _ = make_random_walk(n_steps, rows_per_step, 5, step_scale=0.1, random_state=0)
            past = X["time"] < 0.9 * n_steps
            model = KreinHistoryRegressor("time")
            seconds, _ = timed(partial(fit_and_predict, model, X[past], y[past], X[~past]))
            yield "KreinHistoryRegressor", f"{len(X):,} rows in {n_steps:,} steps", seconds

    print_table(["Estimator", "Data", "Seconds"], rows())


def main() -> None:
    parts = {part.__name__: part for part in (distances, cores, classifiers, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=parts)
    args = parser.parse_args()
    for warm_up in ([np.arange(9.0)] * 2, [np.arange(9.0), np.arange(8.0)]):
        pairwise_wtk(warm_up, window=5)
        pot_distances(warm_up, None, 5)
    for name in args.parts or parts:
        parts[name](args.data)
        print()


if __name__ == "__main__":
    main()
