from .budget import Budget as Budget
from .loop import evolve as evolve
from .members import Scored as Scored
from .result import Interrupted as Interrupted
from .result import Result as Result
