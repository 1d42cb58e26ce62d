import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gp
from evosearch import Interrupted
from gp.boolean import memetic
from gp.boolean.tables import all_inputs


def number(bits):
    return bits @ 2 ** np.arange(bits.shape[1])


def multiplexer(X, address_bits):
    return X[np.arange(len(X)), address_bits + number(X[:, :address_bits])]


def solve(X, y, *arguments, **options):
    return gp.evolve_boolean(X, y, *arguments, **{"random_state": 0, "generations": 1} | options)


@pytest.mark.parametrize(
    ("k", "function", "most_nodes"),
    [
        (5, lambda X: X.sum(axis=1) % 2 == 0, 63),
        (11, lambda X: multiplexer(X, 3), 60),
        (8, lambda X: (number(X[:, :4]) + number(X[:, 4:])) & 8 > 0, 70),
        (8, lambda X: number(X[:, :4]) > number(X[:, 4:]), 40),
        (5, lambda X: X.sum(axis=1) >= 3, 29),
        (12, lambda X: number(X) == 0xA5F, 25),
    ],
    ids=["even-5", "multiplexer", "adder", "comparator", "majority", "one true row"],
)
def test_one_generation_finds_a_small_solution(assert_solves, k, function, most_nodes):
    X = all_inputs(k)
    result = solve(X, function(X))
    assert_solves(result, X, function(X))
    assert result.size == len(result.trees[0]) <= most_nodes
    assert {node.name for node in result.trees[0] if node.arity} <= {"AND", "OR", "NAND", "NOR"}


def test_adfs_make_even_11_small(assert_solves):
    X, y = gp.even_parity(11)
    result = solve(X, y, adfs=True, generations=2)
    assert_solves(result, X, y)
    assert result.size <= 60
    names = [pset.name for pset in result.psets]
    assert names == ["MAIN", *(f"ADF{n}" for n in reversed(range(len(names) - 1)))]
    for place, tree in enumerate(result.trees):
        assert {n.name for n in tree if n.name.startswith("ADF")} <= set(names[place + 1 :])


def test_a_partial_table_of_many_inputs_generalises():
    X = np.random.default_rng(0).random((3000, 40)) < 0.5
    y = multiplexer(X[:, 30:], 2)
    result = solve(X[:300], y[:300], population_size=3)
    assert np.array_equal(result.predict(X), y)


def test_a_table_with_no_structure_is_solved_and_then_shrunk(assert_solves, monkeypatch):
    monkeypatch.setattr(memetic, "LARGE", 80)
    X, y = all_inputs(7), np.random.default_rng(0).random(128) < 0.5
    result = solve(X, y, population_size=1, generations=2)
    assert_solves(result, X, y)
    expanded, shrunk = result.logbook.select("size")
    assert shrunk < 0.75 * expanded


@pytest.mark.parametrize(
    ("X", "y", "size"),
    [
        ([[0], [1]], [0, 1], 1),
        ([[0], [1]], [1, 0], 3),
        ([[0], [1]], [1, 1], 5),
        (all_inputs(3), [0] * 8, 5),
        ([[1, 0]], [1], 1),
        ([[1, 0], [1, 0], [0, 0]], [1, 1, 0], 1),
    ],
)
def test_trivial_tables_get_their_smallest_tree(assert_solves, X, y, size):
    result = solve(X, y, generations=None)
    assert_solves(result, X, y)
    assert (result.size, result.stopped_by) == (size, "shrunk")


@pytest.mark.parametrize(
    ("functions", "size"), [("xor, xnor", 7), (["NAND"], 80), ("AND OR NOT", 45), ("IF,NOT", 45)]
)
def test_other_gates(assert_solves, functions, size):
    X, y = gp.even_parity(4)
    result = solve(X, y, functions, population_size=4)
    assert_solves(result, X, y)
    assert result.size <= size


def test_gates_that_cannot_make_the_table_give_the_fewest_errors():
    result = solve(*gp.even_parity(2), ("AND", "OR"), generations=3)
    assert (result.errors, result.stopped_by) == (1, "generations")


@pytest.mark.parametrize("adfs", [False, True])
@pytest.mark.parametrize("max_size", [1, 2, 15])
def test_max_size_holds(by_deap, max_size, adfs):
    X, y = gp.even_parity(4)
    result = solve(X, y, max_size=max_size, adfs=adfs, generations=2, population_size=3)
    assert max(map(len, result.trees)) <= max_size
    wrong = np.count_nonzero(by_deap(result.trees, result.psets, X) != y)
    assert wrong == result.errors == result.logbook[-1]["errors"]


@pytest.mark.parametrize(("shrink", "generations", "reason"), [(0, 1, "target"), (2, 3, "shrunk")])
def test_shrink_says_how_long_to_go_on(shrink, generations, reason):
    result = solve(*gp.even_parity(3), shrink=shrink, generations=None)
    assert (result.size, result.generations, result.stopped_by) == (19, generations, reason)


def test_no_time_at_all_still_gives_a_program():
    result = solve(*gp.even_parity(12), max_time=1e-9, generations=None)
    assert (result.stopped_by, result.generations, result.errors) == ("max_time", 1, 2048)


def test_deaps_operators_can_breed_it(assert_solves):
    X, y = gp.even_parity(3)
    assert_solves(solve(X, y, engine="deap", adfs=True, generations=2), X, y)


def test_the_seed_alone_fixes_the_result():
    def run(n_jobs, seed=0):
        options = {"adfs": True, "generations": 2, "population_size": 4}
        result = solve(*gp.even_parity(4), n_jobs=n_jobs, random_state=seed, **options)
        return str(result), result.evaluations

    before = random.getstate()
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(run, [1, 2])) == {run(None)} != {run(None, seed=1)}
    assert random.getstate() == before


def test_ctrl_c_carries_the_best_so_far(assert_solves, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(memetic.MemeticSteps, "select", interrupt)
    X, y = gp.even_parity(3)
    with pytest.raises(Interrupted) as raised:
        solve(X, y, generations=5)
    assert raised.value.result.stopped_by == "interrupt"
    assert_solves(raised.value.result, X, y)
