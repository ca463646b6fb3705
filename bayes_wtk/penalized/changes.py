"""The table of a fit's change points."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayes_wtk.data.design import Design


def change_points(design: Design, path: np.ndarray, classes: np.ndarray | None) -> pd.DataFrame:
    """List the changes in a (steps, features, outputs) `path` of weights on the scaled features.

    The columns are `time` (the first step with the new weight), `feature`, `class` if there are
    `classes`, `before`, `after` and `change` in the user's units, and `effect`: the size of the
    change in the linear predictor for one standard deviation of the feature. The intercept's rows
    describe the level at `design.center`, so that a change of slope is listed once.
    """
    step, feature, output = np.nonzero(np.diff(path, axis=0))
    # A change cannot be dated before a feature has been seen to vary.
    dated = step >= design.first_varied[feature]
    step, feature, output = step[dated], feature[dated], output[dated]
    before, after = path[[step, step + 1], feature, output] / design.scale[feature]
    return pd.DataFrame(
        {
            "time": design.grid.labels[step + 1],
            "feature": np.array(design.features)[feature],
            **({} if classes is None else {"class": classes[output]}),
            "before": before,
            "after": after,
            "change": after - before,
            "effect": np.abs(after - before) * np.where(feature == 0, 1.0, design.spread[feature]),
        }
    )
