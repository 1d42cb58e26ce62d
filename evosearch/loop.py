"""The one generation loop. Its steps come from a DEAP toolbox and work on whole populations."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from deap.base import Toolbox
from deap.tools import Logbook

from evosearch.control.budget import Budget
from evosearch.control.monitor import Callback, Monitor, RunClock, Tally
from evosearch.control.options import check_counts
from evosearch.control.result import Result
from evosearch.members import Scored
from evosearch.parallel.islands import Evolution, Report, Runner, on_threads
from evosearch.parallel.threads import count_threads
from evosearch.persistence.checkpoints import Checkpoint, seed_for
from evosearch.seeds import RandomState
from evosearch.state import Island, SearchState, Turn

__all__ = ["Island", "SearchState", "Turn", "evolve"]


def evolve(
    toolbox: Toolbox,
    budget: Budget,
    *,
    maximize: bool = False,
    random_state: RandomState = None,
    callbacks: Sequence[Callback] = (),
    verbose: int = 0,
    state: SearchState | None = None,
    n_islands: int = 1,
    migration_interval: int = 10,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    fingerprint: Any = None,
    needs_islands: bool = True,
) -> Result:
    """Evolve a population until the budget is spent, and return the best member ever seen.

    The toolbox gives the steps. They leave the populations that they are given unchanged.

    - `populate(turn)`: an island's first population.
    - `evaluate(members, turn)`: a `Scored` population. It may improve the members.
    - `select(scored, turn)`: the indices of the parents.
    - `vary(parents, turn)`: their children.

    These are optional:

    - `propose(scored, turn)`: members from any other source, which join the children.
    - `improve(members, turn)`: the members after a local search, which is run before `evaluate`.
    - `survive(old, children, turn)`: the next `Scored` population, by default the children.
    - `review(scored, turn)`: the population that ends the generation. It may be scored anew.
    - `emigrants(scored)`: the indices of the members to copy to the next island, by default the
      best 2%.
    - `admit(children, migrants, turn)`: the `Scored` children once migrants have arrived. By
      default the migrants replace the worst.
    - `pack(members)` and `unpack(arrays)`: a population as a dict of arrays, and back. Checkpoints
      need them unless the population is an array.
    - `check_memory(memory)`: raises `ValueError` if a checkpoint's `turn.memory` is unsound.
    - `rescore(members)`: fitness alone. A checkpoint that was scored otherwise is refused.
    - `describe(value)`: the best fitness in words, for the progress bar.

    Args:
        toolbox: The steps.
        budget: When to stop. It counts the work of all the islands.
        maximize: Whether more fitness is better.
        random_state: Fixes the result, wherever the islands run.
        callbacks: Called with the result so far after each generation. True stops the search.
            On a cluster the calls come in batches, and `state` is that of the last migration.
        verbose: Show a progress bar if above 0.
        state: An earlier result's `state`, to go on from. The budget counts that run's
            generations and evaluations too.
        n_islands: Populations that evolve side by side.
        migration_interval: Generations from one migration to the next.
        n_jobs: Threads for the islands. `None` is one and -1 is every core.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in as it goes, and to resume from if it exists.
        fingerprint: The data and parameters behind the steps. A checkpoint that was made with
            others is refused.
        needs_islands: If False, the result's `state.islands` may be left empty, which saves
            bringing them back from a cluster.
    """
    check_counts(1, n_islands=n_islands, migration_interval=migration_interval)
    state = _fork(state) if state else SearchState(seed_for(random_state, checkpoint), [], Tally())
    evolution = Evolution(toolbox, state.seed, maximize, int(n_islands), int(migration_interval))
    monitor = Monitor(budget, maximize=maximize, callbacks=callbacks, tally=state.tally)
    monitor.state = state
    monitor.describe = getattr(toolbox, "describe", monitor.describe)
    # Threads meet after every generation, and workers only to migrate.
    stride = 1 if scheduler is None else migration_interval
    saver = None if checkpoint is None else Checkpoint(checkpoint, evolution, fingerprint)
    if saver:
        saver.resume(monitor)
    if monitor.stopped_by:
        return monitor.result()
    with monitor.watching(verbose), _runner(evolution, monitor.clock, n_jobs, scheduler) as run:
        try:
            while not monitor.stopped_by:
                with saver.blaming_the_file() if saver else nullcontext():
                    _advance(evolution, run, monitor, stride)
                if saver and saver.due and not monitor.stopped_by:
                    saver.save(monitor)
            _finish(monitor, saver, needs_islands)
        except KeyboardInterrupt:
            monitor.clock.cancel()
            monitor.go_back(monitor.state.tally)
            saving = saver and saver.quick and monitor.tally.generations
            _finish(monitor, saver if saving else None, needs_islands)
            raise
    return monitor.result()


def _fork(state: SearchState) -> SearchState:
    """A state to go on from that leaves the caller's as it is."""
    logbook = Logbook()
    logbook.extend(state.tally.logbook[: state.tally.generations])
    return replace(state, tally=replace(state.tally, logbook=logbook))


