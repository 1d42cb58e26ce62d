"""Compiled initialisation and variation, checked on DEAP's view of the trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp import Population, Variation, primitive_set
from gp.breeding import breed, random_population
from gp.forest import check_forest
from gp.language import Language

LANGUAGE = Language(primitive_set(["add", "mul", "sin", "neg"], 3))
OPERATORS = ["crossover", "subtree", "point", "hoist", "constant"]


def only(operator, **limits):
    return Variation(**dict.fromkeys(OPERATORS, 0) | {operator: 1}, **limits)


def plant(count=60, variation=Variation(), **options):  # noqa: B008
    return random_population(LANGUAGE, count, variation, np.random.default_rng(0), **options)


def families(operator):
    parents = plant()
    children = breed(parents, only(operator), np.random.default_rng(1))
    mates = parents[np.roll(np.arange(len(parents)), -1)]
    return [
        [[node.name for node in tree] for tree in family] + [family[0], family[1]]
        for family in zip(parents.to_trees(), mates.to_trees(), children.to_trees(), strict=True)
    ]


def subtrees(tree):
    return [tree.searchSubtree(index) for index in range(len(tree))]


def leaf_depths(tree):
    pending = [0]
    for node in tree:
        depth = pending.pop()
        pending += [depth + 1] * node.arity
        if not node.arity:
            yield depth


def test_full_trees_have_every_leaf_at_one_depth_and_grown_ones_do_not():
    full, grown = (plant(method=method, depths=(1, 4)).to_trees() for method in ("full", "grow"))
    assert {len(set(leaf_depths(tree))) for tree in full} == {1}
    assert {tree.height for tree in full} == {1, 2, 3, 4}
    assert any(len(set(leaf_depths(tree))) > 1 for tree in grown)


@given(st.sampled_from(OPERATORS), st.integers(1, 40), st.integers(0, 8), st.integers(0, 99))
def test_no_operator_passes_the_limits(operator, max_size, max_depth, seed):
    variation, rng = (
        only(operator, max_size=max_size, max_depth=max_depth),
        np.random.default_rng(seed),
    )
    trees = plant(20, variation)
    for _ in range(8):
        check_forest((trees := breed(trees, variation, rng)).forest, LANGUAGE)
    assert all(len(tree) <= max_size and tree.height <= max_depth for tree in trees.to_trees())


def test_crossover_swaps_in_one_subtree_of_the_mate():
    for parent, mate, child, parent_tree, mate_tree in families("crossover"):
        cuts = [(cut, scion) for cut in subtrees(parent_tree) for scion in subtrees(mate_tree)]
        assert child in [parent[: a.start] + mate[b] + parent[a.stop :] for a, b in cuts]


def test_subtree_mutation_changes_one_subtree():
    for parent, _, child, tree, _ in families("subtree"):
        ends = [(parent[: cut.start], parent[cut.stop :]) for cut in subtrees(tree)]
        assert any(child[: len(a)] == a and child[len(child) - len(b) :] == b for a, b in ends)


def test_hoisting_shrinks_a_tree():
    assert all(len(child) < len(parent) for parent, _, child, *_ in families("hoist"))


@pytest.mark.parametrize("operator", ["point", "constant"])
def test_small_mutations_change_one_node_at_most(operator):
    changes = [sum(map(str.__ne__, parent, child)) for parent, _, child, *_ in families(operator)]
    assert set(changes) == {0, 1}


def test_threads_change_nothing():
    one, two = (breed(plant(3000), Variation(), np.random.default_rng(1), n) for n in (1, 2))
    for mine, theirs in zip(one.forest, two.forest, strict=True):
        np.testing.assert_array_equal(mine, theirs)


def test_trees_survive_the_trip_through_arrays():
    trees = plant().to_trees()
    population = Population.from_trees(trees, LANGUAGE.pset)
    assert list(map(str, population.to_trees())) == list(map(str, trees))
    joined = population[:2] + population[[5]]
    assert list(map(str, joined.to_trees())) == [str(trees[index]) for index in (0, 1, 5)]
