import logging

import numpy as np
import pytest
from deap.base import Toolbox
from distributed import LocalCluster

from evosearch import Scored
from evosearch.selection import tournament


def make_sphere(listed=False, on_turn=lambda turn: None):
    """Minimise x·x, with all that the loop must carry: memory, statistics and changing sizes.

    The steps are closures so that Dask's workers needn't import this file.
    """

    def members_of(points):
        return list(map(tuple, points.tolist())) if listed else points

    def populate(turn):
        turn.memory["step"] = np.array([0.5])
        return members_of(turn.rng.normal(size=(20, 4)))

    def evaluate(members, turn):
        on_turn(turn)
        fitness = (np.asarray(members) ** 2).sum(axis=1)
        turn.statistics["mean"] = fitness.mean()
        if turn.generation % 2:
            turn.statistics["island"] = turn.island
        return Scored(members, fitness)

    def select(scored, turn):
        return tournament(-scored.fitness, turn.rng.integers(10, 30), turn.rng)

    def vary(parents, turn):
        turn.memory["step"] *= 0.98
        return members_of(turn.rng.normal(parents, turn.memory["step"]))

    def survive(old, children, turn):
        return old.best().join(children)

    toolbox = Toolbox()
    for step in (populate, evaluate, select, vary, survive):
        toolbox.register(step.__name__, step)
    if listed:
        toolbox.register("pack", lambda members: {"points": np.array(members)})
        toolbox.register("unpack", lambda arrays: members_of(arrays["points"]))
    return toolbox


def summarise(result):
    """All of a result but its times, as plain values."""
    islands = [
        (np.asarray(members).tolist(), fitness.tolist(), island.memory["step"].tolist())
        for island in result.state.islands
        for members, fitness in [island.population]
    ]
    log = [{**record, "seconds": None} for record in result.logbook]
    return list(result.best), result.value, result.stopped_by, result.evaluations, log, islands


@pytest.fixture(scope="session")
def sphere():
    return make_sphere


@pytest.fixture(scope="session")
def summary():
    return summarise


@pytest.fixture(scope="session")
def local_cluster():
    return lambda workers: LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    )
