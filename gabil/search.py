"""What the two searches have in common: their limits, and the steps of a generation."""

from dataclasses import dataclass
from functools import partial

from deap.base import Toolbox

from evosearch.budget import Budget, Clock
from evosearch.members import Scored
from gabil.encoding import Encoding
from gabil.hypotheses import Hypotheses
from gabil.rules import RuleList
from gabil.training import Training

_STEPS = ("populate", "evaluate", "select", "vary", "survive")


@dataclass
class Search:
    """The steps of `evosearch.evolve` for one table. Less fitness is better.

    Attributes:
        encoding: The table.
        size: Hypotheses on one island.
        max_rules: The limit on rules, not counting the default.
        max_conditions: The limit on conditions in all.
        threads: For scoring.
    """

    encoding: Encoding
    size: int
    max_rules: int
    max_conditions: int
    threads: int

    def toolbox(self) -> Toolbox:
        toolbox = Toolbox()
        for name in _STEPS:
            toolbox.register(name, getattr(self, name))
        toolbox.register("pack", Hypotheses.pack)
        toolbox.register("unpack", partial(Hypotheses.unpack, width=self.encoding.width))
        return toolbox

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        raise NotImplementedError

    def front(self, population: Scored, training: Training, clock: Clock) -> list[RuleList]:
        """The fittest hypothesis as a rule list, and then any others that are worth showing."""
        raise NotImplementedError
