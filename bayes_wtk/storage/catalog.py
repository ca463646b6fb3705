"""The package's types that a file may hold, and the history of their fields.

A file knows a type only by its name here, so a class can move or be renamed freely. Its fields
cannot: adding, dropping, renaming or reinterpreting one needs an entry in `MIGRATIONS`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields as dataclass_fields
from importlib import import_module
from typing import Any

type Fields = dict[str, Any]

# Entry n takes a (name, fields) of format n + 1 to the next format. Inner values are already built.
MIGRATIONS: list[Callable[[str, Fields], tuple[str, Fields]]] = []

# Classes are imported when a file needs them, so that only posterior models load PyMC.
ESTIMATORS = {
    "BayesianWTKClassifier": "bayes.series.BayesianWTKClassifier",
    "ClippedSVC": "kernels.paper.ClippedSVC",
    "KreinHistoryClassifier": "kernels.history.KreinHistoryClassifier",
    "KreinHistoryRegressor": "kernels.history.KreinHistoryRegressor",
    "KreinSVC": "kernels.krein.KreinSVC",
    "KreinSVR": "kernels.krein.KreinSVR",
    "MaskedDesign": "penalized.masked.MaskedDesign",
    "PenalizedClassifier": "penalized.estimators.PenalizedClassifier",
    "PenalizedRegressor": "penalized.estimators.PenalizedRegressor",
    "PenalizedSeriesClassifier": "penalized.series.PenalizedSeriesClassifier",
    "RandomWalkClassifier": "bayes.estimators.RandomWalkClassifier",
    "RandomWalkRegressor": "bayes.estimators.RandomWalkRegressor",
    "RandomWalkSeriesClassifier": "bayes.series.RandomWalkSeriesClassifier",
    "WTKClassifier": "kernels.classifier.WTKClassifier",
    "WTKFeatures": "kernels.features.WTKFeatures",
}
PARTS = {
    "Cases": "kernels.history_kernel.Cases",
    "Convergence": "bayes.convergence.Convergence",
    "Design": "data.design.Design",
    "Family": "bayes.families.Family",
    "Fixed": "bayes.priors.Fixed",
    "LagRecords": "data.lags.Records",
    "Lags": "data.lags.Lags",
    "ManyViewKernel": "kernels.many_views.ManyViewKernel",
    "Panel": "kernels.panel.Panel",
    "PaperKernel": "kernels.paper.PaperKernel",
    "PenalizedWeights": "penalized.problem.Weights",
    "Prior": "bayes.priors.Prior",
    "Roles": "data.design.Roles",
    "RollingOrigin": "data.splits.RollingOrigin",
    "RowMetric": "kernels.history_kernel.RowMetric",
    "Rows": "data.design.Rows",
    "Slices": "kernels.view_distances.Slices",
    "Source": "data.columns.Source",
    "Subsequences": "transport.subsequences.Subsequences",
    "TableModel": "bayes.table_model.TableModel",
    "TimeGrid": "data.timegrid.TimeGrid",
    "TimeTerms": "data.time_terms.TimeTerms",
    "TrainingRows": "data.design.TrainingRows",
    "View": "kernels.views.View",
    "ViewTerm": "kernels.many_views._Term",
}
_PLACES = ESTIMATORS | PARTS
_NAMES = {f"bayes_wtk.{place}": name for name, place in _PLACES.items()}


def current_format() -> int:
    """Return the format version that this release writes."""
    return 1 + len(MIGRATIONS)


def migrate(name: str, fields: Fields, version: int) -> tuple[str, Fields]:
    """Bring a value of any earlier format up to date."""
    for step in MIGRATIONS[version - 1 :]:
        name, fields = step(name, fields)
    return name, fields


def name_of(value: Any) -> str | None:
    """Return the stored name of the value's class, if it has one. A subclass has none."""
    return _NAMES.get(f"{type(value).__module__}.{type(value).__qualname__}")


def take_apart(name: str, value: Any) -> Fields:
    """Return the fields from which `build` makes the value again."""
    if name == "Family":  # the rest of it is code
        return {"name": value.name}
    if name in ESTIMATORS or name == "RollingOrigin":
        return value.__getstate__()
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    return {field.name: getattr(value, field.name) for field in dataclass_fields(value)}


def build(name: str, fields: Fields) -> Any:
    """Undo `take_apart`."""
    path, _, class_name = _PLACES[name].rpartition(".")
    module = import_module(f"bayes_wtk.{path}")
    if name == "Family":
        return module.FAMILIES[fields["name"]]
    if name not in ESTIMATORS:
        return getattr(module, class_name)(**fields)
    estimator = getattr(module, class_name)()
    vars(estimator).update(fields)
    return estimator
