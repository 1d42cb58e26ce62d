"""An ordinary DEAP script for symbolic regression, made fast by one change.

DEAP's algorithms score a generation with `toolbox.map(toolbox.evaluate, trees)`. A `map` that
hands all the trees to `gp.Population` leaves the rest of the script as it was.
"""

import math
import operator
import random
import time
from functools import partial

import numpy as np
from deap import algorithms, base, creator, tools
from deap import gp as deap

import gp

X = np.random.default_rng(0).uniform(-1, 1, (500, 1))
y = np.polyval([1, 1, 1, 1, 0], X[:, 0])

pset = deap.PrimitiveSet("MAIN", 1)
for function in operator.add, operator.sub, operator.mul:
    pset.addPrimitive(function, 2)
pset.addPrimitive(math.sin, 1)
pset.addEphemeralConstant("small", partial(random.randint, -2, 2))

creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", deap.PrimitiveTree, fitness=creator.FitnessMin)


def error(tree):
    function = deap.compile(tree, pset)
    rows = zip(X.tolist(), y.tolist(), strict=True)
    return (sum((function(*row) - target) ** 2 for row, target in rows) / len(y),)


def map_in_one_call(evaluate, trees):
    """The one change: score the whole generation in compiled code."""
    errors = gp.Population.from_trees(trees, pset).mean_squared_error(X, y)
    return [(value,) for value in np.nan_to_num(errors, nan=np.inf).tolist()]


def search(map_function):
    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("map", map_function)
    toolbox.register("evaluate", error)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", deap.cxOnePoint)
    toolbox.register(
        "mutate", deap.mutUniform, expr=partial(deap.genFull, min_=0, max_=2), pset=pset
    )
    for name in "mate", "mutate":
        toolbox.decorate(name, deap.staticLimit(operator.attrgetter("height"), 17))
    population = [creator.Individual(deap.genHalfAndHalf(pset, 1, 3)) for _ in range(300)]
    best = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, 0.6, 0.2, 20, halloffame=best, verbose=False)
    return best[0]


if __name__ == "__main__":
    map_in_one_call(error, [deap.PrimitiveTree(deap.genFull(pset, 1, 1))])  # Loads the kernels.
    for name, map_function in ("plain DEAP", map), ("gp.Population", map_in_one_call):
        start = time.perf_counter()
        tree = search(map_function)
        print(f"{name}: {time.perf_counter() - start:.2f} s, error {error(tree)[0]:.2g}: {tree}")
