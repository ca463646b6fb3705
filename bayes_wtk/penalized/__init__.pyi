from .estimators import PenalizedClassifier as PenalizedClassifier
from .estimators import PenalizedRegressor as PenalizedRegressor
