import numpy as np
import pytest

import gp
from gp.deap_engine import random_trees
from gp.gathering import gather


@pytest.mark.parametrize("indices", [[], [3], [9, 0, 0, -1, 4]])
def test_gathered_trees_keep_their_nodes_and_constants(cubic, indices):
    trees = random_trees(cubic[0], 10, gp.Variation(), np.random.default_rng(0))
    gathered = gather(gp.Population.from_trees(trees, cubic[0]), np.array(indices, np.intp))
    assert list(map(str, gathered.to_trees())) == [str(trees[index]) for index in indices]
