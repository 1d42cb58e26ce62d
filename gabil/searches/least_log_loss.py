"""The search for `objective="log_loss"`: the shortest description of the rules and the classes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.members import Scored
from gabil.data.encoding import Clause, Encoding
from gabil.data.training import Training
from gabil.kernels.chances import Labelled
from gabil.kernels.hypotheses import Bits
from gabil.kernels.log_loss_search import reduce_log_loss
from gabil.kernels.plans import Outcome, Plan
from gabil.searches.finishing import Finisher
from gabil.searches.memetic import MemeticSearch
from gabil.searches.reference import fit_reference, smoothed

# The weight of a bit of description against a bit of data. The last of the loss is seldom noise, so
# its square root counts too, which lets a list go on until a table without noise is exact.
_BIT_WEIGHT, _ROOT_WEIGHT = 0.85, 15.0
# The first prices, from that of a few rules to that of very many.
_HIGHEST_PRICE, _LOWEST_PRICE, _LOWEST_SMOOTHED_PRICE = 1.3, 0.06, 0.4

# The classes are smoothed unless a list, found in a few quick tries, already describes them in this
# share of the reference's bits. Such a list is far from the best, so it is judged leniently.
# Where a sum gets most rows right, a list can gain a third by picking off the rest by chance.
_CLEAR_WIN, _CLEAR_WIN_OVER_A_CONSTANT = 0.65, 0.75
_TRIAL_PRICES, _TRIAL_BIT_WEIGHT, _TRIAL_ALLOWANCE = (0.5, 0.25, 0.05), 0.55, 6.0
# With fewer rows for each class, a sum misses effects that a rule can show, and would blur them.
_ROWS_PER_CLASS = 40

# Work is counted in cells of the table read, of which a core does some 10⁹ a second.
_WORK_PER_ISLAND, _WORK_PER_CHILD = 3 * 10**8, 2**26
# On a large table that is too little, so there is a floor on the scans, up to this much work.
_MOST_WORK = 4 * 10**9
_MIN_SCANS_PER_ISLAND, _MIN_SCANS_PER_CHILD, _MAX_SCANS_PER_CHILD = 15_000, 200, 3000
# An exact concept takes longer to find than the broad bands of a noisy table.
_STALL, _SMOOTHED_STALL = 10, 4
_SIZE = 8  # Hypotheses on an island.

# Past this many conditions, a list must lower the loss ever more to be worth reading: one with
# _READING_SCALE more than that must divide it by e.
_EASY_TO_READ, _READING_SCALE = 20, 120
# The front goes on past the best list, at these shares of its price.
_LONGER_PRICES = (0.5, 0.1)
# Lists that are not chosen are finished on this many rows.
_ROWS_FOR_OTHERS = 50_000


@dataclass
class LeastLogLoss(MemeticSearch):
    """A rule earns its place by changing the chances of some rows.

    Attributes:
        data: The examples one by one.
        is_smoothed: Whether they include a reference model's imagined rows.
    """

    data: Labelled = field(kw_only=True)
    is_smoothed: bool = False

    def with_reference(self, rows: Training, min_rows: int) -> "LeastLogLoss":
        """The same search on smoothed classes, unless rules explain the table better than a sum."""
        reference = fit_reference(self.encoding, rows)
        if reference is None:
            return self
        if reference.has_terms and rows.weights.sum() < _ROWS_PER_CLASS * len(rows.classes):
            return self
        rng = np.random.default_rng(0)
        clear_win = _CLEAR_WIN if reference.has_terms else _CLEAR_WIN_OVER_A_CONSTANT
        for seed, price in enumerate(_TRIAL_PRICES):
            plan = self.seeding_plan(price, 0, rng)
            trial = self.local_search(self.no_rules, self.no_rules, plan, seed)
            bits = trial.data_bits + _TRIAL_BIT_WEIGHT * trial.model_bits - _TRIAL_ALLOWANCE
            if bits < clear_win * reference.bits:
                return self
        encoding, data = smoothed(self.encoding, rows, min_rows, reference.chances)
        return replace(self, encoding=encoding, data=data, is_smoothed=True)

    @staticmethod
    def default_size(encoding: Encoding) -> int:
        return _SIZE

    def local_search(self, rules: Bits, donors: Bits, plan: Plan, seed: int) -> Outcome:
        examples, costs = self.encoding.examples, self.encoding.costs
        return reduce_log_loss(examples, self.data, costs, rules, donors, plan, seed)

    def fitness(self, outcome: Outcome) -> float:
        data = outcome.data_bits + self._root_weight * math.sqrt(outcome.loss)
        return data + _BIT_WEIGHT * outcome.model_bits

    def price(self, outcome: Outcome) -> float:
        return _BIT_WEIGHT / (1 + self._root_weight / (2 * math.sqrt(outcome.loss + 1)))

    def first_prices(self) -> NDArray[np.float64]:
        lowest = _LOWEST_SMOOTHED_PRICE if self.is_smoothed else _LOWEST_PRICE
        return np.asarray(_BIT_WEIGHT * np.geomspace(_HIGHEST_PRICE, lowest, self.size))

    def front(self, population: Scored, finisher: Finisher, clock: Clock) -> list[list[Clause]]:
        """The fittest list, unless it is too long to read, and lists of other sizes around it."""
        best = self.measure(population.best().members[0])
        if self.fitness(self.measure(self.no_rules)) <= self.fitness(best):
            best = self.measure(self.no_rules)
        outcomes, price = [best], self.price(best)
        while not clock.expired and (shorter := self.shorter(outcomes[-1], price)):
            outcomes.append(shorter)
        chosen = min(outcomes, key=self._cost_to_a_reader)
        if chosen is best and not clock.expired:
            outcomes += self._longer(best)
        training, others = finisher.training, finisher
        if len(training) > _ROWS_FOR_OTHERS and finisher.min_rows <= 1 and not training.directions:
            others = replace(finisher, training=training.part(slice(_ROWS_FOR_OTHERS)))
        first = finisher.finish(self.encoding.decode(chosen.rules, training))
        if not (self.is_smoothed or clock.expired):
            first = finisher.without_patches(first)
        return [first] + [
            others.finish(self.encoding.decode(outcome.rules, training))
            for outcome in outcomes
            if outcome is not chosen and not clock.expired
        ]

    @property
    def _root_weight(self) -> float:
        """Classes that needed smoothing are noisy, so no list of them will be exact."""
        return 0.0 if self.is_smoothed else _ROOT_WEIGHT

    def _cost_to_a_reader(self, outcome: Outcome) -> float:
        """Each class may need a rule of its own, which is no burden."""
        beyond = max(0, outcome.conditions - _EASY_TO_READ - self.encoding.n_classes)
        return math.log1p(outcome.loss) + (beyond / _READING_SCALE) ** 2

    def _longer(self, best: Outcome) -> list[Outcome]:
        """A list with up to twice the conditions, which the evidence does not quite pay for."""
        search = replace(self, max_conditions=min(self.max_conditions, max(1, 2 * best.conditions)))
        for share in _LONGER_PRICES:
            plan = search.plan(share * self.price(best))
            longer = search.local_search(best.rules, self.no_rules, plan, 0)
            if longer.conditions > best.conditions:
                return [longer]
        return []

    def scans(self, plan: Plan, outcome: Outcome) -> int:
        return outcome.work

    @property
    def loss_of_no_rules(self) -> float:
        rates = self.data.base_rates
        evidence = np.diff(self.data.class_starts) * self.data.units
        return float(-evidence @ np.log2(rates))

    @property
    def scan_work(self) -> int:
        """A rule covers a quarter of the examples or so."""
        return self.data.values.size // 4 + 4 * self.encoding.width + 1000

    @property
    def scans_per_child(self) -> int:
        scans = _WORK_PER_CHILD // self.scan_work
        return max(_MIN_SCANS_PER_CHILD, min(_MAX_SCANS_PER_CHILD, scans))

    @property
    def scans_per_island(self) -> int:
        least = min(_MIN_SCANS_PER_ISLAND, _MOST_WORK // self.scan_work)
        return max(least, _WORK_PER_ISLAND // self.scan_work)

    @property
    def stall(self) -> int:
        return _SMOOTHED_STALL if self.is_smoothed else _STALL
