"""Selection and survival on a grid of size against shape, which keeps a population varied."""

import numpy as np
from numpy.typing import NDArray

from evosearch.members import Scored
from evosearch.selection import tournament
from gp.population import Population

_SHAPE_OF_CODE = np.random.default_rng(0).integers(2**40, size=2**16)


def survivors(candidates: Scored, shapes: int) -> Scored:
    """The best tree of each size and shape. Trees made of the same nodes have the same shape."""
    trees: Population = candidates.members
    shape = np.add.reduceat(_SHAPE_OF_CODE[trees.forest.codes], trees.forest.starts[:-1]) % shapes
    order = candidates.ranking()
    order = order[: max(1, np.isfinite(candidates.fitness).sum())]
    _, first = np.unique((trees.sizes * shapes + shape)[order], return_index=True)
    return candidates.take(order[np.sort(first)])


def best_up_to_size(
    sizes: NDArray[np.int64], values: NDArray[np.float64], most: int
) -> NDArray[np.float64]:
    """For each size up to `most`, the least value among trees that are no larger."""
    least = np.full(most + 1, np.inf)
    np.minimum.at(least, sizes, values)
    return np.minimum.accumulate(least)


def front(scored: Scored) -> NDArray[np.intp]:
    """The members that are fitter than all smaller ones."""
    order = np.lexsort((scored.fitness, scored.members.sizes))
    best = np.minimum.accumulate(scored.fitness[order])
    return order[best < np.concatenate([[np.inf], best[:-1]])]


def parents(
    scored: Scored, count: int, rng: np.random.Generator, greed: tuple[float, int, int]
) -> NDArray[np.intp]:
    """Draw some parents by fitness, and the rest by how near they are to the best of their size."""
    share, by_fitness, by_size = greed
    sizes = scored.members.sizes
    with np.errstate(invalid="ignore"):
        behind = scored.fitness / best_up_to_size(sizes, scored.fitness, sizes.max())[sizes]
    n_fittest = int(share * count)
    fittest = tournament(-scored.fitness, n_fittest, rng, by_fitness)
    return rng.permutation(np.append(fittest, tournament(-behind, count - n_fittest, rng, by_size)))
