"""Seeds, threads, islands, interrupts and checkpoints."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import LocalCluster

from evosearch.control.budget import Clock
from evosearch.persistence import checkpoint_file
from gp import SymbolicClassifier, SymbolicRegressor
from gp.formulas.data.training import Training
from gp.formulas.search import run
from gp.formulas.search.niches import Niches


def model(**parameters):
    return SymbolicRegressor(
        **{"random_state": 0, "generations": 24, "population_size": 400} | parameters
    )


def outcome(fitted):
    return [str(entry) for entry in fitted.pareto_front_], fitted.logbook_.select("best")


@pytest.fixture
def interrupt_at(monkeypatch):
    select = Niches.select

    def arrange(generation):
        def interrupted(self, scored, turn):
            if turn.generation == generation and self.shapes == 16:
                raise KeyboardInterrupt
            return select(self, scored, turn)

        monkeypatch.setattr(Niches, "select", interrupted)

    return arrange


def test_a_seed_fixes_the_model_for_any_threads_and_any_order_of_rows(X, noisy):
    expected = outcome(model().fit(X, noisy))
    assert outcome(model(n_jobs=2).fit(X, noisy)) == expected
    assert outcome(model().fit(X[::-1], noisy[::-1])) == expected
    assert outcome(model(random_state=1).fit(X, noisy)) != expected
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: outcome(model().fit(X, noisy)), "ab")) == [expected] * 2


@pytest.mark.parametrize("engine", ["compiled", "deap"])
def test_global_random_states_are_left_alone(engine, X, noisy):
    before = random.getstate()
    first, second = (model(engine=engine, generations=4).fit(X, noisy) for _ in range(2))
    assert outcome(first) == outcome(second)
    assert random.getstate() == before


def test_islands_give_one_model_on_threads_and_on_workers(X, noisy):
    expected = outcome(model(n_islands=3).fit(X, noisy))
    assert outcome(model(n_islands=3, n_jobs=2).fit(X, noisy)) == expected
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        scattered = model(n_islands=3, scheduler=cluster.scheduler_address).fit(X, noisy)
    assert outcome(scattered) == expected


def test_ctrl_c_keeps_the_best_so_far(interrupt_at, X, noisy):
    interrupt_at(10)
    with pytest.raises(KeyboardInterrupt):
        (stopped := model()).fit(X, noisy)
    assert len(stopped.logbook_) == 10
    assert stopped.score(X, noisy) > 0.9


@pytest.mark.parametrize("n_islands", [1, 2])
def test_a_resumed_run_equals_an_unbroken_one(n_islands, interrupt_at, X, noisy, tmp_path):
    resumed = model(n_islands=n_islands, checkpoint=tmp_path / "run")
    interrupt_at(13)
    with pytest.raises(KeyboardInterrupt):
        resumed.fit(X, noisy)
    interrupt_at(5)  # It would be raised if the run started again.
    resumed.fit(X, noisy)
    interrupt_at(None)
    assert outcome(resumed) == outcome(model(n_islands=n_islands).fit(X, noisy))
    with pytest.raises(ValueError, match="checkpoint"):
        resumed.fit(X[1:], noisy[1:])


def test_a_checkpoint_whose_exact_formula_is_no_tree_is_refused(X, tmp_path):
    resumed, y = model(checkpoint=tmp_path / "run"), X[:, 0] / X[:, 1]
    assert resumed.fit(X, y).export_text() == resumed.fit(X, y).export_text() == "x0/x1"
    header, arrays = checkpoint_file.read(tmp_path / "run")
    arrays["0/memory/exact_codes"][:] = 9999
    checkpoint_file.write(tmp_path / "run", header, arrays)
    with pytest.raises(ValueError, match="damaged"):
        resumed.fit(X, y)


def test_max_time_ends_an_endless_search(X, noisy):
    fitted = model(generations=10**9, max_time=0.3).fit(X, noisy)
    assert np.isfinite(fitted.predict(X)).all()
    assert np.isfinite(model(max_time=1e-9).fit(X, noisy).predict(X)).all()


def test_predicting_from_stored_data_compiles_nothing(X):
    stored = model(generations=3).fit(X, X[:, 0] * X[:, 1]).to_dict()
    script = f"""
import gp, numba.core.dispatcher
numba.core.dispatcher.Dispatcher.compile = None
print(gp.SymbolicRegressor.from_dict({stored}).predict([[2, 3, 4]]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[6.]\n"


def test_ctrl_c_in_the_last_scoring_keeps_the_model(X, noisy, monkeypatch):
    def interrupted_once(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Training, "losses", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        (stopped := model(generations=10)).fit(X, noisy)
    assert stopped.score(X, noisy) > 0.9


def test_ctrl_c_in_a_warm_start_loses_no_output(interrupt_at, X, noisy):
    y = np.column_stack([noisy, -noisy])
    fitted = model(generations=10, warm_start=True).fit(X, y)
    interrupt_at(12)
    with pytest.raises(KeyboardInterrupt):
        fitted.fit(X, y)
    assert fitted.score(X, y) > 0.9


def test_once_time_is_up_only_the_fittest_are_scored_again(X, noisy, monkeypatch):
    finalists, calls = run.finalists, []

    def loss(y_true, y_pred):
        calls.append(np.asarray(y_pred))  # Needing an array keeps it from being compiled.
        return abs(y_true - y_pred)

    def counted(search, islands, clock):
        calls.clear()
        found = finalists(search, islands, Clock(0))
        assert 0 < len(calls) < 4 * len(islands[0].population.fitness)
        return found

    monkeypatch.setattr(run, "finalists", counted)
    assert model(loss=loss, generations=3, max_time=1e6).fit(X, noisy).score(X, noisy) > 0.8


def test_many_classes_in_little_time_get_fewer_rows_each(rng, monkeypatch):
    lengths, search = [], run.FormulaSearch.run
    monkeypatch.setattr(
        run.FormulaSearch,
        "run",
        lambda s, *given: lengths.append(len(s.sample)) or search(s, *given),
    )
    X = rng.normal(size=(20_000, 2))
    SymbolicClassifier(max_time=0.4).fit(X, rng.integers(20, size=len(X)))
    assert lengths == [1000] * 20
