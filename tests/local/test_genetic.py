import math
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

from evosearch import genetic_algorithm
from evosearch.genetic import operators
from evosearch.selection import tournament

CROSSOVERS = ["one_point", "two_point", "uniform"]


@pytest.mark.parametrize("crossover", CROSSOVERS)
@pytest.mark.parametrize(
    "selection", ["proportional", "tournament", "rank", partial(tournament, win_probability=0.8)]
)
def test_every_operator_reaches_the_threshold(selection, crossover):
    result = genetic_algorithm(
        np.sum, 20, length=20, selection=selection, crossover=crossover, random_state=0
    )
    assert (result.best.tolist(), result.stopped_by) == ([1] * 20, "target")


@pytest.mark.parametrize("mutation", ["swap", "reverse"])
def test_permutations_are_sorted_by_minimising(mutation):
    def disorder(members):
        return np.abs(members - np.arange(10)).sum(axis=1)

    options = {"permutation": True, "maximize": False, "vectorized": True, "random_state": 0}
    result = genetic_algorithm(disorder, 0, length=10, mutation=mutation, **options)
    assert result.best.tolist() == list(range(10))


def test_a_generation_has_the_textbook_shares():
    pairs, mutants, sizes = [], [], []

    def crossover(count, length, rng):
        pairs.append(count)
        return operators.uniform(count, length, rng)

    def mutation(members, rng):
        mutants.append(len(members))
        return operators.flip(members, rng)

    def watch(result):
        members, fitness = result.state.islands[0].population
        assert (members.sum(axis=1) == fitness).all()
        sizes.append(len(members))

    options = {"crossover": crossover, "mutation": mutation, "callbacks": [watch]}
    result = genetic_algorithm(sum, None, 50, 0.4, 0.1, length=9, generations=101, **options)
    assert (set(pairs), set(mutants), set(sizes)) == ({10}, {5}, {50})
    assert result.evaluations == pytest.approx(50 + 100 * (20 + 3), abs=70)


def test_order_crossover_worked_example():
    first, second = np.array([[0, 1, 2, 3, 4, 5]]), np.array([[5, 3, 1, 4, 2, 0]])
    mask = np.array([[0, 0, 1, 1, 0, 0]], bool)
    assert operators.mix_orders(first, second, mask).tolist() == [[5, 1, 2, 3, 4, 0]]


@given(st.integers(2, 12), st.integers(0, 99))
def test_operators_change_what_they_should(length, seed):
    rng = np.random.default_rng(seed)
    zeros, orders = np.zeros((9, length), int), rng.random((9, length)).argsort(axis=1)
    for name, cuts in [("one_point", {1}), ("two_point", {1, 2}), ("uniform", set(range(length)))]:
        mask = getattr(operators, name)(9, length, rng)
        assert set(np.diff(mask).sum(axis=1)) <= cuts
        assert (operators.mix_bits(zeros + 1, zeros, mask) == mask).all()
        children = operators.mix_orders(orders, orders[::-1], mask)
        assert (np.sort(children) == np.arange(length)).all()
    assert (operators.flip(zeros, rng).sum(axis=1) == 1).all()
    assert ((operators.swap(orders, rng) != orders).sum(axis=1) == 2).all()
    reversed_ = operators.reverse(orders, rng)
    assert (np.sort(reversed_) == np.arange(length)).all()
    assert (reversed_ != orders).any(axis=1).all()


@pytest.mark.parametrize("permutation", [False, True])
@pytest.mark.parametrize(("r", "m"), [(0, 0.1), (1, 0), (1, 1)])
@pytest.mark.parametrize("selection", ["proportional", "tournament", "rank"])
def test_edge_cases_end(permutation, r, m, selection):
    options = {"permutation": permutation, "selection": selection, "generations": 3}
    result = genetic_algorithm(lambda member: math.nan, 5, 2, r, m, length=1, **options)
    assert math.isnan(result.value)
    assert result.stopped_by == "generations"


def test_fitness_may_return_a_tuple_and_write_on_its_argument():
    def spoiling(bits):
        total, bits[:] = bits.sum(), 7
        return (total,)

    assert genetic_algorithm(spoiling, 8, length=8, random_state=0).best.tolist() == [1] * 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"p": 1}, "p must"),
        ({"r": 1.5}, "shares"),
        ({"r": 0, "m": 0}, "ever change"),
        ({"mutation": "swap"}, "'flip'"),
        ({"selection": "proportional", "maximize": False}, "only maximise"),
        ({"fitness": np.sum, "vectorized": True}, "one number"),
        ({"fitness": lambda bits: None}, "one number"),
        ({"fitness": lambda bits: None if bits.all() else 1, "random_state": 0}, "one number"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        genetic_algorithm(**{"fitness": sum, "length": 4} | settings)


def on_islands(fitness=np.sum, **options):
    options = {"generations": 25, "n_islands": 3, "random_state": 1} | options
    result = genetic_algorithm(fitness, p=60, length=200, **options)
    assert [len(island.population.fitness) for island in result.state.islands] == [20] * 3
    return result.best.tolist(), result.logbook.select("mean", "evaluations")


def test_islands_give_one_result_on_threads_and_on_a_cluster():
    assert on_islands() == on_islands(n_jobs=2)
    settings = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(protocol="tcp://", processes=False, **settings) as cluster:
        assert on_islands() == on_islands(scheduler=cluster.scheduler_address)


def test_a_checkpoint_resumes_only_the_same_search(tmp_path):
    path = tmp_path / "run.checkpoint"
    on_islands(lambda bits: bits.sum(), checkpoint=path, generations=12)
    with pytest.raises(ValueError, match="checkpoint"):
        on_islands(lambda bits: -bits.sum(), checkpoint=path)
    with pytest.raises(ValueError, match="checkpoint"):
        on_islands(lambda bits: bits.sum(), checkpoint=path, m=0.9)
    assert on_islands(lambda bits: bits.sum(), checkpoint=path) == on_islands()


def test_max_time_ends_a_generation_of_slow_scores(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "evosearch.control.budget.time", SimpleNamespace(perf_counter=lambda: len(calls))
    )
    result = genetic_algorithm(lambda bits: calls.append(bits) or bits.sum(), length=9, max_time=5)
    assert (len(calls), result.evaluations, result.stopped_by) == (5, 5, "max_time")
    assert result.value == max(map(sum, calls))


@pytest.mark.parametrize("vectorized", [False, True])
def test_an_integer_too_large_for_a_float_is_infinite(vectorized):
    def fitness(bits):
        return bits.sum(axis=-1, dtype=object) * 10**400

    result = genetic_algorithm(fitness, length=2, vectorized=vectorized, generations=1)
    assert result.value == math.inf
