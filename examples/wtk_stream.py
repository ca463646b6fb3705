"""Labelled series arrive over time, and the meaning of their shapes drifts.

Each simulated trace has a bump or a zigzag. At first the zigzag signals a fault; two years later
the bump does. WTKFeatures turns traces into columns, and their weights follow a random walk.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

import bayes_wtk as bw

rng = np.random.default_rng(0)
month = np.repeat(np.arange(24), 25)
is_zigzag = rng.random(len(month)) < 0.5
traces = 0.3 * rng.normal(size=(len(month), 60))
for trace, zigzag in zip(traces, is_zigzag, strict=True):
    start = rng.integers(50)
    trace[start : start + 8] += 2 * np.resize([1, -1] if zigzag else [1], 8)
fault = rng.random(len(month)) < expit(np.where(is_zigzag, 1, -1) * (3 - month / 4))

# Labels whose meaning drifts would mislead the weighting of the views, so the features get none.
past = month < 21
features = bw.WTKFeatures(n_components=3, n_landmarks=100).fit(traces[past])
table = pd.DataFrame(features.transform(traces), columns=["level", "first", "second"])
table = table.drop(columns="level").assign(month=month)

figure, axes = plt.subplots(figsize=(7, 3.5), layout="constrained")
for name, static in {"drifting": None, "static": "all"}.items():
    model = bw.RandomWalkClassifier("month", static=static, draws=2000, random_state=0)
    model.fit(table[past], fault[past])
    print(f"{name} weights: accuracy {model.score(table[~past], fault[~past]):.2f} on later months")
    risk = pd.Series(model.predict_proba(table)[:, 1])
    axes.plot(risk[is_zigzag].groupby(month[is_zigzag]).mean(), label=f"{name} weights")
axes.plot(expit(3 - np.arange(24) / 4), "k:", label="truth")
axes.axvspan(20.5, 23, color="0.92", label="forecast")
axes.set(xlabel="month", ylabel="probability that a zigzag is a fault")
axes.legend()
figure.savefig("wtk_stream.png", dpi=110)
