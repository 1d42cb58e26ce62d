import math
import operator
import random
from functools import partial

import numpy as np
import pytest
from deap import gp as deap
from deap import tools

import gp
from evosearch import Interrupted

ENGINES = pytest.mark.parametrize("engine", ["compiled", "deap"])
SMALL = {"population_size": 40, "generations": 6, "random_state": 0}


def recording(fitness):
    """The fitness function, and the list of all that it is called with."""
    seen = []
    return lambda program: seen.append(program) or fitness(program), seen


def is_well_typed(tree, pset):
    needed = [pset.ret]
    for node in tree:
        if not issubclass(node.ret, needed.pop()):
            return False
        needed += reversed(getattr(node, "args", []))
    return not needed


@ENGINES
def test_it_finds_a_polynomial(cubic, engine):
    pset, error = cubic
    result = gp.evolve(pset, error, target=1e-9, engine=engine, random_state=0)
    assert isinstance(result.best, deap.PrimitiveTree)
    assert (result.stopped_by, result.value) == ("target", error(result.best))
    assert deap.compile(result.best, pset)(3.0) == pytest.approx(30)


@ENGINES
def test_primitives_may_be_any_python_functions(engine):
    pset = deap.PrimitiveSet("words", 0)
    pset.addPrimitive(operator.add, 2)
    pset.addPrimitive(str.upper, 1)
    for letter in "ab":
        pset.addTerminal(letter, name=f"letter_{letter}")

    def matches(tree):
        word = deap.compile(tree, pset)
        return (sum(map(operator.eq, word, "aBBa")) - abs(len(word) - 4),)

    result = gp.evolve(pset, matches, maximize=True, target=4, engine=engine, random_state=0)
    assert deap.compile(result.best, pset) == "aBBa"


@ENGINES
@pytest.mark.parametrize("elites", [0, 1])
def test_the_best_ever_seen_is_returned(cubic, engine, elites):
    pset, error = cubic
    fitness, seen = recording(error)
    result = gp.evolve(pset, fitness, engine=engine, elites=elites, tournament_size=1, **SMALL)
    assert result.value == error(result.best) == min(map(error, seen))
    assert result.evaluations == len(seen) == 240


@ENGINES
@pytest.mark.parametrize("initialization", ["grow", "full", "ramped"])
@pytest.mark.parametrize(("max_size", "max_depth"), [(1, 17), (12, 17), (200, 3), (200, 0)])
def test_limits_hold_when_size_is_rewarded(cubic, engine, initialization, max_size, max_depth):
    fitness, seen = recording(len)
    options = {"max_size": max_size, "max_depth": max_depth, "initialization": initialization}
    gp.evolve(cubic[0], fitness, maximize=True, engine=engine, **options, **SMALL)
    assert max(map(len, seen)) <= max_size
    assert max(tree.height for tree in seen) <= max_depth


def test_every_typed_tree_is_well_typed(typed):
    pset, distance = typed
    fitness, seen = recording(distance)
    result = gp.evolve(pset, fitness, population_size=100, generations=12, random_state=0)
    assert all(is_well_typed(tree, pset) for tree in seen)
    assert result.value < result.logbook[0]["best"]


@ENGINES
def test_adfs(arithmetic, engine):
    helper, main = arithmetic("ADF0", 2), arithmetic()
    main.addADF(helper)

    def error(trees):
        return abs(deap.compileADF(trees, [main, helper])(1.5) - 1000)

    fitness, seen = recording(error)
    result = gp.evolve([main, helper], fitness, engine=engine, max_size=9, **SMALL)
    assert result.value == error(result.best) == min(map(error, seen))
    assert {str(body) for _, body in seen[40:]} - {str(body) for _, body in seen[:40]}
    assert {node.name for _, body in seen for node in body} == set(helper.mapping)
    assert {node.name for tree, _ in seen for node in tree} == set(main.mapping)


@ENGINES
def test_a_vectorized_fitness_gets_a_population(cubic, engine):
    def sizes(population):
        assert isinstance(population, gp.Population)
        return population.sizes

    result = gp.evolve(cubic[0], sizes, vectorized=True, maximize=True, engine=engine, **SMALL)
    assert result.value == len(result.best) > result.logbook[0]["best"]


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize(
    "selection", ["tournament", "rank", "proportional", partial(tools.selTournament, tournsize=3)]
)
def test_selection_pulls_the_right_way(cubic, selection, maximize):
    fitness, seen = recording(len)
    copies_only = gp.Variation(0, 0, 0, 0, 0)
    options = {"selection": selection, "maximize": maximize, "variation": copies_only, "elites": 0}
    gp.evolve(cubic[0], fitness, **options, **SMALL)
    first, last = (np.mean(list(map(len, trees))) for trees in (seen[:40], seen[-40:]))
    assert last > first if maximize else last < first


