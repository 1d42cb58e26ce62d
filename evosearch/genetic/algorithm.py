"""GA(fitness, threshold, p, r, m), as steps of the generation loop."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from evosearch import selection as selections
from evosearch.control.budget import Clock
from evosearch.control.options import Options, budget_from, check_counts, look_up
from evosearch.control.result import Result
from evosearch.control.scoring import as_scores, score_each
from evosearch.genetic import operators
from evosearch.genetic.operators import Mask, Members
from evosearch.loop import evolve
from evosearch.members import Scored
from evosearch.parallel.islands import island_size
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of

Selection = Callable[[NDArray[np.float64], int, np.random.Generator], NDArray[np.intp]]
Crossover = Callable[[int, int, np.random.Generator], Mask]
Mutation = Callable[[Members, np.random.Generator], Members]

_SELECTIONS = {name: getattr(selections, name) for name in ("proportional", "tournament", "rank")}
_CROSSOVERS = {name: getattr(operators, name) for name in ("one_point", "two_point", "uniform")}
_BIT_MUTATIONS = {"flip": operators.flip}
_ORDER_MUTATIONS = {"swap": operators.swap, "reverse": operators.reverse}


def genetic_algorithm(
    fitness: Callable[[Members], Any],
    threshold: float | None = None,
    p: int = 100,
    r: float = 0.6,
    m: float = 0.3,
    *,
    length: int,
    permutation: bool = False,
    selection: str | Selection = "tournament",
    crossover: str | Crossover = "two_point",
    mutation: str | Mutation | None = None,
    maximize: bool = True,
    vectorized: bool = False,
    n_islands: int = 1,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Evolve bit strings or permutations until the best fitness reaches `threshold`.

    Each generation carries over (1 − r)·p members by selection, adds both children of r·p/2
    selected pairs, and mutates m·p of all these once. A member that is carried over unchanged
    keeps its fitness. The default limit is 1,000 generations.

    Args:
        fitness: Takes a member, an integer array, and returns a number. NaN is the worst.
        threshold: A fitness that is good enough.
        p: The size of the population, over all islands.
        r: The share that crossover replaces.
        m: The share that is mutated.
        length: The number of bits or items in a member.
        permutation: Members are orders of 0 … length − 1, not bits.
        selection: "proportional", "tournament" (of two), "rank", or a function like those of
            `evosearch.selection`, such as `partial(tournament, size=4, win_probability=0.9)`.
        crossover: "one_point", "two_point", "uniform", or a function like those of
            `evosearch.genetic.operators`. Permutations take the other items in the second
            parent's order.
        mutation: "flip" for bits; "swap" (the default) or "reverse" for permutations; or a
            function from an array of members and a generator to their mutants.
        maximize: False seeks the lowest fitness.
        vectorized: `fitness` takes many members, one to a row, and returns a number for each.
        n_islands: Populations that evolve apart and trade migrants.
        n_jobs: Threads for the islands.
        scheduler: The address of a Dask scheduler, to run the islands on its workers.
        checkpoint: A file to save progress in. The same call resumes from it.
        **options: Limits, seed, callbacks and progress: see `Options`.

    Returns:
        The fittest member ever seen. The logbook has each generation's `mean` fitness.
    """
    check_counts(2, p=p)
    check_counts(1, length=length)
    if not (0 <= r <= 1 and 0 <= m <= 1):
        raise ValueError(f"r and m are shares of the population, from 0 to 1, not {r} and {m}.")
    if selection == "proportional" and not maximize:
        raise ValueError("Proportional selection can only maximise. Use tournament or rank.")
    size = island_size(p, n_islands)
    mutations = _ORDER_MUTATIONS if permutation else _BIT_MUTATIONS
    steps = _Steps(
        fitness=fitness,
        vectorized=vectorized,
        maximize=maximize,
        length=length,
        permutation=permutation,
        size=size,
        pairs=min(round(r * size / 2), size // 2),
        mutants=max(round(m * size), m > 0),
        selection=_operator("selection", selection, _SELECTIONS),
        crossover=_operator("crossover", crossover, _CROSSOVERS),
        mutation=_operator("mutation", mutation or next(iter(mutations)), mutations),
    )
    if not steps.pairs + steps.mutants:
        raise ValueError("With this p, r and m, no member would ever change.")
    return evolve(
        toolbox_of(steps),
        budget_from(options, threshold, generations=1000),
        maximize=maximize,
        random_state=options.get("random_state"),
        callbacks=options.get("callbacks", ()),
        verbose=options.get("verbose", 0),
        n_islands=n_islands,
        n_jobs=n_jobs,
        scheduler=scheduler,
        checkpoint=checkpoint,
        fingerprint=steps,
    )


def _operator(setting: str, choice: Any, named: dict[str, Any]) -> Any:
    return choice if callable(choice) else look_up(setting, choice, named)


@dataclass(frozen=True)
class _Steps:
    """Only members that change go through `vary` and `evaluate`; `survive` adds the rest."""

    fitness: Callable[[Members], Any]
    vectorized: bool
    maximize: bool
    length: int
    permutation: bool
    size: int
    pairs: int
    mutants: int
    selection: Selection
    crossover: Crossover
    mutation: Mutation

    def populate(self, turn: Turn) -> Members:
        if self.permutation:
            return turn.rng.permuted(np.tile(np.arange(self.length), (self.size, 1)), axis=1)
        return turn.rng.integers(2, size=(self.size, self.length))

    def evaluate(self, members: Members, turn: Turn) -> Scored:
        """Members that there is no time for get NaN, and don't count as evaluations."""
        scores, found = np.full(len(members), np.nan), self._scores(members, turn.clock)
        scores[: len(found)] = found
        turn.evaluations -= len(members) - len(found)
        scored = Scored(members, scores)
        return scored if turn.generation else _noting_mean(scored, turn)

    def rescore(self, members: Members) -> NDArray[np.float64]:
        return self._scores(members, Clock())

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        """The pairs, then those of the members carried over on whom mutation falls."""
        children = 2 * self.pairs
        carried_mutants = turn.rng.hypergeometric(self.size - children, children, self.mutants)
        return self._draw(scored, children + carried_mutants, turn)

    def vary(self, parents: Members, turn: Turn) -> Members:
        pairs, rng = self.pairs, turn.rng
        first, second, carried = parents[:pairs], parents[pairs : 2 * pairs], parents[2 * pairs :]
        mix = operators.mix_orders if self.permutation else operators.mix_bits
        mask = self.crossover(pairs, self.length, rng)
        members = np.concatenate([mix(first, second, mask), mix(second, first, mask), carried])
        mutated_children = rng.permutation(2 * pairs)[: self.mutants - len(carried)]
        mutated = np.concatenate([mutated_children, np.arange(2 * pairs, len(members))])
        members[mutated] = self.mutation(members[mutated], rng)
        return members

    def admit(self, children: Scored, migrants: Scored, turn: Turn) -> Scored:
        """Migrants take places that would have been carried over, or else the worst children's."""
        together = children.join(migrants)
        return together.take(together.ranking(self.maximize)[: self.size])

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        carried = old.take(self._draw(old, self.size - len(children.fitness), turn))
        return _noting_mean(children.join(carried), turn)

    def _scores(self, members: Members, clock: Clock) -> NDArray[np.float64]:
        copies = members.copy()  # A fitness function may write on its argument.
        if self.vectorized:
            return as_scores(self.fitness(copies), len(members))
        return np.array(score_each(self.fitness, copies, clock))

    def _draw(self, scored: Scored, count: int, turn: Turn) -> NDArray[np.intp]:
        return self.selection(scored.fitness if self.maximize else -scored.fitness, count, turn.rng)


def _noting_mean(population: Scored, turn: Turn) -> Scored:
    finite = population.fitness[np.isfinite(population.fitness)]
    turn.statistics["mean"] = finite.mean() if len(finite) else np.nan
    return population
