"""Forecast CO₂ at Mauna Loa, after checking the intervals in a backtest. Writes forecast_co2.png.

The measurements are Keeling and Whorf's. They are in the public domain, and statsmodels ships them.
"""

import matplotlib.pyplot as plt
from statsmodels.datasets import co2

import bayes_wtk as bw

y = co2.load_pandas().data["co2"].resample("MS").mean().dropna()["1980":]
X = y.to_frame()[[]]  # only the dates
model = bw.RandomWalkRegressor(season=12, trend=True, random_state=0)

tested = bw.backtest({"Posterior": model}, X, y, horizon=12)
print(bw.scoreboard(tested).round(2), bw.differences(tested, "CRPS").round(2), sep="\n\n")
forecast = model.fit(X, y).forecast(24)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), width_ratios=[2, 1], layout="tight")
left.plot(y["1996":], "k.-", linewidth=0.6, markersize=3)
left.plot(forecast["time"], forecast["prediction"])
left.fill_between(forecast["time"], forecast["lower"], forecast["upper"], alpha=0.25)
left.set(title="Forecast, with its 90% interval", ylabel="CO₂ (ppm)")
bw.scoreboard(tested, by="horizon")["CRPS"].unstack().plot(ax=right, marker=".", ylim=0)
right.set(title="Backtest", xlabel="months ahead", ylabel="CRPS (ppm)")
figure.savefig("forecast_co2.png", dpi=150)
