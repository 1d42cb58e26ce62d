"""Populations as the loop sees them: sized collections that can be indexed and joined.

A population is a list, a NumPy array with one member to a row, or any object with `len`,
indexing by an integer and by an array of integers, and `+` to join two.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


def take(members: Any, indices: NDArray[np.intp]) -> Any:
    return [members[i] for i in indices] if isinstance(members, list) else members[indices]


def join(first: Any, second: Any) -> Any:
    return np.concatenate([first, second]) if isinstance(first, np.ndarray) else first + second


class Scored(NamedTuple):
    """A population and each member's fitness."""

    members: Any
    fitness: NDArray[np.float64]

    def take(self, indices: NDArray[np.intp]) -> "Scored":
        return Scored(take(self.members, indices), self.fitness[indices])

    def join(self, other: "Scored") -> "Scored":
        return Scored(join(self.members, other.members), join(self.fitness, other.fitness))

    def ranking(self, maximize: bool = False) -> NDArray[np.intp]:
        """Indices from the best member to the worst, with NaN last."""
        return np.argsort(-self.fitness if maximize else self.fitness, kind="stable")

    def best(self, maximize: bool = False) -> "Scored":
        """The first of the best members, as a population of one."""
        cost = -self.fitness if maximize else self.fitness
        first = cost.argmin(0, keepdims=True)  # Finds NaN first, if there is any.
        return self.take(self.ranking(maximize)[:1] if np.isnan(cost[first[0]]) else first)
