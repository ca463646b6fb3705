"""Why penalize increments? Ten weights over 50 steps, of which three move. Writes two figures.

A static fit fails step by step. An L2, L1 or elastic-net penalty on the increments recovers the
paths. Most increments are exactly zero: the default holds the seven constant weights flat, and an
L1 part also zeroes the small moves of the other three. The posterior adds a band.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import f1_score, r2_score

import bayes_wtk as bw

L1_RATIOS = {"L2": 0.0, "L1": 1.0, "Elastic net": 0.5}
COLORS = {"Static": "0.55", "L2": "#0072B2", "L1": "#D55E00", "Elastic net": "#009E73"}
WIDTHS = {"Static": 1.5, "L2": 3.5, "L1": 2.0, "Elastic net": 0.8}  # The fits often coincide.
SHOWN = ["x0", "x1", "x2", "x3"]


def tell(title, simulation, penalized, posterior, score, score_name):
    X, y, truth = simulation
    train = np.arange(len(X)) % 2 == 0  # Half of each step's rows are held out.
    fits = {"Static": penalized("time", static="all")}
    fits |= {name: penalized("time", l1_ratio=ratio) for name, ratio in L1_RATIOS.items()}
    for fit in fits.values():
        fit.fit(X[train], y[train])
    draws = posterior.fit(X[train], y[train]).idata_["posterior/weights"]
    band = draws.quantile([0.05, 0.95], ("chain", "draw"))

    layout = [["score", "score", "zeros", "zeros"], SHOWN]
    figure, axes = plt.subplot_mosaic(layout, figsize=(13, 7), layout="constrained")
    figure.suptitle(title)
    time, by_step = truth["time"], X[~train].groupby("time")
    for name, fit in fits.items():
        scores = [score(y[rows.index], fit.predict(rows)) for _, rows in by_step]
        axes["score"].plot(time, scores, color=COLORS[name], lw=WIDTHS[name], label=name)
        print(f"{name:12} median {score_name} {np.median(scores):.3f}, zeros {fit.sparsity_:.0%}")
        for feature in SHOWN:
            path = fit.weights_.sel(feature=feature)
            axes[feature].plot(time, path, color=COLORS[name], lw=WIDTHS[name])
    axes["score"].set(title=f"{score_name} on each step's held-out rows", xlabel="step")
    axes["score"].set_ylim(max(axes["score"].get_ylim()[0], -1), 1.05)

    for feature in SHOWN:
        ax, true = axes[feature], truth.sel(feature=feature)
        limits = band.sel(feature=feature).to_numpy()
        ax.fill_between(time, *limits, color="#CC79A7", alpha=0.35, lw=0, label="90% posterior")
        ax.plot(time, true, "k.", ms=4, label="Truth")
        ax.set(title=f"{feature} ({'moves' if np.ptp(true.data) else 'constant'})", xlabel="step")
    axes[SHOWN[0]].set_ylabel("weight")
    handles = [axes[name].get_legend_handles_labels()[0] for name in ("score", SHOWN[0])]
    figure.legend(handles=[*handles[0], *handles[1]], loc="outside lower center", ncols=6)

    increments = fits["L1"].increments_.drop_sel(feature="intercept")[1:]
    cells = increments.where(increments != 0).T
    most = float(abs(increments).max())
    mesh = axes["zeros"].pcolormesh(
        cells["time"], cells["feature"], cells, cmap="coolwarm", vmin=-most, vmax=most
    )
    zeros = float((increments == 0).mean())
    axes["zeros"].set(title=f"L1 increments: {zeros:.0%} are exactly zero (blank)", xlabel="step")
    figure.colorbar(mesh, label="increment")
    figure.savefig(f"penalized_{title.lower()}.png", dpi=110)
    print(f"Wrote penalized_{title.lower()}.png")


tell(
    "Regression",
    bw.make_random_walk(50, 200, 10, step_scale=(2, 3, 4), noise_scale=15, random_state=0),
    bw.PenalizedRegressor,
    bw.RandomWalkRegressor("time", random_state=0),
    r2_score,
    "R²",
)
tell(
    "Classification",
    bw.make_random_walk(50, 200, 10, step_scale=(1, 2, 1), family="bernoulli", random_state=0),
    bw.PenalizedClassifier,
    bw.RandomWalkClassifier("time", random_state=0),
    f1_score,
    "F1",
)
