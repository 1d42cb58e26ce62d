"""The 1993 search: random bit strings, proportional selection, and accuracy squared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Budget, Clock
from evosearch.members import Scored
from evosearch.parallel.threads import for_chunks
from evosearch.selection import proportional
from evosearch.state import Turn
from gabil.data.encoding import Clause, Encoding, Resolution
from gabil.kernels.breeding import Rates, breed
from gabil.kernels.hypotheses import Hypotheses, edges_of
from gabil.kernels.matching import count_errors
from gabil.searches.base import ListSearch
from gabil.searches.finishing import Finisher, end_with_default

_FIRST_RULES = 10  # The most rules in a random hypothesis.
_WORK_PER_CHUNK = 2**18  # Words of examples matched, to be worth handing to a thread.


@dataclass
class OriginalSearch(ListSearch):
    """Fitness is minus the square of accuracy. A row that no rule matches gets the first class.

    Attributes:
        start: An earlier population, to make up half of the first one.
    """

    MAX_RULES = 20
    RESOLUTION = Resolution(even_cuts=4, boundaries=8, extras=False)
    RATES = Rates(
        crossover=0.6, mutation=0.001, add_alternative=0.01, drop_condition=0.6, drop_above=0.5
    )

    start: Hypotheses | None = None

    @staticmethod
    def default_size(encoding: Encoding) -> int:
        return 100

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        return Budget(generations=generations or 200, target=-1.0)

    def populate(self, turn: Turn) -> Hypotheses:
        if self.start is None:
            return self._at_random(self.size, turn.rng)
        # A population that has converged can seldom get away from its rules, so half is new.
        kept = (turn.island * self.size + np.arange(self.size // 2)) % len(self.start)
        return self.start[kept] + self._at_random(self.size - len(kept), turn.rng)

    def _at_random(self, count: int, rng: np.random.Generator) -> Hypotheses:
        lengths = rng.integers(1, min(_FIRST_RULES, self.max_rules) + 1, count)
        rules = rng.integers(2, size=(lengths.sum(), self.encoding.width), dtype=np.uint8)
        controls = rng.integers(0 if self.rates.adaptive else 1, 2, (count, 2), np.uint8)
        return Hypotheses(rules, edges_of(lengths.tolist()), controls, np.zeros(count))

    def evaluate(self, members: Hypotheses, turn: Turn) -> Scored:
        examples, errors = self.encoding.examples, np.empty(len(members), np.int64)

        def score(start: int, stop: int) -> None:
            starts = members.starts[start : stop + 1]
            count_errors(examples, members.rules, starts, self.max_conditions, errors[start:stop])

        chunk = 1 + _WORK_PER_CHUNK // (examples.by_word.size + 1)
        for_chunks(score, len(members), chunk, self.threads)
        accuracy = 1 - errors / self.encoding.n_examples
        if self.rates.adaptive:
            shares = members.controls.mean(axis=0).tolist()
            turn.statistics.update(add_alternative=shares[0], drop_condition=shares[1])
        return Scored(members, -(accuracy**2))

    def select(self, population: Scored, turn: Turn) -> NDArray[np.intp]:
        return proportional(-population.fitness, self.size, turn.rng)

    def vary(self, parents: Hypotheses, turn: Turn) -> Hypotheses:
        return breed(parents, self.encoding.examples.edges, self.rates, self.max_rules, turn.rng)

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        """The children, of which the last gives way to the fittest parent if all are less fit."""
        if children.fitness.min() <= old.fitness.min():
            return children
        return children.take(np.arange(len(children.fitness) - 1)).join(old.best())

    def front(self, population: Scored, finisher: Finisher, clock: Clock) -> list[list[Clause]]:
        if np.count_nonzero(self.encoding.examples.classes.any(axis=1)) == 1:
            return [finisher.finish([])]  # Any rule for another class would be pure chance.
        # Of the equally fit, show the one with the fewest rules.
        best = np.lexsort([population.members.lengths, population.fitness])[0]
        rules, edges = population.members[best], self.encoding.examples.edges
        ones = np.add.reduceat(rules, edges, axis=1, dtype=np.int64)[:, :-1]
        rules = rules[(ones < np.diff(edges)).sum(axis=1).cumsum() <= self.max_conditions]
        clauses = end_with_default(self.encoding.decode(rules, finisher.training), 0)
        while len(clauses) > 1 and clauses[-2][1] == clauses[-1][1]:
            del clauses[-2]
        return [clauses]