def _runner(
    evolution: Evolution, clock: RunClock, n_jobs: int | None, scheduler: str | None
) -> AbstractContextManager[Runner]:
    if scheduler is None:
        return on_threads(evolution, clock, count_threads(n_jobs))
    try:
        from evosearch.parallel.cluster import on_cluster
    except ModuleNotFoundError as error:
        raise ValueError(
            f"A scheduler needs Dask: install Graftwood with its [dask] extra ({error})."
        ) from error
    return on_cluster(evolution, clock, scheduler)


def _finish(monitor: Monitor, saver: Checkpoint | None, needs_islands: bool) -> None:
    """Bring the islands back from any cluster, and save. Once time is up, older copies will do."""
    state: SearchState = monitor.state
    try:
        state.islands = [island.fetch() for island in state.islands if needs_islands or saver]
    except (ConnectionError, KeyboardInterrupt):
        if not monitor.clock.expired:
            raise
        state.islands = [island.last_seen() for island in state.islands]
    else:
        if saver:
            saver.save(monitor)


def _advance(evolution: Evolution, run: Runner, monitor: Monitor, stride: int) -> None:
    """Run up to `stride` generations. The state changes in one step, which Ctrl-C can't split."""
    state: SearchState = monitor.state
    start = state.tally.generations
    stop = start - start % stride + stride if state.islands else start + 1
    stop = int(min(stop, np.ceil(monitor.budget.generations or stop)))
    outcomes = run(evolution.epochs(state.islands, range(start, stop)))
    champion = state.champion
    monitor.tally = copy(state.tally)
    ran = max(len(outcome.reports) for outcome in outcomes)
    overran = False
    for offset in range(ran):
        reports = [each.reports[offset] for each in outcomes if offset < len(each.reports)]
        champion = _count(monitor, reports, champion)
        if offset + 1 < ran:
            monitor.announce()
            overran = monitor.stopped_by not in ("", "max_time")
        if overran:
            # Some islands ran past the end. Run them again, to where threads would have stopped.
            if not monitor.clock.expired:
                outcomes = run(evolution.epochs(state.islands, range(start, start + offset + 1)))
            break
    islands = [outcome.island for outcome in outcomes if outcome.island]
    monitor.state = SearchState(state.seed, islands, monitor.tally, champion)
    if not ran:
        monitor.stopped_by = "max_time"
    elif not overran:
        monitor.announce()


def _count(monitor: Monitor, reports: list[Report], champion: Any) -> Any:
    """Enter one generation of all the islands in the tally, and return the champion after it."""
    fitness = np.array([report.best.fitness[0] for report in reports])
    winner = reports[Scored(reports, fitness).ranking(monitor.sign < 0)[0]].best
    value, best = winner.fitness[0], None
    if monitor.improves(value):
        champion, best = winner.members, winner.members[0]
    evaluations = sum(report.evaluations for report in reports)
    monitor.count(best, value, evaluations, **_mean_statistics(reports))
    monitor.stopped_by = next((each.stop for each in reports if each.stop), monitor.stopped_by)
    return champion


def _mean_statistics(reports: list[Report]) -> dict[str, float]:
    if len(reports) == 1:
        return reports[0].statistics
    columns: dict[str, list[float]] = {}
    for report in reports:
        for name, value in report.statistics.items():
            columns.setdefault(name, []).append(float(value))
    return {name: sum(values) / len(values) for name, values in columns.items()}
