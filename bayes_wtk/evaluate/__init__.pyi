from .backtesting import backtest as backtest
from .elpd import leave_future_out as leave_future_out
from .scoreboard import differences as differences
from .scoreboard import lead as lead
from .scores import crps as crps
