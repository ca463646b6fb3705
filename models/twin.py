"""Give a textbook model the data and prior of a fitted estimator, to compare the two."""

import numpy as np
import pymc as pm

from models import (
    entity_effects,
    gaussian,
    logistic,
    multiclass,
    negative_binomial,
    poisson,
    student_t,
)
from models.walk import WalkPrior, centred

_BY_FAMILY = {
    "gaussian": gaussian,
    "student_t": student_t,
    "poisson": poisson,
    "negative_binomial": negative_binomial,
}
_MEDIANS = {
    "noise_scale": "noise_median",
    "nu": "nu_median",
    "dispersion": "dispersion_median",
    "entity_scale": "entity_median",
}


def twin_of(estimator, X, y, walk=centred) -> pm.Model:
    """Return the textbook model. Its weights are on the scaled features of `estimator.design_`.

    Times must be whole numbers of typical gaps apart.
    """
    design, prior, y = estimator.design_, estimator.prior_, np.asarray(y)
    rows, drifts = design.encode(X), design.drifts
    options = {to: getattr(prior, name) for name, to in _MEDIANS.items() if getattr(prior, name)}
    options |= {n: getattr(rows, n) for n in ("exposure", "trials") if getattr(rows, n) is not None}

    def scaled(name, keep):
        return prior.by_feature(name)[keep].astype(float) * design.scale[keep]

    if hasattr(estimator, "classes_"):
        module = logistic if len(estimator.classes_) == 2 else multiclass
        y = y if "trials" in options else np.searchsorted(estimator.classes_, y)
    elif rows.entity is None:
        module = _BY_FAMILY[estimator.family]
    else:
        module = entity_effects
        options |= {"entity": rows.entity, "x_static": rows.x[:, ~drifts]}
        means = np.array(
            [rows.x[rows.entity == e, 1:].mean(axis=0) for e in np.unique(rows.entity)]
        )
        options["entity_means"] = means - means.mean(axis=0)
        options["between_scale"] = scaled("initial_scale", slice(1, None))
        options["static_scale"] = scaled("initial_scale", ~drifts)
    fields = (scaled(name, drifts) for name in ("initial_mean", "initial_scale", "step_scale"))
    step = rows.position.round().astype(int)
    return module.build(rows.x[:, drifts], step, y, WalkPrior(*fields), walk=walk, **options)
