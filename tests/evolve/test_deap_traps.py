"""The ways in which DEAP's globals, sets and `eval` could leak into a run."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from deap import creator, tools
from deap import gp as deap

import gp
from gp.deap_engine import breed_trees, random_trees
from gp.tree_arrays import pack_trees, unpack_trees

ENGINES = pytest.mark.parametrize("engine", ["compiled", "deap"])
SMALL = {"population_size": 40, "generations": 5, "random_state": 0}


@ENGINES
def test_globals_and_the_set_are_left_as_they_were(cubic, engine):
    pset, error = cubic

    def snapshot():
        shared = random.getstate(), set(vars(creator)), set(deap.MetaEphemeral.cache)
        return shared, dict(pset.mapping), list(pset.terminals), list(pset.primitives)

    before = snapshot()
    gp.evolve(pset, error, engine=engine, selection=tools.selRandom, **SMALL)
    assert snapshot() == before


@ENGINES
def test_runs_in_two_threads_are_independent_even_with_a_noisy_fitness(cubic, engine):
    pset, error = cubic

    def run(seed):
        options = SMALL | {"random_state": seed, "engine": engine}
        return gp.evolve(pset, lambda tree: error(tree) + random.random(), **options).value

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [0, 1])) == [run(0), run(1)]
    assert run(0) != run(1)


@pytest.mark.parametrize("n_islands", [1, 2])
def test_a_noisy_vectorized_fitness_is_seeded(cubic, n_islands):
    def run():
        options = SMALL | {"vectorized": True, "n_islands": n_islands}
        return gp.evolve(cubic[0], lambda trees: trees.sizes + random.random(), **options).value

    before = random.getstate()
    assert run() == run()
    assert random.getstate() == before


@pytest.mark.parametrize(
    "mate", [None, deap.cxOnePoint, deap.staticLimit(len, 30)(deap.cxOnePoint)]
)
def test_typed_crossover_ignores_the_order_of_a_set_of_types(mate):
    """A class hashes by its address, which differs between processes. Here the hashes are set."""

    def run(hashes):
        class Hashed(type):
            def __hash__(cls):
                return hashes[int(cls.__name__)]

        kinds = [Hashed(str(number), (), {}) for number in range(3)]
        pset = deap.PrimitiveSetTyped("three", kinds, kinds[0])
        for number, kind in enumerate(kinds):
            pset.addPrimitive(max, [kind, kinds[number - 1]], kind, name=f"f{number}")
        seen = []
        gp.evolve(pset, lambda tree: seen.append(str(tree)) or -len(tree), mate=mate, **SMALL)
        return seen

    assert run([0, 1, 2]) == run([2, 1, 0])


@ENGINES
def test_constants_drawn_as_numpy_scalars_still_compile(arithmetic, engine):
    pset = arithmetic(constant=partial(random.choice, np.linspace(1, 2, 5)))
    result = gp.evolve(pset, lambda tree: deap.compile(tree, pset)(0.0), engine=engine, **SMALL)
    assert result.value < 0


def test_whole_number_constants_stay_in_their_range(arithmetic):
    pset, values = arithmetic(constant=partial(random.randint, 1, 3)), set()

    def fitness(tree):
        values.update(node.value for node in tree if node.name == "constant")
        return 0

    gp.evolve(pset, fitness, variation=gp.Variation(0, 0, 0, 0, constant=1), **SMALL)
    assert values == {1, 2, 3}


def test_breeding_leaves_the_parents_unchanged(typed):
    pset, rng = typed[0], np.random.default_rng(0)
    parents = random_trees(pset, 100, gp.Variation(), rng)
    before = list(map(str, parents))
    children = breed_trees(parents, pset, gp.Variation(0.2, 0.2, 0.2, 0.2, 0.2), rng)
    assert list(map(str, parents)) == before != list(map(str, children))


@ENGINES
def test_the_deepest_trees_compile(engine):
    pset = deap.PrimitiveSet("chain", 1)
    pset.addPrimitive(abs, 1)
    options = {"depths": (90, 90), "max_depth": 90, "engine": engine, "maximize": True}
    result = gp.evolve(pset, lambda tree: deap.compile(tree, pset)(-len(tree)), **options, **SMALL)
    assert (result.value, result.best.height) == (91, 90)


def test_stored_trees_keep_their_constants_and_types(typed):
    pset = typed[0]
    trees = random_trees(pset, 50, gp.Variation(), np.random.default_rng(0))
    restored = unpack_trees(pack_trees(trees, pset), pset)
    assert list(map(str, restored)) == list(map(str, trees))
    assert [type(n) for tree in restored for n in tree] == [type(n) for tree in trees for n in tree]


def test_a_stored_constant_is_never_run_as_code(typed, tmp_path):
    pset = typed[0]
    arrays = pack_trees(random_trees(pset, 50, gp.Variation(), np.random.default_rng(0)), pset)
    arrays["constants"] = np.full(len(arrays["kinds"]), f"open({str(tmp_path / 'made')!r}, 'w')")
    with pytest.raises(ValueError, match="isn't a Python literal"):
        unpack_trees(arrays, pset)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:Ephemeral")
@pytest.mark.parametrize("engine", ["compiled", "deap"])
@pytest.mark.parametrize("as_program", [False, True])
def test_the_best_can_be_pickled_though_a_lambda_drew_its_constants(engine, as_program):
    pset = gp.primitive_set(["add"], 0, constants=False)
    pset.addEphemeralConstant("drawn", lambda: random.random())
    seen = []
    result = gp.evolve(
        [pset] if as_program else pset,
        len,
        engine=engine,
        callbacks=[lambda so_far: seen.append(pickle.dumps(so_far.best))],
        **SMALL,
    )
    assert pickle.loads(pickle.dumps(result.best)) == pickle.loads(seen[-1]) == result.best
