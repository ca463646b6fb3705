from .design import Design as Design
from .series_files import read_series as read_series
from .simulate import make_random_walk as make_random_walk
from .splits import RollingOrigin as RollingOrigin
from .table_files import read_table as read_table
