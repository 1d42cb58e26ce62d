"""MAP-Elites on a grid of size against shape, which keeps a population varied."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import kernel
from evosearch.members import Scored
from evosearch.pareto import pareto_front
from evosearch.selection import tournament
from evosearch.state import Turn
from evosearch.streams import scramble

_TOURNAMENT = 4


@dataclass(frozen=True, kw_only=True)
class Niches:
    """The loop's steps `select` and `survive`.

    Attributes:
        n_parents: How many to draw in each generation.
        shapes: The niches for each size. Trees made of the same nodes have the same shape.
        by_fitness: The share of parents drawn by fitness, and not by their standing in their size.
    """

    n_parents: int
    shapes: int
    by_fitness: float

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        sizes, rng = scored.members.sizes, turn.rng
        with np.errstate(invalid="ignore"):
            behind = scored.fitness / best_up_to_size(sizes, scored.fitness, sizes.max())[sizes]
        n_fittest = int(self.by_fitness * self.n_parents)
        fittest = tournament(-scored.fitness, n_fittest, rng, _TOURNAMENT)
        others = tournament(-behind, self.n_parents - n_fittest, rng, _TOURNAMENT)
        return rng.permutation(np.append(fittest, others))

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        return self.elites(old.join(children))

    def elites(self, candidates: Scored) -> Scored:
        """The best tree of each size and shape."""
        codes, _, starts = candidates.members.forest
        kept = _best_by_cell(codes, starts, candidates.fitness, self.shapes)
        return candidates.take(kept) if len(kept) else candidates.best()


@kernel
def _best_by_cell(
    codes: NDArray[np.uint16], starts: NDArray[np.int64], fitness: NDArray[np.float64], shapes: int
) -> NDArray[np.int64]:
    cells = np.full((np.diff(starts).max() + 1) * shapes, -1)
    for tree in range(len(fitness)):
        if fitness[tree] < np.inf:
            shape = np.uint64(0)
            for code in codes[starts[tree] : starts[tree + 1]]:
                shape += scramble(np.uint64(code))
            cell = (starts[tree + 1] - starts[tree]) * shapes + np.int64(
                shape >> np.uint64(8)
            ) % shapes
            if cells[cell] < 0 or fitness[tree] < fitness[cells[cell]]:
                cells[cell] = tree
    return cells[cells >= 0]


def best_up_to_size(
    sizes: NDArray[np.int64], values: NDArray[np.float64], most: int
) -> NDArray[np.float64]:
    """For each size up to `most`, the least value among trees that are no larger."""
    least = np.full(most + 1, np.inf)
    np.minimum.at(least, sizes, values)
    return np.minimum.accumulate(least)


def front(scored: Scored) -> NDArray[np.intp]:
    """The members that are fitter than all smaller ones."""
    return pareto_front(scored.members.sizes, scored.fitness)
