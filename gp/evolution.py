"""Genetic programming for any primitive set and any fitness."""

import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from deap.gp import MetaEphemeral, Primitive, PrimitiveSetTyped, Terminal

from evosearch import loop
from evosearch.control.budget import Budget
from evosearch.control.monitor import Callback
from evosearch.control.options import check_counts
from evosearch.control.result import Interrupted, Result
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.seeds import RandomState, seeded_global_random
from evosearch.toolbox import toolbox_of
from gp.breeding import Method
from gp.deap_engine import Operator, Operators
from gp.engines import (
    BreedingSteps,
    CompiledEngine,
    DeapEngine,
    Engine,
    EngineName,
    ProgramEngine,
    check_engine,
)
from gp.fitness import Scorer, Selector
from gp.language import Language
from gp.operators import Variation
from gp.typed import is_typed

PerTree = Operator | Sequence[Operator | None] | None

DEEPEST = 90
"""DEAP compiles a tree as nested Python calls, and promises no more levels than this."""

_DEFAULT_GENERATIONS = 50


def evolve(
    pset: PrimitiveSetTyped | Sequence[PrimitiveSetTyped],
    fitness: Callable[[Any], Any],
    *,
    maximize: bool = False,
    vectorized: bool = False,
    population_size: int = 500,
    generations: int | None = None,
    target: float | None = None,
    max_time: float | None = None,
    evaluations: int | None = None,
    stall: int | None = None,
    max_size: int | None = None,
    max_depth: int | None = None,
    variation: Variation | None = None,
    initialization: Method = "ramped",
    depths: tuple[int, int] = (1, 4),
    selection: str | Operator = "tournament",
    tournament_size: int = 5,
    elites: int = 1,
    generate: PerTree = None,
    mate: PerTree = None,
    mutate: PerTree = None,
    engine: EngineName = "auto",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    n_islands: int = 1,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callbacks: Sequence[Callback] = (),
    verbose: int = 0,
) -> Result:
    """Evolve a program, and return the best ever seen as the result's `best`.

    Args:
        pset: A DEAP primitive set, typed or not. For ADFs, a list of sets in the order that
            `deap.gp.compileADF` takes; a program is then a list of trees.
        fitness: Takes a `deap.gp.PrimitiveTree` and returns a number, bare or in a tuple of one.
            NaN is worse than any number.
        maximize: Whether more fitness is better.
        vectorized: Whether `fitness` takes a whole `Population` instead (with ADFs, a list of
            one for each set) and returns an array.
        population_size: Programs in all the islands together.
        generations: Stop after this many, the random one included. The default is 50, or no
            limit if `max_time` or `evaluations` is given.
        target: Stop at a fitness this good.
        max_time: Stop after this many seconds.
        evaluations: Stop after scoring this many programs.
        stall: Stop after this many generations with no better fitness.
        max_size: Most nodes in a tree, if not the `variation`'s 200.
        max_depth: Greatest depth of a tree, if not the `variation`'s 17. The root has depth 0.
        variation: The operators' probabilities.
        initialization: "grow", "full", or "ramped" for half of each.
        depths: The least and greatest depth of the random trees.
        selection: "tournament", "rank", "proportional" (when minimising, to 1 / (1 + fitness)),
            or a DEAP operator that can be called as `select(individuals, k)`.
        tournament_size: Entrants in a tournament.
        elites: How many of an island's best pass unchanged to the next generation.
        generate: A DEAP generator that can be called as `generate(pset=pset)`. With ADFs, this
            and the next two may be lists, with an operator for each set.
        mate: A DEAP crossover, in place of the built-in one.
        mutate: A DEAP mutation, in place of all the built-in ones.
        engine: "compiled" breeds flat arrays, and takes untyped sets whose random constants are
            floats. "deap" breeds with DEAP's operators. "auto" is compiled where it can be.
        random_state: Fixes the result, along with whatever `fitness` draws from `random`, unless
            it is vectorized and islands run on several threads or a cluster.
        n_jobs: Processes that call `fitness` or, if it is vectorized, threads for islands and
            breeding. `None` is one and -1 is every core.
        n_islands: Populations that evolve side by side and trade their best.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save the search in as it goes, and to resume from if it exists.
        callbacks: Called with the result so far after each generation. True stops the search.
        verbose: Show a progress bar if above 0.
    """
    if not callable(fitness):
        raise ValueError(f"fitness must be a function, not {fitness!r:.80}.")
    if generations is None and evaluations is None and max_time is None:
        generations = _DEFAULT_GENERATIONS
    budget = Budget(
        generations=generations,
        evaluations=evaluations,
        max_time=max_time,
        target=target,
        stall=stall,
    )
    count, jobs = island_size(population_size, n_islands), count_threads(n_jobs)
    check_counts(1, tournament_size=tournament_size)
    check_counts(0, elites=elites)
    if elites >= max(count, 2):
        raise ValueError(f"elites must be below an island's size of {count}, not {elites}.")
    variation = _with_limits(variation or Variation(), max_size, max_depth)
    psets = _as_sets(pset)
    operators = _per_tree(len(psets), generate, mate, mutate)
    compiled = _is_compiled(engine, psets, operators)
    engines: list[Engine] = [
        CompiledEngine(Language(each), variation, initialization, depths, jobs)
        if compiled
        else DeapEngine(each, variation, initialization, depths, own)
        for each, own in zip(psets, operators, strict=True)
    ]
    breeder = engines[0] if isinstance(pset, PrimitiveSetTyped) else ProgramEngine(engines)

    side_by_side = n_islands > 1 and (jobs > 1 or scheduler is not None)
    scorer = Scorer(breeder, fitness, vectorized, jobs if scheduler is None else 1, side_by_side)
    selector = Selector(breeder, selection, maximize, tournament_size, elites)
    toolbox = toolbox_of(BreedingSteps(breeder, count), scorer, selector)
    breeding = psets, compiled, variation, initialization, depths, operators
    picklable = partial(_with_picklable_best, kinds=_unpicklable_ephemerals(psets))
    try:
        result = loop.evolve(
            toolbox,
            budget,
            maximize=maximize,
            random_state=random_state,
            callbacks=[partial(lambda f, so_far: f(picklable(so_far)), f) for f in callbacks],
            verbose=verbose,
            n_islands=n_islands,
            n_jobs=n_jobs if vectorized else None,
            scheduler=scheduler,
            checkpoint=checkpoint,
            fingerprint=(fitness, count, breeding, selection, tournament_size, elites),
        )
    except Interrupted as interrupt:
        raise Interrupted(picklable(interrupt.result)) from None
    return picklable(result)


