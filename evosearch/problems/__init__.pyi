from .graphs import GraphColouring as GraphColouring
from .graphs import GraphPartition as GraphPartition
from .job_shop import JobShop as JobShop
from .queens import Queens as Queens
from .salesman import TravellingSalesman as TravellingSalesman
from .tour_plot import plot_tour as plot_tour
from .tsplib import read_tsplib as read_tsplib
