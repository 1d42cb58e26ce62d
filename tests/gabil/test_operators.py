import itertools
import random

import numpy as np
import pytest
from deap import algorithms, base, tools
from hypothesis import given
from hypothesis import strategies as st

import gabil
from gabil.kernels.breeding import Rates, breed
from gabil.kernels.hypotheses import Hypotheses, edges_of

SIZES, WIDTH = [3, 2], 6


def bits(text):
    return [int(bit) for bit in text.replace(" ", "")]


rules = st.lists(st.integers(0, 1), min_size=WIDTH, max_size=WIDTH)
hypotheses = st.lists(rules, min_size=1, max_size=5).map(lambda each: [*itertools.chain(*each)])


@pytest.fixture(autouse=True)
def seeded():
    state = random.getstate()
    random.seed(0)
    yield
    random.setstate(state)


def test_the_worked_crossover():
    assert gabil.matching_cuts((1, 8), 10, 5) == [(1, 3), (1, 8), (6, 8)]
    children = gabil.crossover(bits("10011 11100"), bits("01110 10010"), 5, ((1, 8), (1, 3)))
    assert children == (bits("11100"), bits("00011 11110 10010"))


def test_the_worked_rules():
    # If a1 and not a2 then true; if a2 then false. A Boolean's first value is true.
    X, y = [[0, 1], [0, 0], [1, 0], [1, 1]], [1, 0, 0, 0]
    assert gabil.AccuracySquared(X, y, [2, 2])(bits("10 01 1  11 10 0")) == (1,)
    # Outlook is Overcast or Rain, and Wind is Strong.
    X = list(itertools.product(range(3), range(2)))
    fitness = gabil.AccuracySquared(X, [outlook > 0 and wind == 0 for outlook, wind in X], SIZES)
    assert fitness(bits("011 10 1")) == (1,)
    assert fitness(bits("111 11 1")) == pytest.approx([(2 / 6) ** 2])
    assert fitness(bits("000 11 1")) == fitness([]) == pytest.approx([(4 / 6) ** 2])


@given(hypotheses, st.integers(1, 200))
def test_fitness_equals_that_of_a_plain_interpreter(hypothesis, n_examples):
    rng = np.random.default_rng(n_examples)
    X, y = rng.integers(SIZES, size=(n_examples, 2)), rng.integers(2, size=n_examples)
    listed = np.reshape(hypothesis, (-1, WIDTH))
    predicted = [next((r[5] for r in listed if r[a] and r[3 + b]), 0) for a, b in X]
    expected = np.mean(predicted == y) ** 2
    assert gabil.AccuracySquared(X, y, SIZES)(hypothesis) == pytest.approx([expected])


@given(st.integers(0, 17), st.integers(0, 17), st.integers(0, 4))
def test_matching_cuts_are_all_those_at_the_same_offsets(one, other, n_rules):
    cuts, length = sorted([one, other]), n_rules * WIDTH
    pairs = itertools.combinations_with_replacement(range(length), 2)
    expected = [pair for pair in pairs if not (np.subtract(pair, cuts) % WIDTH).any()]
    assert sorted(gabil.matching_cuts(cuts, length, WIDTH)) == expected


@given(hypotheses, hypotheses, st.random_module())
def test_children_are_whole_rules_and_no_bit_changes_its_meaning(first, second, _):
    before = np.reshape(first + second, (-1, WIDTH))
    children = gabil.crossover(first, second, WIDTH)
    assert children[0] is first and children[1] is second
    assert all(child and len(child) % WIDTH == 0 for child in children)
    assert (np.reshape(first + second, (-1, WIDTH)).sum(axis=0) == before.sum(axis=0)).all()


@given(st.lists(hypotheses, min_size=1, max_size=7), st.integers(0, 1000))
def test_a_populations_crossover_keeps_every_bit_at_its_offset(members, seed):
    members = [np.array(each, np.uint8).reshape(-1, WIDTH) for each in members]
    parents, rng = Hypotheses.of(members, [0.0] * len(members)), np.random.default_rng(seed)
    children = breed(parents, edges_of(SIZES), Rates(1.0, 0.0, 0.0, 0.0), 10, rng)
    assert len(children) == len(parents) and children.lengths.min() > 0
    assert (children.rules.sum(axis=0) == parents.rules.sum(axis=0)).all()
    assert breed(parents, edges_of(SIZES), Rates(1.0, 0.1, 1.0, 1.0), 2, rng).lengths.max() <= 2


def test_control_bits_permit_the_operators():
    parents = Hypotheses.of([np.zeros((1, WIDTH), np.uint8)] * 3, [0.0] * 3)
    parents.controls[:] = [[0, 0], [1, 0], [0, 1]]
    rates = Rates(0.0, 0.0, 1.0, 1.0, adaptive=True)
    children = breed(parents, edges_of(SIZES), rates, 5, np.random.default_rng(0))
    neither, added, dropped = children.rules.tolist()
    assert (sum(neither), sum(added)) == (0, 1)
    assert dropped in (bits("111 00 0"), bits("000 11 0"))


def outcomes(operator, text, **options):
    return {"".join(map(str, operator(bits(text), SIZES, **options)[0])) for _ in range(100)}


def test_add_alternative_sets_one_bit_of_an_attribute():
    assert outcomes(gabil.add_alternative, "010 10 0") == {"110100", "011100", "010110"}
    assert outcomes(gabil.add_alternative, "111 11 0") == {"111110"}


def test_drop_condition_frees_one_attribute():
    assert outcomes(gabil.drop_condition, "011 10 0") == {"111100", "011110"}
    assert outcomes(gabil.drop_condition, "011 10 0", above=0.5) == {"111100"}


@pytest.mark.parametrize("probability", [0, 0.1, 1])
def test_mutation_flips_its_share_of_bits(probability):
    (mutant,) = gabil.mutate([0] * 20_000, probability)
    assert np.mean(mutant) == pytest.approx(probability, rel=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gabil.crossover([1] * 5, [1] * 6, 6), "not whole rules"),
        (lambda: gabil.crossover([1] * 6, [1] * 6, 6, ((1, 2), (1, 3))), "same offsets"),
        (lambda: gabil.crossover([1] * 6, [1] * 6, 6, ((1, 8), (1, 2))), "can't be cut"),
        (lambda: gabil.mutate([0, 2]), "0 and 1"),
        (lambda: gabil.mutate([0, 1], 1.5), "probability"),
        (lambda: gabil.add_alternative([1], []), "attributes"),
        (lambda: gabil.AccuracySquared([[3, 0]], [0], SIZES), "indices"),
        (lambda: gabil.AccuracySquared([[0]], [0], [64]), "at most"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_operators_learn_under_ea_simple():
    class Fitness(base.Fitness):
        weights = (1.0,)

    class Individual(list):
        def __init__(self, bits):
            super().__init__(bits)
            self.fitness = Fitness()

    X = list(itertools.product(range(3), range(2)))
    toolbox = base.Toolbox()
    toolbox.register("evaluate", gabil.AccuracySquared(X, [a == b for a, b in X], SIZES))
    toolbox.register("select", tools.selRoulette)
    toolbox.register("mate", gabil.crossover, rule_length=WIDTH)
    toolbox.register("mutate", gabil.add_alternative, attribute_sizes=SIZES)
    population, fame = [Individual(bits("000 00 1") * 3) for _ in range(100)], tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, 0.6, 0.5, 30, halloffame=fame, verbose=False)
    assert fame[0].fitness.values == (1,)
