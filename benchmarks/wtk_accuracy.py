"""Test accuracy of WTKClassifier on the archive's sets, beside the published figures.

DATA holds series/NAME/NAME_TRAIN.*, NAME_TEST.* and published_accuracy.csv. Results are kept in
--results as they come, so an interrupted run continues; delete that file to measure again.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import studentized_range
from sklearn.metrics import log_loss

from bayes_wtk import WTKClassifier
from benchmarks.harness import print_table
from benchmarks.wtk_data import load, set_names

PUBLISHED = {
    "WTK_default_split_2015": "WTK, published",
    "MiniRocket_default_split_2018": "MiniRocket",
    "HC2_default_split_2018": "HIVE-COTE 2",
    "DTW1NN_default_split_2018": "DTW 1-NN",
}


def measure(data: Path, path: Path, protocols: list[str], n_jobs: int | None) -> dict:
    results = json.loads(path.read_text()) if path.exists() else {}
    for protocol in protocols:
        for name in set_names(data):
            if protocol in results.setdefault(name, {}):
                continue
            X, y, X_test, y_test = load(data, name)
            model = WTKClassifier(protocol, n_jobs=n_jobs).fit(X, y)
            probabilities = model.predict_proba(X_test)
            results[name][protocol] = {
                "accuracy": np.mean(model.classes_[probabilities.argmax(axis=1)] == y_test),
                "confidence": probabilities.max(axis=1).mean(),
                "log loss": log_loss(y_test, probabilities, labels=model.classes_),
            }
            path.write_text(json.dumps(results))
    return results


def critical_difference_diagram(ranks: pd.Series, n_sets: int) -> Figure:
    """Bars join the methods that Nemenyi's test at 5% does not tell apart."""
    ranks, k = ranks.sort_values(), len(ranks)
    difference = studentized_range.ppf(0.95, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n_sets))
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(ranks, range(k), "o", color="#0072b2", zorder=3)
    reached = 0
    for first, rank in enumerate(ranks):
        last = int(np.sum(ranks <= rank + difference)) - 1
        if last > max(first, reached):
            axes.plot([rank, ranks.iloc[last]], [k + 0.4 * first] * 2, color="#222222", linewidth=3)
            reached = last
    axes.vlines(ranks, range(k), 1.3 * k, color="#bbbbbb", linewidth=0.5)
    axes.set_yticks(range(k), [f"{name} ({rank:.2f})" for name, rank in ranks.items()])
    axes.set_xlabel(f"mean rank on {n_sets} sets (critical difference {difference:.2f})")
    axes.set(xlim=(1, k), ylim=(1.35 * k, -0.7))
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--protocols", nargs="+", default=["default", "paper"])
    parser.add_argument("--results", type=Path, default=Path("wtk_accuracy.json"))
    parser.add_argument("--figure", type=Path, default=Path("wtk_ranks.png"))
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    results = measure(args.data, args.results, args.protocols, args.jobs)
    scores = {
        protocol: pd.DataFrame({name: row[protocol] for name, row in results.items()}).T
        for protocol in args.protocols
    }
    published = pd.read_csv(args.data / "published_accuracy.csv", index_col="dataset")
    # Where the split changed in 2018, the sets here have the older one.
    published.loc[~published["same_split_2015_2018"], list(PUBLISHED)[1:]] = np.nan
    table = pd.DataFrame({protocol: frame["accuracy"] for protocol, frame in scores.items()})
    table = table.join(published[list(PUBLISHED)].rename(columns=PUBLISHED))
    common = table.dropna()
    ranks = common.round(4).rank(axis=1, ascending=False).mean()
    table.loc[f"mean of the {len(common)} full rows"] = common.mean()
    table.loc["mean rank"] = ranks
    cells = table.map("{:.3f}".format).replace("nan", "")
    print_table(["Set", *table.columns], cells.itertuples())
    for protocol, frame in scores.items():
        print(f"\n{protocol}, means over all sets: {frame.mean().round(3).to_dict()}")
    critical_difference_diagram(ranks, len(common)).savefig(args.figure, dpi=110)


if __name__ == "__main__":
    main()
