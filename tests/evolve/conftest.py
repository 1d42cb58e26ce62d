import operator
import random
from functools import partial

import numpy as np
import pytest
from deap.gp import PrimitiveSet, PrimitiveSetTyped, compile

POINTS = np.linspace(-1, 1, 11)


def arithmetic_set(name="MAIN", n_inputs=1, constant=None):
    pset = PrimitiveSet(name, n_inputs)
    for function in operator.add, operator.sub, operator.mul:
        pset.addPrimitive(function, 2)
    if constant:
        pset.addEphemeralConstant("constant", constant)
    return pset


@pytest.fixture
def arithmetic():
    return arithmetic_set


@pytest.fixture
def cubic():
    """A set with random floats, and the error from x³ + x as a closure that workers can take."""
    pset, points = arithmetic_set(constant=partial(random.uniform, -1, 1)), POINTS

    def error(tree):
        return np.abs(compile(tree, pset)(points) - points**3 - points).sum()

    return pset, error


@pytest.fixture
def typed():
    """DEAP's own generators fail here: no primitive gives a str, and no terminal is a float."""
    pset = PrimitiveSetTyped("typed", [str], float)
    pset.addPrimitive(len, [str], int)
    pset.addPrimitive(operator.add, [int, int], int)
    pset.addPrimitive(operator.mul, [float, int], float)
    pset.addPrimitive(float, [int], float, name="real")
    pset.addEphemeralConstant("digit", partial(random.randint, 0, 9), int)
    pset.addEphemeralConstant("word", partial(random.choice, ["it's", "a, b", ""]), str)
    return pset, lambda tree: abs(compile(tree, pset)("abc") - 1009)
