"""The default searches: GABIL's operators, a local search, and a description-length fitness."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Budget
from evosearch.members import Scored
from evosearch.parallel.threads import for_chunks
from evosearch.seeds import draw_seed
from evosearch.selection import tournament
from evosearch.state import Turn
from gabil.data.encoding import Resolution
from gabil.kernels.breeding import Rates, breed
from gabil.kernels.hypotheses import Bits, Hypotheses, Integers
from gabil.kernels.plans import Outcome, Plan
from gabil.searches.base import ListSearch

MAX_GENERATIONS = 200
_FLIPS_PER_CHILD, _MAX_MUTATION = 0.3, 0.1
# So many lists of about one length survive before any more of that length do.
_NICHE_SIZE = 5
# A child's price is its parent's times a lognormal factor with this spread.
_PRICE_SPREAD = 0.25
# A child's mean number of each random step: a constant, and a share of its rules.
_DELETIONS, _GUARDS, _MOVES, _COPIES, _STEPS_PER_RULE = 0.7, 0.3, 1, 5, 0.3
# A child goes on growing rules through this many failures, and one more for every ten rules.
_PATIENCE, _RULES_PER_FAILURE = 3, 10
# Each step down the front keeps this share of the conditions. Long lists take bigger steps.
_FINE_STEP, _COARSE_STEP, _LONG_LIST = 0.7, 0.5, 50
_MOST_FIRST_GUARDS = 11
# The tries at a shorter list, as scarcities (see `_raised`): from the longer list, and from none.
_TRIES_FROM_RULES, _TRIES_FROM_NONE, _COPIES_PER_TRY = (0.0, 0.5), (0.5, 0.8), 4
_WORK_FOR_THREADS = 4000  # With less work in a scan, threads cost more than they save.


@dataclass
class MemeticSearch(ListSearch):
    """A genetic algorithm whose every child is improved by a local search before it is scored.

    A subclass gives the local search, and the fitness of its outcome.
    """

    MAX_RULES = 500
    RESOLUTION = Resolution(even_cuts=31, boundaries=50, extras=True)
    RATES = Rates(crossover=0.1, mutation=0.0, add_alternative=0.4, drop_condition=0.6)

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        if generations:
            return Budget(generations=generations)
        work = n_islands * self.scans_per_island
        return Budget(generations=MAX_GENERATIONS, evaluations=work, stall=self.stall)

    def populate(self, turn: Turn) -> Hypotheses:
        """Any starting lists and then empty ones, with prices from high to low."""
        members = [*self.starts, *[self.no_rules] * self.size][: self.size]
        return Hypotheses.of(members, self.first_prices().tolist())

    def select(self, population: Scored, turn: Turn) -> NDArray[np.intp]:
        return tournament(-population.fitness, self.size, turn.rng)

    def vary(self, parents: Hypotheses, turn: Turn) -> Hypotheses:
        rates = self.rates._replace(mutation=mutation_rate(parents))
        return breed(parents, self.encoding.examples.edges, rates, self.max_rules, turn.rng)

    def improve(self, members: Hypotheses, turn: Turn) -> Hypotheses:
        """The local search. Once time is up, the members that it has not reached are dropped."""
        draw_plan = self.child_plan if turn.generation else self.seeding_plan
        # A third of the members keep their price as it is.
        scarcities = np.maximum(0, turn.rng.uniform(-0.5, 1, len(members))).tolist()
        plans = [
            draw_plan(self._raised(price, scarcity), length, turn.rng)
            for price, scarcity, length in zip(
                members.prices.tolist(), scarcities, members.lengths.tolist(), strict=True
            )
        ]
        seed = draw_seed(turn.rng) // 2
        outcomes: dict[int, Outcome] = {}

        def work(index: int, _: int) -> None:
            if index == 0 or not turn.clock.expired:
                rules, plan = members[index], plans[index]
                outcomes[index] = self.local_search(rules, members.rules, plan, seed + index)

        for_chunks(work, len(members), 1, self.threads if self.scan_work > _WORK_FOR_THREADS else 1)
        turn.evaluations += sum(self.scans(plans[index], each) for index, each in outcomes.items())
        done = [outcomes[index] for index in sorted(outcomes)]
        return Hypotheses.of([each.rules for each in done], [self.price(each) for each in done])

    def evaluate(self, members: Hypotheses, turn: Turn) -> Scored:
        outcomes = (self.measure(members[index]) for index in range(len(members)))
        return Scored(members, np.array([self.fitness(outcome) for outcome in outcomes]))

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        everyone = children.join(old)
        return fittest_of_each_length(everyone, everyone.members.lengths, self.size)

    def measure(self, rules: Bits) -> Outcome:
        """A hypothesis's size and loss, with no search."""
        plan = Plan(1.0, max(len(rules), 1), self.max_conditions, max_work=0)
        return self.local_search(rules, rules, plan, 0)

    def shorter(self, outcome: Outcome, price: float) -> Outcome | None:
        """The next list down the front, unless that would be the empty one."""
        step = _FINE_STEP if outcome.conditions < _LONG_LIST else _COARSE_STEP
        limit = int(step * outcome.conditions)
        return replace(self, max_conditions=limit).cut_down(outcome.rules, price) if limit else None

    def cut_down(self, rules: Bits, price: float) -> Outcome:
        """The best of some tries within the limit: from these rules or none, at several prices."""
        tries = [(rules, scarcity) for scarcity in _TRIES_FROM_RULES]
        if self.max_conditions < _LONG_LIST:
            tries += [(self.no_rules, scarcity) for scarcity in _TRIES_FROM_NONE]
        outcomes = []
        for seed, (start, scarcity) in enumerate(tries):
            plan = self.plan(self._raised(price, scarcity))._replace(copies=_COPIES_PER_TRY * seed)
            outcomes.append(self.local_search(start, rules, plan, seed))
        best = min(outcomes, key=lambda each: (each.loss, each.conditions))
        plan = self.plan(price)._replace(copies=2 * _COPIES_PER_TRY)
        filled = self.local_search(best.rules, rules, plan, len(tries))
        return filled if filled.loss < best.loss else best

    def child_plan(self, price: float, length: int, rng: np.random.Generator) -> Plan:
        """The parent's price, a little changed, and more steps for a longer list."""
        return self.plan(price * rng.lognormal(0, _PRICE_SPREAD))._replace(
            deletions=rng.poisson(_DELETIONS),
            moves=rng.poisson(_MOVES + _STEPS_PER_RULE * length),
            guards=rng.poisson(_GUARDS),
            copies=rng.poisson(_COPIES + _STEPS_PER_RULE * length),
            patience=_PATIENCE + length // _RULES_PER_FAILURE,
        )

    def seeding_plan(self, price: float, length: int, rng: np.random.Generator) -> Plan:
        """Half the empty lists start with some guards. A list that the user wrote gets none."""
        guards = (
            int(rng.integers(1, _MOST_FIRST_GUARDS + 1)) if rng.random() < 0.5 and not length else 0
        )
        return self.plan(price)._replace(guards=guards, patience=2 * _PATIENCE)

    def plan(self, price: float) -> Plan:
        return Plan(price, self.max_rules, self.max_conditions, self.scans_per_child)

    def _raised(self, price: float, scarcity: float) -> float:
        """Under a tight limit a condition must beat those that it keeps out, not just pay its bits.

        At a `scarcity` of 1, it must remove its share of all the loss of an empty list.
        """
        bits = self.max_conditions * (self.encoding.costs.condition + self.encoding.costs.rule)
        return float(price * max(1, self.loss_of_no_rules / bits / max(price, 1e-9)) ** scarcity)

    @property
    def no_rules(self) -> Bits:
        return np.empty((0, self.encoding.width), np.uint8)

    # What a subclass gives.

    def local_search(self, rules: Bits, donors: Bits, plan: Plan, seed: int) -> Outcome:
        raise NotImplementedError

    def fitness(self, outcome: Outcome) -> float:
        """The bits that describe the rules, and the classes given the rules."""
        raise NotImplementedError

    def price(self, outcome: Outcome) -> float:
        """The loss that one more bit of description is worth to such a list."""
        raise NotImplementedError

    def first_prices(self) -> NDArray[np.float64]:
        raise NotImplementedError

    def scans(self, plan: Plan, outcome: Outcome) -> int:
        """The work of one child, in scans of a rule's edits."""
        raise NotImplementedError

    @property
    def loss_of_no_rules(self) -> float:
        raise NotImplementedError

    @property
    def scan_work(self) -> int:
        """About how many machine operations it takes to score the edits of one rule."""
        raise NotImplementedError

    @property
    def scans_per_child(self) -> int:
        raise NotImplementedError

    @property
    def scans_per_island(self) -> int:
        raise NotImplementedError

    @property
    def stall(self) -> int:
        """The generations with no gain that end the search."""
        raise NotImplementedError


def mutation_rate(parents: Hypotheses) -> float:
    """For each bit, so that a child has about the same number of flips whatever its length."""
    return min(_MAX_MUTATION, _FLIPS_PER_CHILD * len(parents) / (parents.rules.size + 1))


def fittest_of_each_length(everyone: Scored, lengths: Integers, count: int) -> Scored:
    """The fittest, with no twins and few of any one length: a niche for each half doubling."""
    niches = (2 * np.log2(lengths + 1)).astype(int).tolist()
    fitness = everyone.fitness.round(6).tolist()
    seen: dict[int, set[float]] = {niche: set() for niche in niches}
    crowding = np.empty(len(niches))
    for index in everyone.ranking().tolist():
        fitter = seen[niches[index]]
        crowding[index] = math.inf if fitness[index] in fitter else len(fitter) // _NICHE_SIZE
        fitter.add(fitness[index])
    return everyone.take(np.lexsort([everyone.fitness, crowding])[:count])
