"""The default search: GABIL's operators, then local edits, under a description-length fitness."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evosearch.budget import Budget, Clock
from evosearch.members import Scored
from evosearch.seeds import draw_seed
from evosearch.selection import tournament
from evosearch.state import Turn
from evosearch.threads import for_chunks
from gabil.breeding import Rates, breed
from gabil.finishing import finish
from gabil.hypotheses import Bits, Hypotheses
from gabil.improving import Outcome, Plan, improve
from gabil.rules import RuleList
from gabil.search import Search
from gabil.training import Training
from gabil.tune import T


@dataclass
class MemeticSearch(Search):
    """Fitness is the bits that describe the rules and their errors."""

    rates: Rates

    def budget(self, generations: int | None, n_islands: int) -> Budget:
        if generations:
            return Budget(generations=generations)
        scans = int(T.work / self._scan_work)
        return Budget(generations=T.gens, evaluations=n_islands * scans, stall=T.stall)

    def populate(self, turn: Turn) -> Hypotheses:
        return Hypotheses.of([self._no_rules] * self.size, self._errors_of_no_rules)

    def select(self, population: Scored, turn: Turn) -> NDArray[np.intp]:
        return tournament(-population.fitness, self.size, turn.rng, T.tour)

    def vary(self, parents: Hypotheses, turn: Turn) -> Hypotheses:
        rates = self.rates._replace(
            mutation=min(0.1, T.mut * len(parents) / (parents.rules.size + 1)),
            crossover=T.xo,
            add_alternative=T.aa,
            drop_condition=T.dc,
        )
        return breed(parents, self.encoding.examples.edges, rates, self.max_rules, turn.rng)

    def evaluate(self, members: Hypotheses, turn: Turn) -> Scored:
        plans = self._plans(members, turn.rng) if turn.generation else self._first_plans(turn.rng)
        seed = draw_seed(turn.rng) // 2
        outcomes: dict[int, Outcome] = {}

        def work(start: int, stop: int) -> None:
            for index in range(start, stop):
                if index == 0 or not turn.clock.expired:
                    outcomes[index] = self._improve(
                        members[index], members.rules, plans[index], seed + index
                    )

        threads = self.threads if self._scan_work > 4000 else 1
        for_chunks(work, len(members), 1, threads)
        done = [outcomes[index] for index in sorted(outcomes)]
        turn.evaluations += sum(outcome.scans for outcome in done)
        improved = Hypotheses.of([each.rules for each in done], [each.errors for each in done])
        return Scored(improved, np.array([self._fitness(outcome) for outcome in done]))

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        """The fittest of parents and children, with no twins and few of any one length."""
        everyone = children.join(old)
        niches = (2 * np.log2(everyone.members.lengths + 1)).astype(int).tolist()
        fitness = everyone.fitness.round(6).tolist()
        seen: dict[int, set[float]] = {niche: set() for niche in niches}
        crowding = np.empty(len(niches))
        for index in everyone.ranking().tolist():
            fitter = seen[niches[index]]
            crowding[index] = math.inf if fitness[index] in fitter else len(fitter) // T.quota
            fitter.add(fitness[index])
        return everyone.take(np.lexsort([everyone.fitness, crowding])[: self.size])

    def front(self, population: Scored, training: Training, clock: Clock) -> list[RuleList]:
        best = population.best().members
        rules = best[0]
        lists = [finish(self.encoding.decode(rules, training), training)]
        plan = self._plan(self._price(best.errors[0]))
        size = lists[0].size
        while T.front and (size := int(0.7 * size)) and not clock.expired:
            rules = self._improve(
                rules, self._no_rules, plan._replace(max_conditions=size), size
            ).rules
            lists.append(finish(self.encoding.decode(rules, training), training))
        return [*lists, finish([], training)]

    @property
    def _no_rules(self) -> Bits:
        return np.empty((0, self.encoding.width), np.uint8)

    @property
    def _errors_of_no_rules(self) -> int:
        counts = np.bitwise_count(self.encoding.examples.classes.view(np.uint64)).sum(axis=1)
        return self.encoding.n_examples - int(counts.max())

    @property
    def _scan_work(self) -> int:
        """About how many words it takes to score the edits of one rule."""
        words, values = self.encoding.examples.by_word.shape
        return (words + 20) * (values + 20)

    def _improve(self, rules: Bits, lenders: Bits, plan: Plan, seed: int) -> Outcome:
        return improve(self.encoding.examples, self.encoding.costs, rules, lenders, plan, seed)

    def _fitness(self, outcome: Outcome) -> float:
        unit, errors = self.encoding.unit, outcome.errors
        data = unit * (outcome.error_bits + errors * math.log2(max(1, self.encoding.n_classes - 1)))
        return outcome.model_bits + T.like * data + T.root * math.sqrt(unit * errors)

    def _price(self, errors: int) -> float:
        """The errors that are worth one bit of description, to a list with so many."""
        unit, n = self.encoding.unit, self.encoding.n_examples
        errors = errors + 0.25 / unit
        odds = max(2, (n - errors) / errors * (self.encoding.n_classes - 1))
        slope = T.like * math.log2(odds) + T.root / (2 * math.sqrt(unit * errors))
        return float(1 / (unit * slope))

    def _plan(self, price, default=-1, deletions=0, moves=0, guards=0, loans=0, patience=3, caution=1.0):
        max_scans = max(50, min(5000, 2**28 // self._scan_work))
        return Plan(price, self.max_rules, self.max_conditions, max_scans, default, deletions, moves, guards, loans, patience, T.zeal, caution)

    def _first_plans(self, rng):
        prices = self._price(self._errors_of_no_rules // 2) * np.exp(np.linspace(T.hi, T.lo, self.size))
        defaults = rng.integers(self.encoding.n_classes, size=self.size).tolist()
        guards = ((rng.random(self.size) < T.iguard) * rng.integers(1, T.ng, self.size)).tolist()
        return [self._plan(p, d, guards=g, patience=T.ipat, caution=T.caut if rng.random() < T.ipc else 1.0) for p, d, g in zip(prices.tolist(), defaults, guards)]

    def _plans(self, members, rng):
        jitter = rng.lognormal(T.mu, T.jit, len(members)).tolist()
        counts = rng.poisson([T.dele, T.moves, T.guards, T.loans], (len(members), 4)).tolist()
        return [
            self._plan(self._price(e) * j, -1, *c, patience=int(T.pat + T.patr * n), caution=T.caut if rng.random() < T.pc else 1.0)
            for e, j, c, n in zip(members.errors.tolist(), jitter, counts, members.lengths.tolist())
        ]
