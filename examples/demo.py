"""What has driven US inflation, and how did that change? Writes report.html.

The data are quarterly figures for 1959 to 2009 from the Federal Reserve Bank of St. Louis and the
Bureau of Labor Statistics. They are in the public domain, and statsmodels ships them.
"""

import pandas as pd
from statsmodels.datasets import macrodata

import bayes_wtk as bw

macro = macrodata.load_pandas().data
macro.index = pd.period_range("1959Q1", periods=len(macro), freq="Q")
macro["growth"] = 400 * macro["realgdp"].pct_change()
macro = macro.iloc[1:].rename(
    columns={"infl": "inflation", "unemp": "unemployment", "tbilrate": "interest rate"}
)

# Each quarter is explained by what was known in the one before, so the last gives a forecast.
X = macro[["interest rate", "unemployment", "growth"]].shift(1, freq="Q").add_prefix("past ")
is_past = X.index <= macro.index[-1]

result = bw.compare(
    {
        "Posterior": bw.RandomWalkRegressor(random_state=0),
        "Penalized": bw.PenalizedRegressor(),
        "Kreĭn SVM": bw.KreinHistoryRegressor(),
    },
    X[is_past],
    macro.loc[X.index[is_past], "inflation"],
    future=X[~is_past],
)
result.to_html(
    "report.html",
    title="US inflation, and what led it by a quarter",
    notes=["From the Federal Reserve Bank of St. Louis and the Bureau of Labor Statistics."],
)
print(result.summary().round(2), "\nWrote report.html", sep="\n")
