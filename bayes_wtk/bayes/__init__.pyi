from .convergence import Convergence as Convergence
from .estimators import RandomWalkClassifier as RandomWalkClassifier
from .estimators import RandomWalkRegressor as RandomWalkRegressor
from .priors import Fixed as Fixed
from .priors import Prior as Prior