def _unpicklable_ephemerals(psets: list[PrimitiveSetTyped]) -> set[type]:
    """DEAP pickles an ephemeral constant with the function that drew it, such as a lambda."""
    kinds = set()
    for node in (node for pset in psets for node in pset.mapping.values()):
        try:
            if isinstance(node, MetaEphemeral):
                pickle.dumps(node)
        except (pickle.PicklingError, AttributeError, TypeError):
            kinds.add(node)
    return kinds


def _with_picklable_best(result: Result, kinds: set[type]) -> Result:
    """The result, with plain terminals in its best program for the constants of those kinds."""

    def plain(part: Any) -> Any:
        if isinstance(part, list):  # A tree, or a program's list of trees
            return type(part)(map(plain, part))
        return Terminal(part.value, False, part.ret) if type(part) in kinds else part

    return replace(result, best=plain(result.best)) if kinds else result


def _with_limits(variation: Variation, max_size: int | None, max_depth: int | None) -> Variation:
    variation = variation._replace(
        max_size=variation.max_size if max_size is None else max_size,
        max_depth=variation.max_depth if max_depth is None else max_depth,
    )
    if variation.max_depth > DEEPEST:
        raise ValueError(f"max_depth can be {DEEPEST} at most: DEAP can't compile deeper trees.")
    return variation


def _as_sets(pset: Any) -> list[PrimitiveSetTyped]:
    psets = list(pset) if isinstance(pset, list | tuple) else [pset]
    if not psets or not all(isinstance(each, PrimitiveSetTyped) for each in psets):
        raise ValueError(f"pset must be a DEAP primitive set or a list of them, not {pset!r}.")
    for number, each in enumerate(psets):
        for called in psets[:number]:
            if isinstance(each.mapping.get(called.name), Primitive):
                raise ValueError(
                    f"{each.name} calls {called.name}, so it must come before it in the list."
                )
    return psets


def _per_tree(count: int, *given: PerTree) -> list[Operators]:
    columns = [each if isinstance(each, Sequence) else [each] * count for each in given]
    if any(len(column) != count for column in columns):
        raise ValueError(f"A list of operators needs one for each of the {count} primitive sets.")
    return list(map(Operators, *columns))


def _is_compiled(engine: str, psets: list[PrimitiveSetTyped], operators: list[Operators]) -> bool:
    check_engine(engine)
    obstacles = {
        "DEAP operators": any(map(any, operators)),
        "a typed primitive set": any(map(is_typed, psets)),
        "random constants that aren't floats": not all(map(_draws_floats, psets)),
    }
    found = [name for name, present in obstacles.items() if present]
    if found and engine == "compiled":
        raise ValueError(f'The compiled engine can\'t take {found[0]}. Use engine="deap".')
    return not found and engine != "deap"


def _draws_floats(pset: PrimitiveSetTyped) -> bool:
    """Compiled mutation nudges constants, which would take an index or a count out of range."""
    with seeded_global_random(np.random.default_rng(0)):
        drawn = [kind().value for kind in Language(pset).ephemerals for _ in range(16)]
    return all(isinstance(value, float) for value in drawn)
