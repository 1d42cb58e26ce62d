import numpy as np
import pytest
from deap.gp import PrimitiveTree

import gp
from gp.boolean.gates import primitive_sets
from gp.boolean.koza import VARIATION, over_select
from gp.breeding import breed
from gp.deap_engine import breed_trees

(PSET,) = primitive_sets(("AND", "OR", "NOT"), 2)


def parse(s_expression):
    words = s_expression.replace("(", " ").replace(")", " ").split()
    return PrimitiveTree(PSET.mapping[word] for word in words)


@pytest.mark.parametrize("engine", ["compiled", "deap"])
def test_kozas_crossover_example(by_deap, engine):
    first = parse("(OR (NOT D1) (AND D0 D1))")
    second = parse("(OR (OR D1 (NOT D0)) (AND (NOT D0) (NOT D1)))")
    even_2 = parse("(OR (AND (NOT D0) (NOT D1)) (AND D0 D1))")
    other = parse("(OR (OR D1 (NOT D0)) (NOT D1))")
    parents, rng = [first, second] * 300, np.random.default_rng(0)
    if engine == "deap":
        children = breed_trees(parents, PSET, VARIATION, rng)
    else:
        children = breed(gp.Population.from_trees(parents, PSET), VARIATION, rng).to_trees()
    assert even_2 in children[::2]
    assert other in children[1::2]
    X, y = gp.even_parity(2)
    assert np.array_equal(by_deap([even_2], [PSET], X), y)

    def crosses(parent, donor):
        for cut in map(parent.searchSubtree, range(len(parent))):
            for scion in map(donor.searchSubtree, range(len(donor))):
                yield str(PrimitiveTree(parent[: cut.start] + donor[scion] + parent[cut.stop :]))

    assert set(map(str, children[::2])) <= set(crosses(first, second))


def test_over_selection_gives_four_fifths_of_the_picks_to_the_elite():
    # Ten members have merit 1, and 8,000 have 1/70: the ten hold just over 8%.
    errors = np.r_[np.full(8000, 69.0), np.zeros(10)]
    picks = over_select(errors, np.random.default_rng(0))
    assert len(picks) == len(errors)
    assert np.mean(picks >= 8000) == pytest.approx(0.8, abs=0.02)


def test_the_preset_solves_even_3_nearly_always(assert_solves):
    X, y = gp.even_parity(3)
    results = [gp.evolve_boolean(X, y, preset="koza", random_state=seed) for seed in range(20)]
    solved = [result for result in results if result.stopped_by == "target"]
    assert len(solved) >= 19
    for result in solved:
        assert_solves(result, X, y)


def test_the_preset_solves_even_3_with_deaps_operators(assert_solves):
    X, y = gp.even_parity(3)
    assert_solves(gp.evolve_boolean(X, y, preset="koza", engine="deap", random_state=0), X, y)


def test_the_engines_start_from_trees_of_like_size():
    first = [
        gp.evolve_boolean(
            *gp.even_parity(5), preset="koza", engine=engine, generations=1, random_state=0
        ).logbook[0]
        for engine in ("compiled", "deap")
    ]
    assert first[0]["evaluations"] == first[1]["evaluations"] == 4000
    assert first[0]["mean_size"] == pytest.approx(first[1]["mean_size"], rel=0.1)


def test_the_preset_runs_51_generations_within_its_depth_limit(by_deap):
    X, y = gp.even_parity(7)
    result = gp.evolve_boolean(X, y, preset="koza", population_size=200, random_state=0)
    assert (result.stopped_by, result.generations) == ("generations", 51)
    assert result.trees[0].height + 1 <= 17
    wrong = np.count_nonzero(by_deap(result.trees, result.psets, X) != y)
    assert result.errors == wrong == min(result.logbook.select("errors"))


@pytest.mark.parametrize("engine", ["compiled", "deap"])
def test_the_preset_evolves_adfs(by_deap, engine):
    X, y = gp.even_parity(4)
    options = {"population_size": 300, "generations": 6, "random_state": 0}
    result = gp.evolve_boolean(X, y, preset="koza", adfs=True, engine=engine, **options)
    assert len(result.trees) > 1
    wrong = np.count_nonzero(by_deap(result.trees, result.psets, X) != y)
    assert wrong == result.logbook[-1]["errors"] < 8
