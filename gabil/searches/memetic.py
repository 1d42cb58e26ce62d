"""The default search: GABIL's operators, then local edits, under a description-length fitness."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Budget, Clock
from evosearch.members import Scored
from evosearch.parallel.threads import for_chunks
from evosearch.seeds import draw_seed
from evosearch.selection import tournament
from evosearch.state import Turn
from gabil.data.encoding import Encoding, Resolution
from gabil.data.training import Training
from gabil.kernels.breeding import Rates, breed
from gabil.kernels.hypotheses import Bits, Hypotheses
from gabil.kernels.improving import Outcome, Plan, improve
from gabil.model.rules import RuleList
from gabil.searches.base import Search
from gabil.searches.description import Description
from gabil.searches.finishing import finish

# Work is counted in words of examples matched, of which a core does some 10¹⁰ a second.
_WORK_PER_ISLAND = 1e10
_WORK_PER_CHILD = 2**28
# On a large table that is too little, so scans of a rule's edits are counted too.
_MIN_SCANS_PER_ISLAND, _MIN_SCANS_PER_CHILD = 50_000, 300
_WORK_FOR_THREADS = 4000
_FLIPS_PER_CHILD = 0.3
_NICHE_SIZE = 5
_CAUTION = 6.0
_READABLE = 50
"""The front has finer steps, and more tries at each, below this many conditions."""


@dataclass
class MemeticSearch(Search):
    """Fitness is the bits that describe the rules and their errors."""

    MAX_RULES = 500
    RESOLUTION = Resolution(even_cuts=31, boundaries=50, extras=True)
    RATES = Rates(crossover=0.1, mutation=0.0, add_alternative=0.4, drop_condition=0.6)

    @staticmethod
    def default_size(encoding: Encoding) -> int:
        """The long lists of a large table gain more from generations than from variety."""
        return 16 if encoding.n_examples * encoding.unit < 10_000 else 8

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        if generations:
            return Budget(generations=generations)
        scans = max(_MIN_SCANS_PER_ISLAND, int(_WORK_PER_ISLAND / self._scan_work))
        stall = 7 + int(0.1 * math.sqrt(self.encoding.n_examples * self.encoding.unit))
        return Budget(generations=200, evaluations=n_islands * scans, stall=stall)

    def populate(self, turn: Turn) -> Hypotheses:
        """Empty lists, whose prices range from that of a few rules to that of very many."""
        price = self._description.price(self.encoding.errors_of_no_rules // 2)
        prices = price * np.geomspace(1.35, 0.1, self.size)
        return Hypotheses.of([self._no_rules] * self.size, prices.tolist())

    def select(self, population: Scored, turn: Turn) -> NDArray[np.intp]:
        return tournament(-population.fitness, self.size, turn.rng)

    def vary(self, parents: Hypotheses, turn: Turn) -> Hypotheses:
        mutation = min(0.1, _FLIPS_PER_CHILD * len(parents) / (parents.rules.size + 1))
        rates = self.rates._replace(mutation=mutation)
        return breed(parents, self.encoding.examples.edges, rates, self.max_rules, turn.rng)

    def evaluate(self, members: Hypotheses, turn: Turn) -> Scored:
        draw_plan = self._child_plan if turn.generation else self._seeding_plan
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
                outcomes[index] = self._improve(rules, members.rules, plan, seed + index)

        threads = self.threads if self._scan_work > _WORK_FOR_THREADS else 1
        for_chunks(work, len(members), 1, threads)
        done, description = [outcomes[index] for index in sorted(outcomes)], self._description
        turn.evaluations += sum(self._scans(plans[index], each) for index, each in outcomes.items())
        prices = [description.price(each.errors, each.model_bits) for each in done]
        improved = Hypotheses.of([each.rules for each in done], prices)
        return Scored(improved, np.array([description.length(each) for each in done]))

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        """The fittest of parents and children, with no twins and few of any one length."""
        everyone = children.join(old)
        niches = (2 * np.log2(everyone.members.lengths + 1)).astype(int).tolist()
        fitness = everyone.fitness.round(6).tolist()
        seen: dict[int, set[float]] = {niche: set() for niche in niches}
        crowding = np.empty(len(niches))
        for index in everyone.ranking().tolist():
            fitter = seen[niches[index]]
            crowding[index] = math.inf if fitness[index] in fitter else len(fitter) // _NICHE_SIZE
            fitter.add(fitness[index])
        return everyone.take(np.lexsort([everyone.fitness, crowding])[: self.size])

    def front(self, population: Scored, training: Training, clock: Clock) -> list[RuleList]:
        """The fittest list, and what is left of it under ever tighter limits on conditions."""
        best = population.best().members
        rules, price = best[0], float(best.prices[0])
        lists = [finish(self.encoding.decode(rules, training), training)]
        size = lists[0].size
        while (size := int(size * (0.7 if size < _READABLE else 0.5))) and not clock.expired:
            rules = replace(self, max_conditions=size)._shorten(rules, price)
            lists.append(finish(self.encoding.decode(rules, training), training))
        return [*lists, finish([], training)]

    def _shorten(self, rules: Bits, price: float) -> Bits:
        """The best of some tries within the limit: from these rules or none, at several prices."""
        tries = [(rules, 0.0), (rules, 0.5)]
        if self.max_conditions < _READABLE:
            tries += [(self._no_rules, 0.5), (self._no_rules, 0.8)]
        outcomes = []
        for seed, (start, scarcity) in enumerate(tries):
            plan = self._plan(self._raised(price, scarcity))._replace(loans=4 * seed)
            outcomes.append(self._improve(start, rules, plan, seed))
        best = min(outcomes, key=lambda each: (each.errors, each.conditions))
        filled = self._improve(best.rules, rules, self._plan(price)._replace(loans=8), len(tries))
        return filled.rules if filled.errors < best.errors else best.rules

    def _raised(self, price: float, scarcity: float) -> float:
        """Under a tight limit a condition must beat those that it keeps out, not just pay its bits.

        At a `scarcity` of 1, it must put right its share of all the errors of an empty list.
        """
        bits = self.max_conditions * (self.encoding.costs.condition + self.encoding.costs.rule)
        return float(
            price * max(1, self.encoding.errors_of_no_rules / bits / max(price, 1e-9)) ** scarcity
        )

    def _seeding_plan(self, price: float, length: int, rng: np.random.Generator) -> Plan:
        return self._plan(price)._replace(
            default=int(rng.integers(self.encoding.n_classes)),
            guards=int(rng.integers(1, 12)) if rng.random() < 0.5 else 0,
            patience=6,
            caution=_CAUTION if rng.random() < 0.8 else 1.0,
        )

    def _child_plan(self, price: float, length: int, rng: np.random.Generator) -> Plan:
        """The parent's price, a little changed, and more edits for a longer list."""
        return self._plan(price * rng.lognormal(0, 0.25))._replace(
            deletions=rng.poisson(0.7),
            moves=rng.poisson(1 + 0.3 * length),
            guards=rng.poisson(0.3),
            loans=rng.poisson(5 + 0.3 * length),
            patience=3 + length // 10,
            caution=_CAUTION if rng.random() < 0.5 else 1.0,
        )

    def _plan(self, price: float) -> Plan:
        max_scans = max(_MIN_SCANS_PER_CHILD, min(5000, _WORK_PER_CHILD // self._scan_work))
        return Plan(price, self.max_rules, self.max_conditions, max_scans)

    def _scans(self, plan: Plan, outcome: Outcome) -> int:
        """The work of one child, counting the passes over its list that find places for rules."""
        words = (
            (plan.moves + plan.loans) * len(outcome.rules) * len(self.encoding.examples.everyone)
        )
        return outcome.scans + 4 * words // self._scan_work

    def _improve(self, rules: Bits, lenders: Bits, plan: Plan, seed: int) -> Outcome:
        return improve(self.encoding.examples, self.encoding.costs, rules, lenders, plan, seed)

    @property
    def _description(self) -> Description:
        return Description(self.encoding.n_examples, self.encoding.n_classes, self.encoding.unit)

    @property
    def _no_rules(self) -> Bits:
        return np.empty((0, self.encoding.width), np.uint8)

    @property
    def _scan_work(self) -> int:
        """About how many words it takes to score the edits of one rule."""
        words, values = self.encoding.examples.by_word.shape
        return (words + 20) * (values + 20)
