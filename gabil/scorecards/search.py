"""Evolving a scorecard's terms as GABIL's bit strings.

A term is one rule. Its class bits name no class, but the attribute that is a ramp, if any: the
ramp rises over the bins that the rule allows there.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256

import numpy as np
from deap.base import Toolbox
from numpy.typing import NDArray

from evosearch.control.budget import Budget
from evosearch.members import Scored
from evosearch.parallel.threads import for_chunks
from evosearch.seeds import draw_seed
from evosearch.selection import tournament
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of
from gabil.additive.selection import Selection, local_search
from gabil.additive.terms import Ramp, Term
from gabil.kernels.breeding import Rates, breed
from gabil.kernels.hypotheses import Bits, Hypotheses, class_width
from gabil.searches.memetic import MAX_GENERATIONS, fittest_of_each_length, mutation_rate

DEFAULT_SIZE = 4
_RATES = Rates(crossover=0.6, mutation=0.0, add_alternative=0.4, drop_condition=0.4)
_STALL = 3  # Generations with no gain that end the search.
# Work is counted in score tests and fits. Their cost grows with the table's cells and its classes.
_WORK_PER_ISLAND, _MIN_STEPS, _MAX_STEPS = 35 * 10**6, 300, 3000
_STEP_OVERHEAD = 30_000  # In cells.
_CELLS_FOR_THREADS = 200_000  # On a smaller table, threads cost more than they save.


@dataclass
class ScorecardSearch:
    """The steps of `evosearch.evolve`. Fitness is the loss plus the description, in nats.

    Attributes:
        selection: The table, and the moves of the local search.
        size: Hypotheses on one island.
        threads: For the local search.
        starts: The terms of each member of the first generation.
    """

    selection: Selection
    size: int
    threads: int
    starts: list[list[Term]] = field(default_factory=list)
    _nats: dict[bytes, float] = field(default_factory=dict)

    def toolbox(self) -> Toolbox:
        unpack = partial(Hypotheses.unpack, width=self._width)
        return toolbox_of(self, pack=Hypotheses.pack, unpack=unpack)

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        if generations:
            return Budget(generations=generations)
        n_outputs = len(self.selection.loss.start)
        steps = _WORK_PER_ISLAND / (self.selection.table.codes.size + _STEP_OVERHEAD)
        steps = math.ceil(np.clip(steps, _MIN_STEPS, _MAX_STEPS) / n_outputs)
        return Budget(generations=MAX_GENERATIONS, evaluations=n_islands * steps, stall=_STALL)

    def populate(self, turn: Turn) -> Hypotheses:
        members = self.starts
        return Hypotheses.of([self.encode(terms) for terms in members], [0.0] * len(members))

    def select(self, population: Scored, turn: Turn) -> NDArray[np.intp]:
        return tournament(-population.fitness, self.size, turn.rng)

    def vary(self, parents: Hypotheses, turn: Turn) -> Hypotheses:
        mutation = mutation_rate(parents)
        edges, most = self.selection.table.attributes.edges, self.selection.max_size
        return breed(parents, edges, _RATES._replace(mutation=mutation), most, turn.rng)

    def improve(self, members: Hypotheses, turn: Turn) -> Hypotheses:
        """The local search. Once time is up, the members that it has not reached are dropped."""
        seed, done = draw_seed(turn.rng), {}

        def work(index: int, _: int) -> None:
            if index == 0 or not turn.clock.expired:
                selection = replace(self.selection, work=0)
                rng = np.random.default_rng([seed, index])
                model = local_search(selection, self.decode(members[index]), rng, turn.clock)
                done[index] = self.encode(model.terms), selection.work

        is_large = self.selection.table.codes.size > _CELLS_FOR_THREADS
        for_chunks(work, len(members), 1, self.threads if is_large else 1)
        turn.evaluations += sum(steps for _, steps in done.values())
        return Hypotheses.of([done[index][0] for index in sorted(done)], [0.0] * len(done))

    def evaluate(self, members: Hypotheses, turn: Turn) -> Scored:
        """Many children come back to a sum that has been scored before."""
        keys = [sha256(members[index]).digest() for index in range(len(members))]
        for index, key in enumerate(keys):
            if key not in self._nats:
                self._nats[key] = self.selection.fitted(self.decode(members[index])).nats
        return Scored(members, np.array([self._nats[key] for key in keys]))

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        everyone = children.join(old)
        return fittest_of_each_length(everyone, everyone.members.lengths, self.size)

    def encode(self, terms: list[Term]) -> Bits:
        edges = self.selection.table.edges
        rules = np.ones((len(terms), self._width), np.uint8)
        for bits, term in zip(rules, sorted(terms, key=_order), strict=True):
            masks = list(term.conditions)
            if term.ramp:
                masks.append((term.ramp.attribute, (1 << term.ramp.high) - (1 << term.ramp.low)))
            for attribute, mask in masks:
                start, stop = edges[attribute : attribute + 2]
                bits[start:stop] = mask >> np.arange(stop - start) & 1
            self.name_ramp(bits, term.ramp.attribute if term.ramp else -1)
        return rules

    def name_ramp(self, bits: Bits, attribute: int) -> None:
        """Write in a term's last bits which attribute is a ramp, or -1 for none."""
        last = bits[self.selection.table.edges[-1] :]
        last[:] = attribute + 1 >> np.arange(len(last)) & 1

    def decode(self, rules: Bits) -> list[Term]:
        """The distinct terms that some bits stand for, less those that break a limit."""
        table = self.selection.table
        edges = table.attributes.edges
        ones = np.add.reduceat(rules, edges, axis=1, dtype=np.int64)[:, :-1]
        named = rules[:, edges[-1] :] @ (1 << np.arange(self._width - edges[-1])) - 1
        terms = []
        for bits, counts, sloped in zip(rules, ones, named.tolist(), strict=True):
            sloped = sloped if sloped in table.numbers else -1
            conditions, ramp = [], None
            for attribute in {sloped, *np.flatnonzero(counts < np.diff(edges)).tolist()} - {-1}:
                own, n_bins = bits[edges[attribute] : edges[attribute + 1]], table.n_bins[attribute]
                allowed = np.flatnonzero(own).tolist()
                bins = [value for value in allowed if value < n_bins]
                if attribute == sloped and bins:
                    ramp = Ramp(attribute, bins[0], bins[-1] + 1)
                    continue
                allowed += range(bins[0], bins[-1]) if bins else ()  # One interval, with no holes.
                if len(set(allowed)) < len(own):
                    conditions.append((attribute, sum(1 << value for value in set(allowed))))
            terms.append(Term(tuple(sorted(conditions)), ramp))
        return [term for term in dict.fromkeys(terms) if self.selection.is_allowed(term)]

    @property
    def _width(self) -> int:
        table = self.selection.table
        return table.edges[-1] + class_width(len(table.n_bins) + 1)


def _order(term: Term) -> tuple[list[int], tuple[tuple[int, int], ...], tuple[int, ...]]:
    """Terms on the same attributes stand together, so that crossover swaps like for like."""
    return sorted(term.attributes), term.conditions, term.ramp or ()
