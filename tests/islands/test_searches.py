"""Every search that evolves a population, as its users call it."""

import contextlib
import io
import multiprocessing
import operator
import os
import shutil
import signal
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap.gp import PrimitiveSet, compile
from distributed import Client, WorkerPlugin

import gp
from evosearch import genetic_algorithm
from evosearch.persistence import checkpoint_file
from evosearch.persistence.checkpoints import Checkpoint
from gabil import GabilClassifier
from gp.circuits import evolve_circuit
from graftwood.cli import main

DATASETS = Path(__file__).parents[2] / "datasets"
SHARED = {"generations": 13, "n_islands": 3, "random_state": 0}


def fit(estimator, classes, **where):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (200, 3)), columns=["a", "b", "c"])
    y = (np.sin(X.a * X.b) + X.c + rng.normal(0, 0.2, len(X))).round(3)
    model = estimator(population_size=60, **SHARED, **where)
    model.fit(X, np.where(y > y.median(), "high", "low") if classes else y)
    return model.export_text(), model.logbook_.select("best", "evaluations")


def boolean(**settings):
    result = gp.evolve_boolean(*gp.even_parity(5), **SHARED, **settings)
    return list(map(str, result.trees)), result.logbook.select("evaluations")


def any_program(**where):
    pset = PrimitiveSet("main", 1)
    pset.addPrimitive(operator.add, 2)
    pset.addPrimitive(lambda x, y: x * y % 1009, 2, name="times")
    pset.addTerminal(1)

    def misses(tree):
        return sum(abs(compile(tree, pset)(x) - 37 * x**3 % 1009) for x in range(5))

    result = gp.evolve(pset, misses, population_size=30, **SHARED, **where)
    return str(result.best), result.logbook.select("best", "evaluations")


def bits(**where):
    result = genetic_algorithm(np.sum, length=200, **SHARED, **where)
    return result.best.tolist(), result.logbook.select("best", "evaluations")


def command(*words, **where):
    options = [f"--{name}={value}" for name, value in where.items()]
    printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
    with contextlib.redirect_stdout(printed), pytest.raises(SystemExit, match="0"):
        main([*map(str, words), "--generations=13", "--islands=3", "--seed=0", "-q", *options])
    assert printed.buffer.getvalue()
    return printed.buffer.getvalue()


SEARCHES = {
    "regressor": partial(fit, gp.SymbolicRegressor, False),
    "classifier": partial(fit, gp.SymbolicClassifier, True),
    "transformer": partial(fit, gp.SymbolicTransformer, False),
    "rules": partial(fit, GabilClassifier, True),
    "original rules": partial(fit, GabilClassifier.original, True),
    "boolean": partial(boolean, population_size=6),
    "koza": partial(boolean, preset="koza", adfs=True, population_size=150),
    "any program": any_program,
    "bits": bits,
    "circuit": lambda **where: evolve_circuit(**SHARED, **where).netlist(),
    "fit command": partial(command, "fit", DATASETS / "pendulum.csv", "--target=period"),
    "fit command, rules": partial(command, "fit", DATASETS / "monk2.csv", "--target=target"),
    "parity command": partial(command, "parity", 4, "--population=6"),
    "circuit command": partial(command, "circuit"),
}


@cache
def unbroken(name):
    return SEARCHES[name]()


@pytest.fixture(scope="module")
def cluster(local_cluster):
    with local_cluster(2) as cluster:
        yield cluster


@pytest.mark.parametrize("name", SEARCHES)
def test_a_run_resumes_after_kill_9(name, tmp_path, monkeypatch):
    search, expected, rng = SEARCHES[name], unbroken(name), np.random.default_rng(len(name))
    processes, save = multiprocessing.get_context("fork"), Checkpoint.save

    def victim(path, cue, moment):
        """Saves every generation, and waits for its death before the last save."""

        def saving(self, monitor):
            if monitor.stopped_by or monitor.tally.generations > moment:
                cue.release()
            time.sleep(60 * bool(monitor.stopped_by))
            save(self, monitor)

        Checkpoint.save, Checkpoint.due = saving, True
        search(checkpoint=path)

    for path in (tmp_path / "first", tmp_path / "second"):
        cue = processes.Semaphore(0)
        process = processes.Process(target=victim, args=(path, cue, rng.integers(1, 12)))
        process.start()
        assert cue.acquire(timeout=120)
        time.sleep(rng.uniform(0, 0.005))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert path.exists()
        assert search(checkpoint=path) == expected
    assert search(checkpoint=path) == expected, "a finished run gives its result again"


@pytest.mark.parametrize("name", [name for name in SEARCHES if "command" not in name])
def test_checkpoints_of_version_1_still_resume(name, tmp_path):
    """Users have files like these, of 4 generations, so they must never be regenerated."""
    frozen = Path(__file__).with_name("version_1") / f"{name.replace(' ', '-')}.checkpoint"
    SEARCHES[name](checkpoint=shutil.copy(frozen, tmp_path / "run"))
    before, after = (checkpoint_file.read(path)[1] for path in (frozen, tmp_path / "run"))
    seconds = after["log/values/seconds"]
    assert len(seconds) > 4
    assert seconds[:4].tolist() == before["log/values/seconds"].tolist()


@pytest.mark.parametrize("name", SEARCHES)
def test_workers_give_the_same_model(name, cluster):
    expected = unbroken(name)
    assert SEARCHES[name](scheduler=cluster.scheduler_address) == expected


def test_a_worker_killed_part_way_changes_nothing(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("evosearch.parallel.cluster.LARGE_BYTES", 200)

    class Assassin(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **details):
            self.started += finish == "executing"
            if self.started == 4:
                with contextlib.suppress(FileExistsError):
                    (tmp_path / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    expected = unbroken("circuit")
    with Client(cluster, set_as_default=False) as client:
        client.register_plugin(Assassin())
    assert SEARCHES["circuit"](scheduler=cluster.scheduler_address) == expected
    assert (tmp_path / "killed").exists()
