from .operators import Variation as Variation
from .population import Population as Population
