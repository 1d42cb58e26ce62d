from .numeric.primitives import primitive_set as primitive_set
from .operators import Variation as Variation
from .population import Population as Population
