"""Islands, checkpoints and Dask, for `gp.evolve` and `gp.evolve_boolean`."""

import logging
import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from deap.gp import compileADF
from distributed import LocalCluster

import gp
from gp.boolean.tables import all_inputs
from graftwood.cli import main

SEARCHES = ["compiled", "deap", "typed", "adfs", "boolean", "koza", "koza by deap"]


@pytest.fixture(scope="module")
def scheduler():
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, silence_logs=logging.CRITICAL, **addresses
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=SEARCHES)
def search(request, cubic, typed, arithmetic):
    """A function that runs two islands past their first migration, and sums up the result."""
    psets = [arithmetic(), arithmetic("ADF0", 2)]
    psets[0].addADF(psets[1])
    koza = partial(gp.evolve_boolean, *gp.even_parity(6), preset="koza", adfs=True)
    X = all_inputs(9)  # More rows than a sample, so that the islands remember hard ones.
    run = {
        "compiled": partial(gp.evolve, *cubic, engine="compiled"),
        "deap": partial(gp.evolve, *cubic, engine="deap"),
        "typed": partial(gp.evolve, *typed),
        "adfs": partial(
            gp.evolve, psets, lambda trees: abs(compileADF(trees, psets)(1.1) - 99), max_size=15
        ),
        "boolean": partial(gp.evolve_boolean, X, X[:, :3].all(axis=1), shrink=99),
        "koza": koza,
        "koza by deap": partial(koza, engine="deap"),
    }[request.param]
    size = 4 if request.param == "boolean" else 30

    def summary(**options):
        settings = {"population_size": size, "generations": 12, "n_islands": 2, "random_state": 0}
        result = run(**settings | options)
        nodes = getattr(result, "trees", None) or result.best
        trees = nodes if type(nodes) is list else [nodes]
        return list(map(str, trees)), [record | {"seconds": 0} for record in result.logbook]

    return summary


def test_threads_workers_and_a_resumed_run_agree(search, scheduler, tmp_path):
    unbroken, saved = search(), tmp_path / "run"
    assert len(unbroken[1]) == 12
    assert search(scheduler=scheduler) == unbroken
    search(generations=7, checkpoint=saved)
    assert search(checkpoint=saved) == unbroken
    with pytest.raises(ValueError, match="doesn't match"):
        search(checkpoint=saved, population_size=50)


@pytest.mark.parametrize("search", ["boolean", "koza", "typed"], indirect=True)
def test_n_jobs_changes_nothing(search):
    assert search(n_jobs=2, generations=4) == search(generations=4)


def test_a_checkpoint_of_another_table_is_refused(tmp_path):
    X, y = gp.even_parity(2)
    gp.evolve_boolean(X, y, generations=1, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="other data"):
        gp.evolve_boolean(X, ~y, generations=2, checkpoint=tmp_path / "run")


def test_a_checkpoint_of_a_fitness_with_other_data_is_refused(cubic, tmp_path):
    def run(data):
        options = {"population_size": 20, "generations": 2, "checkpoint": tmp_path / "run"}
        return gp.evolve(cubic[0], lambda tree: len(tree) + np.sum(data), **options)

    run([1, 2])
    with pytest.raises(ValueError, match="another fitness function"):
        run([1, 3])


def test_a_finished_boolean_search_is_not_run_again(tmp_path):
    run = partial(gp.evolve_boolean, *gp.even_parity(2), checkpoint=tmp_path / "run")
    first, second = run(), run()
    assert (second.stopped_by, second.logbook, str(second)) == ("shrunk", first.logbook, str(first))


def test_the_command_runs_on_a_cluster(scheduler, capsys):
    command = ["parity", "3", "--preset", "koza", "--islands", "2", "--seed", "0", "-q"]
    printed = []
    for extra in [], ["--scheduler", scheduler]:
        with pytest.raises(SystemExit, match="0"):
            main(command + extra)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""


def test_processes_seed_a_function_that_was_imported_from_random(cubic):
    pset, error = cubic
    gauss = random.gauss

    def run(n_jobs):
        options = {"population_size": 40, "generations": 3, "random_state": 0, "n_jobs": n_jobs}
        return gp.evolve(pset, lambda tree: error(tree) + gauss(0, 1), **options).value

    assert run(2) == run(1)


def test_a_run_that_max_time_cut_short_resumes(cubic, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "evosearch.control.budget.time", SimpleNamespace(perf_counter=lambda: len(calls))
    )
    search = partial(
        gp.evolve,
        cubic[0],
        lambda tree: calls.append(tree) or len(tree),
        population_size=40,
        checkpoint=tmp_path / "run",
        random_state=0,
    )
    assert search(max_time=5).evaluations == len(calls) == 5
    assert search(generations=3).evaluations == 85
