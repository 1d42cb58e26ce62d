"""Copying chosen trees out of a population, in compiled code."""

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import kernel
from gp.breeding import empty_forest
from gp.operators import Tree, copy_nodes
from gp.population import Forest, Population


def gather(population: Population, indices: NDArray[np.intp]) -> Population:
    """`population[indices]`, without an index for every node: that costs more than breeding."""
    forest, sizes = population.forest, population.sizes[indices]
    taken = empty_forest(len(sizes), int(sizes.sum()), forest.values.shape[1])
    np.cumsum(sizes, out=taken.starts[1:])
    _copy_trees(forest, forest.starts[:-1][indices], taken)
    return Population(population.language, taken)


@kernel(_nrt=False)
def _copy_trees(forest: Forest, firsts: NDArray[np.int64], taken: Forest) -> None:
    source, target = Tree(forest.codes, forest.values), Tree(taken.codes, taken.values)
    for index, first in enumerate(firsts):
        at, end = taken.starts[index], taken.starts[index + 1]
        copy_nodes(source, first, first + end - at, target, at)
