"""The one generation loop. Its steps come from a DEAP toolbox and work on whole populations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap.base import Toolbox
from numpy.typing import NDArray

from evosearch.budget import Budget, Clock
from evosearch.members import Scored, take
from evosearch.monitor import Callback, Monitor, Tally
from evosearch.result import Result
from evosearch.seeds import RandomState, as_seed


@dataclass
class Turn:
    """What the steps of one generation share.

    Attributes:
        generation: 0 for the random population.
        rng: The only source of chance. It depends on the seed, the island and the generation.
        memory: Arrays that the steps keep between generations. Steps keep nothing elsewhere.
        clock: A long step should end early once it has expired.
        evaluations: Candidates scored. A step that scores extra ones adds them here.
        statistics: Numbers for the logbook.
    """

    generation: int
    rng: np.random.Generator
    memory: dict[str, NDArray[Any]]
    clock: Clock
    evaluations: int = 0
    statistics: dict[str, float] = field(default_factory=dict)


@dataclass
class Island:
    """One population and its steps' memory."""

    population: Scored
    memory: dict[str, NDArray[Any]]


@dataclass
class SearchState:
    """All that an evolution needs in order to go on."""

    seed: int
    islands: list[Island]
    tally: Tally


def evolve(
    toolbox: Toolbox,
    budget: Budget,
    *,
    maximize: bool = False,
    random_state: RandomState = None,
    callbacks: Sequence[Callback] = (),
    verbose: int = 0,
    state: SearchState | None = None,
) -> Result:
    """Evolve a population until the budget is spent, and return the best member ever seen.

    The toolbox gives the steps:

    - `populate(turn)`: the first population.
    - `evaluate(members, turn)`: a `Scored` population. It may improve the members.
    - `select(scored, turn)`: the indices of the parents.
    - `vary(parents, turn)`: their children.
    - `survive(old, children, turn)`, optional: the next `Scored` population, by default the
      children.

    To go on from an earlier run, pass its `state`; the budget counts that run's work too.
    """
    state = state or SearchState(as_seed(random_state), [], Tally())
    monitor = Monitor(budget, maximize=maximize, callbacks=callbacks, tally=state.tally)
    monitor.state = state
    with monitor.watching(verbose):
        while not monitor.stopped_by:
            generation = state.tally.generations
            old = state.islands[0] if state.islands else None
            rng = np.random.default_rng([state.seed, 0, generation])
            turn = Turn(generation, rng, old.memory if old else {}, monitor.clock)
            population, seen = _next_generation(toolbox, old.population if old else None, turn)
            state.islands = [Island(population, turn.memory)]
            best = seen.ranking(maximize)[0]
            monitor.record(
                seen.members[best], seen.fitness[best], turn.evaluations, **turn.statistics
            )
    return monitor.result()


def _next_generation(toolbox: Toolbox, old: Scored | None, turn: Turn) -> tuple[Scored, Scored]:
    """Return the next population, and all the members that were scored on the way."""
    if old is None:
        members = toolbox.populate(turn)
    else:
        members = toolbox.vary(take(old.members, toolbox.select(old, turn)), turn)
    children = toolbox.evaluate(members, turn)
    turn.evaluations += len(members)
    if old is not None and hasattr(toolbox, "survive"):
        return toolbox.survive(old, children, turn), children
    return children, children
