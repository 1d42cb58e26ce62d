"""What the searches for a rule list have in common: their limits, and the steps of a generation."""

from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from deap.base import Toolbox

from evosearch.control.budget import Budget, Clock
from evosearch.members import Scored
from evosearch.toolbox import toolbox_of
from gabil.data.encoding import Clause, Encoding, Resolution
from gabil.kernels.breeding import Rates
from gabil.kernels.hypotheses import Bits, Hypotheses
from gabil.searches.finishing import Finisher


@dataclass
class ListSearch:
    """The steps of `evosearch.evolve` for one table. Less fitness is better.

    Attributes:
        encoding: The table.
        size: Hypotheses on one island.
        max_rules: The limit on rules, not counting the default.
        max_conditions: The limit on conditions in all.
        threads: For scoring.
        rates: How often each operator is applied.
        starts: Hypotheses to put in the first generation.
    """

    # The defaults of each kind of search.
    MAX_RULES: ClassVar[int]
    RESOLUTION: ClassVar[Resolution]
    RATES: ClassVar[Rates]

    encoding: Encoding
    size: int
    max_rules: int
    max_conditions: int
    threads: int
    rates: Rates
    starts: list[Bits] = field(default_factory=list)

    def toolbox(self) -> Toolbox:
        unpack = partial(Hypotheses.unpack, width=self.encoding.width)
        return toolbox_of(self, pack=Hypotheses.pack, unpack=unpack)

    @staticmethod
    def default_size(encoding: Encoding) -> int:
        raise NotImplementedError

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        raise NotImplementedError

    def front(self, population: Scored, finisher: Finisher, clock: Clock) -> list[list[Clause]]:
        """The list to use, and then any others that are worth showing."""
        raise NotImplementedError
