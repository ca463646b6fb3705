from .estimators import PenalizedClassifier as PenalizedClassifier
from .estimators import PenalizedRegressor as PenalizedRegressor
from .masked import MaskedDesign as MaskedDesign
from .series import PenalizedSeriesClassifier as PenalizedSeriesClassifier
