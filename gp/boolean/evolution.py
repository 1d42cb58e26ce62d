"""`evolve_boolean`: from a truth table to a program."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from deap.base import Toolbox
from deap.gp import PrimitiveSet
from numpy.typing import ArrayLike

from evosearch import loop
from evosearch.control.budget import Budget, Clock
from evosearch.control.monitor import settled
from evosearch.control.options import check_counts, look_up
from evosearch.control.result import Interrupted, Result
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.seeds import RandomState
from evosearch.toolbox import toolbox_of
from gp.boolean import koza, memetic
from gp.boolean.gates import KOZA_GATES, check_adfs, check_gates, primitive_sets
from gp.boolean.result import BooleanResult, boolean_result
from gp.boolean.scores import SOLVED, errors_and_size
from gp.boolean.tables import TruthTable, truth_table
from gp.engines import (
    BreedingSteps,
    CompiledEngine,
    DeapEngine,
    EngineName,
    ProgramEngine,
    check_engine,
)
from gp.language import Language
from gp.operators import Variation

PRESETS = {"default": memetic, "koza": koza}
LARGEST_TREE = koza.VARIATION.max_size

_DEFAULT_MOVES = 60_000_000
_DEFAULT_STALL = 60
"""With no budget given: about a minute's moves, or so many generations without progress."""
_LEAST_SHRINK, _NODES_PER_SHRINK, _MOST_SHRINK, _ADF_SHRINK = 3, 3, 40, 15
"""Generations to wait for a smaller program. A larger one has more ways to shrink, and a better
ADF takes a lucky draw."""


def evolve_boolean(
    X: ArrayLike,
    y: ArrayLike,
    functions: str | Sequence[str] = KOZA_GATES,
    *,
    adfs: bool | Sequence[int] = False,
    preset: Literal["default", "koza"] = "default",
    engine: EngineName = "auto",
    population_size: int | None = None,
    generations: int | None = None,
    max_time: float | None = None,
    shrink: int | None = None,
    max_size: int | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    n_islands: int = 1,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: int = 0,
) -> BooleanResult:
    """Evolve a small tree of logic gates that matches a truth table.

    With neither `generations` nor `max_time`, the default search gives up after 60 million
    moves or 60 generations without progress. Ctrl-C raises `evosearch.Interrupted`, whose
    `result` is the best program so far.

    Args:
        X: 0 and 1, or False and True: a row for each case, and a column for each of up to 64
            inputs. Cases that are left out don't matter. A DataFrame's columns name the inputs.
        y: The right output for each row.
        functions: Gates from AND, OR, NAND, NOR, NOT, XOR, XNOR and IF.
        adfs: Whether the program may define functions of its own: ADF0 of two arguments and ADF1
            of three. Or each one's number of arguments, 2 or 3. Each may call the earlier ones.
        preset: "default" improves every child by local search. "koza" is Koza's set-up, which
            stops at its first solution.
        engine: "deap" breeds with DEAP's own operators, and the others with compiled ones.
        population_size: Programs in all the islands together. By default an island has 8, or
            Koza's whole population has 4,000.
        generations: Stop after this many, the first included. Koza's default is 51.
        max_time: Stop after this many seconds.
        shrink: Once a program is right, stop after this many generations without a smaller one.
            By default 3 to 40, by its size, and 15 more with ADFs.
        max_size: Most nodes in a tree, up to 100,000. The default search's default is 20,000.
        random_state: Fixes the result for any `n_jobs`, unless `max_time` ends the search.
        n_jobs: Threads. `None` is one and -1 is every core.
        n_islands: Populations that evolve side by side and trade their best.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in as it goes, and to resume from if it exists.
        verbose: Show a progress bar if above 0.
    """
    look_up("preset", preset, PRESETS)
    check_engine(engine)
    budget, clock = _budget(preset, generations, max_time, shrink), Clock(max_time)
    gates, arities, table = check_gates(functions), check_adfs(adfs), truth_table(X, y)
    psets = primitive_sets(gates, len(table.names), arities)
    variation = _with_max_size(PRESETS[preset].VARIATION, max_size)
    check_counts(1, n_islands=n_islands)
    if population_size is None:
        population_size = PRESETS[preset].POPULATION_SIZE * (1 if preset == "koza" else n_islands)
    count = island_size(population_size, n_islands)
    toolbox = _toolbox(
        table,
        psets,
        variation,
        preset=preset,
        engine=engine,
        count=count,
        threads=count_threads(n_jobs),
    )
    settings = gates, arities, preset, engine == "deap", variation, count
    callbacks = [partial(_has_shrunk, shrink, bool(arities))] if budget.target is None else []
    if max_time is not None:  # Packing millions of rows takes a second.
        budget = replace(budget, max_time=max(clock.remaining, 1e-9))
    try:
        result = loop.evolve(
            toolbox,
            budget,
            random_state=random_state,
            callbacks=callbacks,
            verbose=verbose,
            n_islands=n_islands,
            n_jobs=n_jobs,
            scheduler=scheduler,
            checkpoint=checkpoint,
            fingerprint=(table.cases, settings),
            needs_islands=False,
        )
    except Interrupted as interrupt:
        raise Interrupted(boolean_result(interrupt.result, table, gates)) from None
    return boolean_result(result, table, gates)


def _with_max_size(variation: Variation, max_size: int | None) -> Variation:
    if max_size is None:
        return variation
    check_counts(1, max_size=max_size)
    if max_size > LARGEST_TREE:
        raise ValueError(f"max_size can be {LARGEST_TREE:,} at most, not {max_size:,}.")
    return variation._replace(max_size=int(max_size))


def _budget(
    preset: str, generations: int | None, max_time: float | None, shrink: int | None
) -> Budget:
    if shrink is not None:
        check_counts(0, shrink=shrink)
    if preset == "koza":
        generations = koza.GENERATIONS if generations is None else generations
        return Budget(generations, max_time=max_time, target=SOLVED)
    target = SOLVED if shrink == 0 else None
    if generations is None and max_time is None:
        stall = max(_DEFAULT_STALL, shrink or 0)
        return Budget(evaluations=_DEFAULT_MOVES, stall=stall, target=target)
    return Budget(generations, max_time=max_time, target=target)


def _toolbox(
    table: TruthTable,
    psets: list[PrimitiveSet],
    variation: Variation,
    *,
    preset: str,
    engine: str,
    count: int,
    threads: int,
) -> Toolbox:
    depths = PRESETS[preset].DEPTHS
    breeder = ProgramEngine(
        [
            DeapEngine(pset, variation, "ramped", depths)
            if engine == "deap"
            else CompiledEngine(Language(pset), variation, "ramped", depths, threads)
            for pset in psets
        ]
    )
    steps = (
        koza.KozaSteps(table.cases, breeder, threads)
        if preset == "koza"
        else memetic.MemeticSteps(table, breeder, variation, threads)
    )
    return toolbox_of(BreedingSteps(breeder, count), steps, describe=_describe)


def _has_shrunk(shrink: int | None, has_adfs: bool, result: Result) -> bool | None:
    size = errors_and_size(result.value)[1]
    patience = min(_LEAST_SHRINK + size // _NODES_PER_SHRINK, _MOST_SHRINK) + _ADF_SHRINK * has_adfs
    return settled(SOLVED, shrink or patience)(result)


def _describe(fitness: float) -> str:
    return "{:,} wrong, {:,} nodes".format(*errors_and_size(fitness))
