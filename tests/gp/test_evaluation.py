"""The compiled evaluator, held against DEAP's compiler."""

import _thread
import ctypes
import math
import operator
import random
from functools import partial

import numpy as np
import pytest
from deap import gp as deap_gp
from hypothesis import given
from hypothesis import strategies as st

import gp
from gp.breeding import random_population
from gp.language import Language
from gp.numeric.machines import Callback
from gp.numeric.primitives import BUILT_IN

EDGES = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 1e-40, 88.5, 90.0, -100.0, 1e7, 3e38, -1e30]
EDGES += [np.inf, -np.inf, np.nan]


def oracle(trees, pset, X):
    with np.errstate(all="ignore"):
        rows = [deap_gp.compile(tree, pset)(*X.T) for tree in trees]
    return np.array([np.broadcast_to(row, len(X)) for row in rows])


def parse(pset, *texts):
    return gp.Population.from_trees(
        [deap_gp.PrimitiveTree.from_string(t, pset) for t in texts], pset
    )


def random_trees(functions, seed, count=40):
    language = Language(gp.primitive_set(functions, 3))
    rng = np.random.default_rng(seed)
    return random_population(language, count, gp.Variation(max_size=40), rng, depths=(0, 5))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("name", BUILT_IN)
def test_each_primitive_matches_numpy_at_the_edges_and_between(name, dtype, tolerance):
    rng = np.random.default_rng(0)
    edges = np.stack(np.meshgrid(EDGES, EDGES), axis=-1).reshape(-1, 2)
    spread = rng.normal(size=(3000, 2)) * 10.0 ** rng.integers(-3, 6, (3000, 1))
    X = np.concatenate([edges, spread]).astype(dtype)
    pset = gp.primitive_set([name], 2)
    population = parse(pset, f"{name}({', '.join(pset.arguments[: BUILT_IN[name].arity])})")
    found = population.evaluate(X)
    assert found.dtype == dtype
    # A power's error grows with its logarithm.
    tolerance *= 30 if name == "pow" else 1
    expected = oracle(population.to_trees(), pset, X)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-43)


@given(seed=st.integers(0, 2**32), rows=st.integers(1, 600), size=st.sampled_from([1, 1e3, 1e200]))
def test_arithmetic_equals_deap_to_the_bit(seed, rows, size):
    population = random_trees(["add", "sub", "mul", "div", "sqrt", "square", "min", "abs"], seed)
    X = np.random.default_rng(seed).normal(size=(rows, 3)) * size
    expected = oracle(population.to_trees(), population.language.pset, X)
    np.testing.assert_array_equal(population.evaluate(X), expected)


@given(seed=st.integers(0, 2**32), size=st.sampled_from([1, 30]))
def test_all_primitives_agree_with_deap(seed, size):
    population = random_trees(BUILT_IN, seed)
    X = np.random.default_rng(seed).normal(size=(50, 3)) * size
    expected = oracle(population.to_trees(), population.language.pset, X)
    agrees = np.isclose(population.evaluate(X), expected, rtol=1e-7, equal_nan=True)
    # NumPy's own vector code may differ in the last bit, which sin(exp(x)) magnifies.
    assert agrees.mean() > 0.98


def test_errors_are_weighted_and_the_same_on_any_number_of_threads():
    population = random_trees(["add", "mul", "log", "sin"], 0, count=3000)
    rng = np.random.default_rng(0)
    X, y, weights = rng.uniform(1, 2, (5000, 3)), rng.normal(size=5000), rng.random(5000)
    errors = population.mean_squared_error(X, y, weights)
    expected = np.average((population[:200].evaluate(X) - y) ** 2, axis=1, weights=weights)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(errors[:200], expected, rtol=1e-10)
    np.testing.assert_array_equal(errors, population.mean_squared_error(X, y, weights, n_jobs=2))


def test_a_plain_deap_set_with_its_own_functions_and_terminals():
    def protected_div(a, b):
        return a / b if b else 1

    pset = deap_gp.PrimitiveSet("main", 1)
    for function, arity in [(operator.add, 2), (protected_div, 2), (math.cos, 1)]:
        pset.addPrimitive(function, arity)
    pset.addTerminal(math.pi, "pi")
    pset.renameArguments(ARG0="x")
    population = parse(pset, "add(protected_div(6, x), cos(pi))")
    assert population.evaluate([[0], [2]]).tolist() == [[0, 2]]


def test_an_error_in_a_users_function_reaches_the_user():
    def broken(x):
        raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        parse(gp.primitive_set([broken], 1), "broken(ARG0)").evaluate([[1.0]])


def test_bad_input_names_the_cause():
    population = random_trees(["add"], 0)
    with pytest.raises(ValueError, match=r"\(rows, 3\)"):
        population.evaluate(np.ones((4, 2)))
    with pytest.raises(ValueError, match="each of 4 rows"):
        population.mean_squared_error(np.ones((4, 3)), np.ones(5))
    with pytest.raises(ValueError, match="Did you mean 'sqrt'"):
        gp.primitive_set(["sqr"], 1)
    with pytest.raises(ValueError, match="too many or too few"):
        gp.Population.from_trees(
            [population[np.argmax(population.sizes)][:-1]], population.language
        )


def test_ctrl_c_during_a_kernel_survives_its_next_call_to_python():
    callback = Callback(np.zeros(8), {})
    from_kernel = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(int(callback.table[1]))
    # No bytecode runs between these two, as none does in a kernel.
    steps = [_thread.interrupt_main, partial(from_kernel, (ctypes.c_double * 2)())]
    with pytest.raises(KeyboardInterrupt), callback.raising():
        list(map(operator.call, steps))


def test_only_populations_of_one_set_are_joined():
    def population(name):
        pset = gp.primitive_set([name], 1)
        tree = deap_gp.PrimitiveTree([pset.mapping[name], pset.mapping["ARG0"]])
        return gp.Population.from_trees([tree], pset)

    assert len(population("sin") + population("sin")) == 2
    with pytest.raises(ValueError, match="same primitive set"):
        population("sin") + population("cos")


def test_a_fraction_survives_in_a_set_of_whole_random_constants():
    pset = gp.primitive_set(["add"], 1, constants=False)
    pset.addEphemeralConstant("digit", partial(random.randint, 0, 9))
    tree = deap_gp.PrimitiveTree.from_string("add(0.5, 3)", pset)
    assert str(gp.Population.from_trees([tree], pset)[0]) == "add(0.5, 3)"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_primitives_of_three_arguments_are_evaluated(dtype):
    pset = gp.primitive_set(["add", "mul"], 2)
    pset.addPrimitive(lambda test, yes, no: yes if test > 0 else no, 3, "choose")
    pset.addTerminal(math.pi, "pi")
    population = random_population(Language(pset), 60, gp.Variation(), np.random.default_rng(0))
    trees, X = population.to_trees(), np.random.default_rng(0).normal(size=(9, 2)).astype(dtype)
    assert 0 < sum("choose" in str(tree) for tree in trees) < len(trees)
    expected = np.array([[deap_gp.compile(tree, pset)(*row) for row in X] for tree in trees])
    np.testing.assert_allclose(population.evaluate(X), expected, rtol=1e-4, atol=1e-5)
    errors = population.mean_squared_error(X, np.ones(9))
    np.testing.assert_allclose(errors, ((expected - 1) ** 2).mean(axis=1), rtol=1e-4)
    assert parse(pset, "choose(-1, 2, 3)").evaluate(X).tolist() == [[3] * 9]
