from .distances import TransportPlan as TransportPlan
from .distances import pairwise_wtk as pairwise_wtk
from .distances import transport_plan as transport_plan
from .distances import wtk_distance as wtk_distance
