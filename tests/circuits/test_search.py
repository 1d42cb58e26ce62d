import math
import pickle
import random

import numpy as np
import pytest
from deap.gp import PrimitiveTree

from evosearch import Interrupted
from evosearch.control.budget import Clock
from gp import Population
from gp.circuits import FilterTask, evolve_circuit, grow_circuit, primitive_set
from gp.circuits.language import language
from gp.circuits.scoring import UNMET, Scorer, count_parts

BAND_PASS = FilterTask([(1000, 2000)], [(1, 400), (5000, 1e5)], 0.03, 0.01)


def estimate(trees, task=None):
    scorer = Scorer(task or FilterTask(), 40, 1)
    return scorer.estimate(Population.from_trees(trees, language()), np.empty(0), Clock())


def parse(*texts):
    return [PrimitiveTree.from_string(text, primitive_set()) for text in texts]


@pytest.mark.parametrize("seed", range(5))
def test_ngspice_confirms_the_low_pass_with_seven_parts(ngspice, seed):
    result = evolve_circuit(random_state=seed, shrink=60)
    volts = abs(ngspice(result.netlist())[1])
    assert (result.met, result.stopped_by, len(volts)) == (True, "shrunk", 101)
    assert result.size <= 7
    assert (abs(volts[:61] - 1) <= 0.03).all()
    assert (volts[66:] <= 0.001).all()


@pytest.mark.parametrize(
    ("task", "most_parts"),
    [
        (FilterTask([(2000, 1e5)], [(1, 1000)]), 8),
        (BAND_PASS, 10),
        (FilterTask([(9.9e6, 10.1e6)], [(0, 9.4e6), (10.6e6, math.inf)], 0.1, 0.01, 50, 50), 8),
        (FilterTask([(0, 500), (2000, math.inf)], [(900, 1100)], 0.05, 0.01), 8),
        (FilterTask([(0, 5000)], [(9000, math.inf)], 0.02, 0.003, 50, 600), 8),
    ],
    ids=["high-pass", "band-pass", "narrow", "band-stop", "unequal"],
)
def test_ngspice_confirms_other_tasks_on_a_dense_sweep(ngspice, task, most_parts):
    result = evolve_circuit(task, random_state=0, shrink=40)
    dense = result.netlist().replace(f"dec {task.points_a_decade} ", "dec 3000 ")
    hertz, volts = ngspice(dense)
    assert result.met
    assert result.size <= most_parts
    assert len(hertz) > 10_000
    assert task.allows(hertz, volts).all()


def test_the_tree_grows_the_circuit():
    result = pickle.loads(pickle.dumps(evolve_circuit(random_state=0, shrink=0)))
    for grown, part in zip(grow_circuit(result.tree).parts, result.circuit.parts, strict=True):
        assert grown == (*part[:3], pytest.approx(part.value, rel=0.005))


def test_open_and_shorted_circuits_score_worst():
    trees = parse("cut", "ground_end(L(0.0), wire)", "L(series(0.0, cut))", "L(0.0)")
    assert np.isinf(estimate(trees).fitness).tolist() == [True, True, True, False]


def test_tuning_finds_the_values_and_pruning_drops_the_idle_and_the_doubled():
    task = FilterTask([(1, 1000)], [(5000, 1e5)], 0.1, 0.01)
    coils = "L(series(parallel(3.0, 2.0), -1.0))"
    dangling = "parallel(C(2.0), series(L(0.0), cut))"
    tuned, fitness = estimate(
        parse(f"ground_start(ground_end({coils}, {dangling}), C(-2.0))"), task
    )
    assert fitness[0] == UNMET
    assert grow_circuit(tuned[0], task).names == ["L1", "C1", "C2"]


def test_a_tidied_tree_builds_the_circuit_that_was_scored(trees):
    tuned, fitness = estimate(trees)
    live = np.flatnonzero(np.isfinite(fitness))
    scorer, late = Scorer(FilterTask(), 40, 1), Clock(-1)
    again = scorer.estimate(tuned[live], np.empty(0), late)
    assert len(live) > 200
    assert (count_parts(again.members) <= count_parts(tuned[live])).all()
    unpruned = count_parts(again.members) == count_parts(tuned[live])
    assert unpruned.mean() > 0.8
    np.testing.assert_allclose(again.fitness[unpruned], fitness[live][unpruned], rtol=1e-9)


def test_an_impossible_task_gives_the_closest_circuit_and_says_so():
    result = evolve_circuit(max_parts=3, generations=20, random_state=0)
    assert (result.met, result.size, result.stopped_by) == (False, 3, "generations")
    assert "does NOT meet" in result.netlist().splitlines()[0]


@pytest.mark.parametrize("settings", [{"max_time": 1e-9}, {"population_size": 1, "generations": 9}])
def test_the_least_of_searches_gives_a_circuit(settings):
    assert not evolve_circuit(random_state=0, **settings).met


def test_threads_and_a_checkpoint_change_nothing(tmp_path):
    def run(generations, **settings):
        result = evolve_circuit(BAND_PASS, generations=generations, n_islands=2, **settings)
        return result.netlist(), result.evaluations, result.logbook.select("best")

    state, path = random.getstate(), tmp_path / "run"
    run(13, random_state=3, checkpoint=path)
    assert run(25, checkpoint=path, n_jobs=2) == run(25, random_state=3)
    assert random.getstate() == state
    with pytest.raises(ValueError, match="doesn't match"):
        evolve_circuit(n_islands=2, checkpoint=path)


def test_ctrl_c_gives_the_best_so_far(monkeypatch):
    def press(result):
        if result.value < UNMET:
            raise KeyboardInterrupt

    monkeypatch.setattr("gp.circuits.search.settled", lambda *_: press)
    with pytest.raises(Interrupted) as caught:
        evolve_circuit(random_state=0)
    assert (caught.value.result.met, caught.value.result.stopped_by) == (True, "interrupt")


@pytest.mark.parametrize(
    "settings",
    [{"task": "low"}, {"max_parts": 0}, {"max_parts": 101}, {"shrink": -1}, {"n_islands": 0}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        evolve_circuit(**settings)
