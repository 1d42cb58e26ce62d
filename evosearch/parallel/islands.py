"""The island model: populations that evolve apart, and pass their best around a ring."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from deap.base import Toolbox

from evosearch.control.budget import Clock
from evosearch.control.options import check_counts
from evosearch.members import Scored, join, take
from evosearch.state import Island, Turn

MIGRANT_SHARE = 0.02
"""Enough to spread a discovery, and few enough that the islands stay different."""


class Epoch(NamedTuple):
    """Generations that one island runs on its own, up to the next migration at most."""

    number: int
    island: Island | None
    migrants: Scored | None
    generations: range


class Report(NamedTuple):
    """One generation on one island. `best` is a population of one."""

    best: Scored
    evaluations: int
    statistics: dict[str, float]
    stop: str


class Outcome(NamedTuple):
    """An island after an epoch, and a report for each generation that it had time for."""

    island: Island | None
    reports: list[Report]


Runner = Callable[[list[Epoch]], list[Outcome]]


def island_size(population_size: int, n_islands: int) -> int:
    """Each island's share of a population, rounded up."""
    check_counts(1, population_size=population_size, n_islands=n_islands)
    if n_islands > 1 and population_size < 2 * n_islands:
        raise ValueError(
            f"A population of {population_size} is too small for {n_islands} islands: "
            "each needs at least 2 members."
        )
    return -(-population_size // n_islands)


@dataclass(frozen=True)
class Evolution:
    """What all the islands of a search have in common."""

    toolbox: Toolbox
    seed: int
    maximize: bool
    n_islands: int
    migration_interval: int

    def epochs(self, islands: list[Island], generations: range) -> list[Epoch]:
        """Plan every island's next epoch. Missing islands start as copies of the others."""
        if not islands:
            return [Epoch(number, None, None, generations) for number in range(self.n_islands)]
        ring = [islands[number % len(islands)] for number in range(self.n_islands)]
        due = self.n_islands > 1 and generations.start % self.migration_interval == 0
        return [
            Epoch(number, island, self.emigrants(ring[number - 1]) if due else None, generations)
            for number, island in enumerate(ring)
        ]

    def run(self, epoch: Epoch, clock: Clock) -> Outcome:
        """Run an epoch, leaving its island as it was, so that it can be abandoned or repeated."""
        island, migrants = epoch.island, epoch.migrants
        reports: list[Report] = []
        for generation in epoch.generations:
            # However short the time, a search has one population to show.
            if clock.expired and (island or epoch.number > 0):
                break
            rng = np.random.default_rng([self.seed, epoch.number, generation])
            memory = deepcopy(island.memory) if island else {}
            turn = Turn(generation, rng, memory, clock, island=epoch.number)
            population, children = self._next_generation(island, migrants, turn)
            island, migrants = Island(population, turn.memory), None
            best = (children if len(children.fitness) else population).best(self.maximize)
            reports.append(Report(best, turn.evaluations, turn.statistics, turn.stop))
            if turn.stop:
                break
        return Outcome(island, reports)

    def _next_generation(
        self, old: Island | None, migrants: Scored | None, turn: Turn
    ) -> tuple[Scored, Scored]:
        """Return the next population, and all the members that were scored on the way."""
        toolbox = self.toolbox
        if old is None:
            members = toolbox.populate(turn)
        else:
            parents = take(old.population.members, toolbox.select(old.population, turn))
            members = toolbox.vary(parents, turn)
            if hasattr(toolbox, "propose") and len(extra := toolbox.propose(old.population, turn)):
                members = join(extra, members)
        if hasattr(toolbox, "improve"):
            members = toolbox.improve(members, turn)
        children = newcomers = toolbox.evaluate(members, turn)
        turn.evaluations += len(members)
        if migrants is not None:
            newcomers = getattr(toolbox, "admit", self._replace_worst)(children, migrants, turn)
        if old is not None and hasattr(toolbox, "survive"):
            newcomers = toolbox.survive(old.population, newcomers, turn)
        if hasattr(toolbox, "review"):
            newcomers = toolbox.review(newcomers, turn)
        return newcomers, children

    def emigrants(self, island: Island) -> Scored:
        if island.emigrants is not None:
            return island.emigrants
        population = island.population
        if hasattr(self.toolbox, "emigrants"):
            return population.take(self.toolbox.emigrants(population))
        count = max(1, round(MIGRANT_SHARE * len(population.fitness)))
        return population.take(population.ranking(self.maximize)[:count])

    def _replace_worst(self, children: Scored, migrants: Scored, turn: Turn) -> Scored:
        """Put migrants in the places of the worst children, and of half of them at most."""
        size = len(children.fitness)
        count = min(len(migrants.fitness), size // 2)
        places = np.arange(size)
        places[children.ranking(self.maximize)[size - count :]] = size + np.arange(count)
        return children.join(migrants).take(places)


@contextmanager
def on_threads(evolution: Evolution, clock: Clock, threads: int) -> Iterator[Runner]:
    """Yield a function that runs epochs in this process."""
    run = partial(evolution.run, clock=clock)
    if min(threads, evolution.n_islands) == 1:
        yield lambda epochs: list(map(run, epochs))
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="island")

    def run_all(epochs: list[Epoch]) -> list[Outcome]:
        futures = [pool.submit(run, epoch) for epoch in epochs]
        while wait(futures, timeout=0.1).not_done:  # On Windows, Ctrl-C can't break into a wait.
            pass
        return [future.result() for future in futures]

    try:
        yield run_all
    except BaseException:
        clock.cancel()  # Asks the steps still running to end. Nothing waits for them.
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
