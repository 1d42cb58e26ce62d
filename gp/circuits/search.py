"""`evolve_circuit`: from limits on a response to a filter."""

import os

from evosearch.control.budget import Budget
from evosearch.control.monitor import settled
from evosearch.control.options import check_counts
from evosearch.control.result import Interrupted
from evosearch.loop import evolve
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.seeds import RandomState
from gp.circuits.evolution import circuit_toolbox
from gp.circuits.result import CircuitResult, circuit_result
from gp.circuits.scoring import Scorer
from gp.circuits.task import FilterTask

LARGEST_CIRCUIT = 100

_ISLAND_SIZE = 128
_GENERATIONS = 2000


def evolve_circuit(
    task: FilterTask | None = None,
    *,
    max_parts: int = 40,
    population_size: int | None = None,
    generations: int | None = None,
    max_time: float | None = None,
    shrink: int = 500,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    n_islands: int = 1,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: int = 0,
) -> CircuitResult:
    """Evolve a filter that meets a task with as few inductors and capacitors as can be found.

    See the result's `met`: a task may be too hard, or impossible. Ctrl-C raises
    `evosearch.Interrupted`, whose `result` is the best circuit so far.

    Args:
        task: The bands, tolerances and resistances. The default is Koza's low-pass.
        max_parts: Most inductors and capacitors in a circuit, up to 100.
        population_size: Children a generation, in all the islands together. By default each
            island has 128.
        generations: Stop after this many. With no `max_time` the default is 2,000.
        max_time: Stop after this many seconds.
        shrink: Once the task is met, stop after this many generations without a smaller circuit.
        random_state: Fixes the result for any `n_jobs`, unless `max_time` ends the search.
        n_jobs: Threads. `None` is one and -1 is every core.
        n_islands: Populations that evolve side by side and trade their best.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in as it goes, and to resume from if it exists.
        verbose: Show a progress bar if above 0.
    """
    task = FilterTask() if task is None else task
    if not isinstance(task, FilterTask):
        raise ValueError(f"task must be a FilterTask or None, not {task!r}.")
    check_counts(1, max_parts=max_parts, n_islands=n_islands)
    if max_parts > LARGEST_CIRCUIT:
        raise ValueError(f"max_parts can be {LARGEST_CIRCUIT} at most, not {max_parts:,}.")
    check_counts(0, shrink=shrink)
    size = _ISLAND_SIZE if population_size is None else island_size(population_size, n_islands)
    if generations is None and max_time is None:
        generations = _GENERATIONS
    scorer = Scorer(task, int(max_parts), count_threads(n_jobs))
    try:
        found = evolve(
            circuit_toolbox(scorer, size),
            Budget(generations, max_time=max_time),
            random_state=random_state,
            callbacks=[settled(LARGEST_CIRCUIT, int(shrink))],
            verbose=verbose,
            n_islands=n_islands,
            n_jobs=n_jobs,
            scheduler=scheduler,
            checkpoint=checkpoint,
            fingerprint=("circuit", task, max_parts, size),
            needs_islands=False,
        )
    except Interrupted as interrupt:
        raise Interrupted(circuit_result(interrupt.result, scorer)) from None
    return circuit_result(found, scorer)
