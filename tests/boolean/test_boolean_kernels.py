"""The compiled steps, each held against DEAP's compiler."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosearch.control.budget import Clock
from gp.boolean.evaluation import count_errors
from gp.boolean.gates import GATES, KOZA_GATES, primitive_sets
from gp.boolean.local.annealing import Schedule, anneal
from gp.boolean.local.decision_tree import decision_tree
from gp.boolean.local.improving import NO_ROWS, Improver, Task
from gp.boolean.local.rewriting import MAX_CASES, MoveLimits
from gp.boolean.local.windows import cases_of_gap, shape_of, sweep
from gp.boolean.tables import all_inputs, bits_at, pack_cases, truth_table
from gp.breeding import random_population
from gp.forest import Forest
from gp.language import Language
from gp.operators import Variation
from gp.population import Population

COMPLETE = [KOZA_GATES, ("NAND",), ("AND", "OR", "NOT"), ("XNOR", "AND", "XOR"), tuple(GATES)]
SEEDS = st.integers(0, 999)


def as_tree(codes, language):
    forest = Forest(codes, np.zeros((len(codes), 0)), np.array([0, len(codes)]))
    return Population(language, forest)[0]


def random_codes(language, rng):
    return random_population(language, 1, Variation(max_size=60), rng, "full", (3, 4)).forest.codes


@settings(max_examples=25)
@given(
    st.sampled_from(COMPLETE),
    st.sampled_from([(), (2,), (2, 3), (3, 3, 2)]),
    st.sampled_from([1, 63, 64, 65, 130]),
    SEEDS,
)
def test_errors_agree_with_deap(by_deap, gates, adfs, n_rows, seed):
    rng, psets = np.random.default_rng(seed), primitive_sets(gates, 7, adfs)
    X, y = rng.random((n_rows, 7)) < 0.5, rng.random(n_rows) < 0.5
    branches = [random_population(Language(p), 4, Variation(), rng, depths=(0, 2)) for p in psets]
    programs = zip(*(branch.to_trees() for branch in branches), strict=True)
    expected = [np.count_nonzero(by_deap(trees, psets, X) != y) for trees in programs]
    assert count_errors(branches, pack_cases(X, y), 1).tolist() == expected


def test_errors_agree_with_deap_over_several_blocks_of_words(by_deap, gate_set):
    language, _ = gate_set(KOZA_GATES, 13)
    X, y = all_inputs(13)[:-9], np.random.default_rng(0).random(2**13 - 9) < 0.5
    trees = random_population(language, 3, Variation(), np.random.default_rng(0))
    expected = [np.count_nonzero(by_deap([t], [language.pset], X) != y) for t in trees.to_trees()]
    assert count_errors([trees], pack_cases(X, y), 2).tolist() == expected


@pytest.mark.parametrize("gates", COMPLETE)
def test_each_template_computes_its_table(by_deap, gate_set, gates):
    language, basis = gate_set(gates, 6)
    X = np.hstack([all_inputs(3), ~all_inputs(3)])
    for variant in 0, 5:
        for table, length in enumerate(basis.templates.length[variant]):
            tree = as_tree(basis.templates.codes[variant, table, :length], language)
            assert np.packbits(by_deap([tree], [language.pset], X), bitorder="little") == table


def test_templates_have_the_known_least_sizes(gate_set):
    lengths = gate_set(KOZA_GATES, 3)[1].templates.length[0]
    assert (lengths[0x66], lengths[0x69], lengths[0xE8]) == (7, 19, 9)  # XOR, even-3, majority
    monotone = gate_set(("AND", "OR"), 3)[1].templates.length[0]
    assert np.count_nonzero(monotone) == 18  # Dedekind's 20, less the two constants


@given(st.sampled_from(COMPLETE), st.sampled_from([0, MAX_CASES]), SEEDS)
def test_annealing_keeps_a_right_tree_right_and_no_larger(by_deap, gate_set, gates, errors, seed):
    language, basis = gate_set(gates, 7)
    start, X = random_codes(language, np.random.default_rng(seed)), all_inputs(7)[:100]
    y = by_deap([as_tree(start, language)], [language.pset], X)
    rules, schedule = MoveLimits(8, errors, 70, 6), Schedule(2000, 2.0, 0.5)
    tree = as_tree(anneal(start, basis, pack_cases(X, y), rules, schedule, seed, Clock()), language)
    assert np.array_equal(by_deap([tree], [language.pset], X), y)
    assert len(tree) <= len(start)
    assert tree.height <= 6


@given(st.sampled_from(COMPLETE), st.integers(1, 6), st.sampled_from([0, 0.1, 0.5, 1]), SEEDS)
def test_an_expansion_is_right(by_deap, gate_set, gates, k, share_true, seed):
    (language, basis), rng = gate_set(gates, k), np.random.default_rng(seed)
    X = rng.permutation(all_inputs(k))[: rng.integers(1, 2**k + 1)]
    y = rng.random(len(X)) < share_true
    codes = decision_tree(truth_table(X, y), basis, 20_000, Clock(), rng)
    assert np.array_equal(by_deap([as_tree(codes, language)], [language.pset], X), y)


@pytest.mark.parametrize(
    ("gates", "max_size", "seconds"),
    [(("AND", "OR"), 999, None), (KOZA_GATES, 30, None), (KOZA_GATES, 999, 0)],
)
def test_an_expansion_gives_up_without_gates_room_or_time(gate_set, gates, max_size, seconds):
    table = truth_table(all_inputs(5), all_inputs(5).sum(axis=1) % 2)
    rng = np.random.default_rng(0)
    assert decision_tree(table, gate_set(gates, 5)[1], max_size, Clock(seconds), rng) is None


@given(st.sampled_from(COMPLETE), SEEDS)
def test_a_gap_wants_what_its_subtree_gave_where_that_matters(by_deap, gate_set, gates, seed):
    (language, basis), rng, X = gate_set(gates, 5), np.random.default_rng(seed), all_inputs(5)
    codes = random_codes(language, rng)
    tree, node = as_tree(codes, language), int(rng.integers(len(codes)))
    shape, span = shape_of(codes, language.arity), tree.searchSubtree(node)
    assert (node + shape.size[node], shape.depth.max()) == (span.stop, tree.height)

    y = by_deap([tree], [language.pset], X)
    sides = codes[:node], codes[span.stop :]
    gap = cases_of_gap(*sides, language.arity, basis.tables, pack_cases(X, y))
    matters, wanted = (bits_at(line, np.arange(32)) for line in (gap.present, gap.target))
    leaf = np.array([language.first_argument], np.uint16)
    edited = as_tree(np.concatenate([sides[0], leaf, sides[1]]), language)
    wrong = by_deap([edited], [language.pset], X) != y
    assert np.array_equal(wrong, matters & (wanted != X[:, 0]))


def test_a_sweep_shrinks_a_tree_and_keeps_it_right(by_deap, gate_set):
    (language, basis), rng = gate_set(KOZA_GATES, 7), np.random.default_rng(0)
    table = truth_table(all_inputs(7), rng.random(128) < 0.5)
    start = decision_tree(table, basis, 999, Clock(), rng)
    improver = Improver(start, basis, Task(table.cases, NO_ROWS, 10**6, 999, 999, 90, Clock()), rng)
    sweep(improver, 60, lambda: 0)
    tree = as_tree(improver.best.tree, language)
    assert np.array_equal(by_deap([tree], [language.pset], table.X), table.y)
    assert len(tree) < 0.85 * len(start)