def test_a_users_deap_operators_are_used_and_kept_within_the_limits(cubic):
    pset, calls = cubic[0], set()

    def spy(function, **keywords):
        return lambda *given, **more: calls.add(function) or function(*given, **keywords, **more)

    fitness, seen = recording(len)
    operators = {
        "generate": spy(deap.genFull, min_=1, max_=2),
        "mate": spy(deap.cxOnePoint),
        "mutate": spy(deap.mutInsert, pset=pset),
    }
    result = gp.evolve(pset, fitness, maximize=True, max_size=15, **operators, **SMALL)
    assert calls == {deap.genFull, deap.cxOnePoint, deap.mutInsert}
    assert max(map(len, seen)) == result.value == 15


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("selection", ["tournament", "rank", "proportional", tools.selBest])
def test_nan_is_worse_than_any_number(cubic, maximize, selection):
    def fitness(tree):
        return 5.0 if len(tree) == 7 else math.nan

    result = gp.evolve(cubic[0], fitness, maximize=maximize, selection=selection, **SMALL)
    assert (result.value, len(result.best)) == (5, 7)


def test_an_integer_too_large_for_a_float_is_infinite(cubic):
    assert gp.evolve(cubic[0], lambda _: -(10**400), **SMALL).value == -math.inf


@ENGINES
def test_a_fitness_that_edits_its_tree_harms_nothing(cubic, engine):
    pset, error = cubic

    def careless(tree):
        value = error(tree)
        tree.clear()
        return value

    results = [gp.evolve(pset, fitness, engine=engine, **SMALL) for fitness in (careless, error)]
    assert str(results[0].best) == str(results[1].best)


@pytest.mark.parametrize(
    ("options", "reason", "generations"),
    [
        ({"generations": 3}, "generations", 3),
        ({"evaluations": 25}, "evaluations", 3),
        ({"stall": 2}, "stall", 3),
        ({"target": 1}, "target", 1),
        ({"max_time": 1e-9}, "max_time", 1),
        ({"callbacks": [lambda result: result.generations == 2]}, "callback", 2),
    ],
)
def test_each_way_to_stop(cubic, options, reason, generations):
    result = gp.evolve(cubic[0], lambda _: 1, population_size=10, **options)
    assert (result.stopped_by, result.generations, result.value) == (reason, generations, 1)


def test_max_time_alone_lifts_the_default_limit_on_generations(cubic):
    enough = [lambda result: result.generations == 60]
    options = {"population_size": 2, "callbacks": enough}
    assert gp.evolve(cubic[0], len, **options).generations == 50
    assert gp.evolve(cubic[0], len, max_time=3600, **options).generations == 60


def test_ctrl_c_carries_the_best_so_far(cubic):
    pset, error = cubic
    before, countdown = random.getstate(), iter(range(100))

    def interrupted(tree):
        if next(countdown, None) is None:
            raise KeyboardInterrupt
        return error(tree)

    with pytest.raises(Interrupted) as raised:
        gp.evolve(pset, interrupted, **SMALL)
    result = raised.value.result
    assert (result.generations, result.value) == (2, error(result.best))
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pset": "add"}, "DEAP primitive set"),
        ({"pset": deap.PrimitiveSet("empty", 0)}, "no terminals"),
        ({"fitness": 3}, "fitness must be a function"),
        ({"fitness": lambda _: None}, "one number, not None"),
        ({"fitness": lambda _: (1, 2)}, r"one number, not \(1, 2\)"),
        ({"fitness": lambda _: [1], "vectorized": True}, "each of the 40"),
        ({"engine": "gpu"}, "engine must be"),
        ({"engine": "compiled", "mate": deap.cxOnePoint}, "can't take DEAP operators"),
        ({"selection": "best"}, "selection must be"),
        ({"initialization": "half"}, "must be one of"),
        ({"variation": gp.Variation(crossover=1)}, "total 1 at most"),
        ({"max_depth": 91}, "90 at most"),
        ({"max_size": 0}, "max_size"),
        ({"elites": 40}, "elites"),
        ({"elites": 0.1}, "elites"),
        ({"population_size": 0}, "population_size"),
        ({"mutate": [None, None]}, "one for each"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(cubic, options, message):
    with pytest.raises(ValueError, match=message):
        gp.evolve(**{"pset": cubic[0], "fitness": len} | SMALL | options)


def test_sets_that_cannot_work_are_refused(arithmetic, typed):
    with pytest.raises(ValueError, match="can't take a typed"):
        gp.evolve(*typed, engine="compiled")
    barren = deap.PrimitiveSetTyped("barren", [], float)
    barren.addPrimitive(float, [int], float)
    with pytest.raises(ValueError, match="no terminals of type float, int"):
        gp.evolve(barren, len)
    helper, main = arithmetic("ADF0", 2), arithmetic()
    main.addADF(helper)
    for _ in range(2):  # The second time, compileADF has put the ADF in the main set's context.
        with pytest.raises(ValueError, match="MAIN calls ADF0"):
            gp.evolve([helper, main], len)
        deap.compileADF(["ARG0", "ARG1"], [main, helper])
