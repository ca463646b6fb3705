from .building_block import random_walk_weights as random_walk_weights
from .convergence import Convergence as Convergence
from .estimators import RandomWalkClassifier as RandomWalkClassifier
from .estimators import RandomWalkRegressor as RandomWalkRegressor
from .priors import Fixed as Fixed
from .priors import Prior as Prior
from .series import BayesianWTKClassifier as BayesianWTKClassifier
from .series import RandomWalkSeriesClassifier as RandomWalkSeriesClassifier
