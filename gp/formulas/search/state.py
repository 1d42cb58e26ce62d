"""What an island of the main search remembers from one generation to the next."""

import math

import numpy as np

from evosearch.memory import Memory
from gp.forest import Forest
from gp.formulas.objective.losses import Floats
from gp.operators import Tree


class Records(Memory):
    """What depends on how trees are scored, and is forgotten when that changes.

    Attributes:
        least_loss: For each size, the least loss of any tree that is no larger.
        closest: The tree with the least loss of all, which is `closest_loss`.
        flawless: The last generation's fittest tree with no error that the arithmetic can see.
        cutoffs: The race's cutoffs, and `known` the losses that mark a twin. See `Effort`.
    """

    least_loss: Floats | None = None
    closest: Tree | None = None
    closest_loss: float = math.inf
    flawless: Tree | None = None
    flawless_fitness: float = math.inf
    checked_fitness: float = math.inf
    cutoffs: Floats | None = None
    known: Floats | None = None

    def forget(self) -> None:
        for name in Records.__annotations__:
            setattr(self, name, None)


class State(Memory):
    """The rest.

    Attributes:
        weights: The rows' weights under the noise model in use, if not the sample's own.
        loss_factor: Times a loss under those weights, a loss under even noise that is as likely.
        in_float64: Whether the search has outgrown float32.
        leaders: The best formula under each noise model, at the last review.
        proposals: The best formulas that proposers gave, as they spelled them.
        exact: A tree that fits exactly.
        last_generation: When the search ends, once it has an exact or all but exact tree.
        plain_loss: The loss in the table's units of the tree whose fitness is `plain_fitness`.
    """

    weights: Floats | None = None
    loss_factor: float = 1.0
    in_float64: bool = False
    reviews: int = 0
    next_review: int = 2
    reviewed_fitness: float = math.inf
    leaders: Forest | None = None
    proposals: Forest | None = None
    exact: Tree | None = None
    last_generation: float = math.inf
    plain_loss: float = math.nan
    plain_fitness: float = math.nan

    def forests(self) -> list[Forest]:
        """The trees that are kept outside the population, the exact one first."""
        forests = [self.leaders, self.proposals]
        if self.exact:
            forests.insert(0, Forest(*self.exact, np.array([0, len(self.exact.codes)], np.int64)))
        return [forest for forest in forests if forest]
