from .scoreboard import lead as lead
from .scoreboard import scoreboard as scoreboard
from .scores import crps as crps
