"""The search for `objective="accuracy"`: the shortest description of the rules and their errors."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.members import Scored
from gabil.data.encoding import Clause, Encoding
from gabil.kernels.error_search import reduce_errors
from gabil.kernels.hypotheses import Bits
from gabil.kernels.plans import Outcome, Plan
from gabil.searches.finishing import Finisher
from gabil.searches.memetic import MemeticSearch

# A list that has already paid for many conditions shows that the table has structure. So its
# bits weigh twice _BIT_WEIGHT at first, and fall towards _BIT_WEIGHT past _SMALL_MODEL of them.
_BIT_WEIGHT, _SMALL_MODEL = 0.65, 60.0
# The search tries so many lists that some fit noise, so errors weigh less than their full code...
_ERROR_WEIGHT = 0.5
# ...but the last few are seldom noise, and the square root of their number makes them dear.
_ROOT_WEIGHT = 10.0
_WRONG_CLASS_WEIGHT = 1.5  # On the bits that name an error's true class.

# Work is counted in words of examples matched, of which a core does some 10¹⁰ a second.
_WORK_PER_ISLAND, _WORK_PER_CHILD = 10**10, 2**28
# On a large table that is too little, so there is a floor on the scans.
_MIN_SCANS_PER_ISLAND, _MIN_SCANS_PER_CHILD, _MAX_SCANS_PER_CHILD = 50_000, 300, 5000
_SCAN_OVERHEAD = 20  # Added to both the words and the values of a scan.
_LARGE_TABLE = 10_000
_STALL, _STALL_PER_ROOT_ROW = 7, 0.1  # A longer table has a longer list to find.
# The first prices, from that of a few rules to that of very many.
_HIGHEST_PRICE, _LOWEST_PRICE = 1.35, 0.1
# Some lists grow only nearly pure rules: an example put wrong then weighs this many put right.
_STRICT_LOSS_WEIGHT, _STRICT_SEEDS, _STRICT_CHILDREN = 6.0, 0.8, 0.5


@dataclass
class FewestErrors(MemeticSearch):
    """A rule earns its place by changing the class of some rows."""

    @staticmethod
    def default_size(encoding: Encoding) -> int:
        """The long lists of a large table gain more from generations than from variety."""
        return 16 if encoding.n_examples * encoding.unit < _LARGE_TABLE else 8

    def local_search(self, rules: Bits, donors: Bits, plan: Plan, seed: int) -> Outcome:
        encoding = self.encoding
        return reduce_errors(encoding.examples, encoding.costs, rules, donors, plan, seed)

    def fitness(self, outcome: Outcome) -> float:
        bits, errors = outcome.model_bits, self.encoding.unit * outcome.loss
        model = bits + _SMALL_MODEL * math.log1p(bits / _SMALL_MODEL)
        data = self.encoding.unit * outcome.data_bits + errors * self._wrong_class_bits
        return _BIT_WEIGHT * model + _ERROR_WEIGHT * data + _ROOT_WEIGHT * math.sqrt(errors)

    def price(self, outcome: Outcome) -> float:
        return self._price(outcome.loss, outcome.model_bits)

    def first_prices(self) -> NDArray[np.float64]:
        price = self._price(self.loss_of_no_rules // 2, _SMALL_MODEL)
        return np.asarray(price * np.geomspace(_HIGHEST_PRICE, _LOWEST_PRICE, self.size))

    def seeding_plan(self, price: float, length: int, rng: np.random.Generator) -> Plan:
        default = -1 if length else int(rng.integers(self.encoding.n_classes))
        plan = super().seeding_plan(price, length, rng)
        return plan._replace(default=default, loss_weight=_loss_weight(_STRICT_SEEDS, rng))

    def child_plan(self, price: float, length: int, rng: np.random.Generator) -> Plan:
        plan = super().child_plan(price, length, rng)
        return plan._replace(loss_weight=_loss_weight(_STRICT_CHILDREN, rng))

    def front(self, population: Scored, finisher: Finisher, clock: Clock) -> list[list[Clause]]:
        """The fittest list, and what is left of it under ever tighter limits on conditions."""
        best, lists = population.best().members, []
        outcome: Outcome | None = self.measure(best[0])
        while outcome:
            lists.append(finisher.finish(self.encoding.decode(outcome.rules, finisher.training)))
            outcome = None if clock.expired else self.shorter(outcome, float(best.prices[0]))
        return lists

    def scans(self, plan: Plan, outcome: Outcome) -> int:
        """The passes over a list that find places for rules count too."""
        passes = (plan.moves + plan.copies) * len(outcome.rules)
        return outcome.work + 4 * passes * len(self.encoding.examples.everyone) // self.scan_work

    @property
    def loss_of_no_rules(self) -> float:
        return self.encoding.errors_of_no_rules

    @property
    def scan_work(self) -> int:
        words, values = self.encoding.examples.by_word.shape
        return (words + _SCAN_OVERHEAD) * (values + _SCAN_OVERHEAD)

    @property
    def scans_per_child(self) -> int:
        scans = _WORK_PER_CHILD // self.scan_work
        return max(_MIN_SCANS_PER_CHILD, min(_MAX_SCANS_PER_CHILD, scans))

    @property
    def scans_per_island(self) -> int:
        return max(_MIN_SCANS_PER_ISLAND, _WORK_PER_ISLAND // self.scan_work)

    @property
    def stall(self) -> int:
        return _STALL + int(
            _STALL_PER_ROOT_ROW * math.sqrt(self.encoding.n_examples * self.encoding.unit)
        )

    def _price(self, errors: float, model_bits: float) -> float:
        """The errors that one bit is worth: the ratio of the two slopes of `fitness`."""
        unit = self.encoding.unit
        wrong = errors + 0.25 / unit
        odds = max(self.encoding.n_examples - wrong, 0.25) / wrong
        per_error = _ERROR_WEIGHT * max(1, math.log2(odds) + self._wrong_class_bits)
        per_error += _ROOT_WEIGHT / (2 * math.sqrt(unit * wrong))
        per_bit = _BIT_WEIGHT * (1 + 1 / (1 + model_bits / _SMALL_MODEL))
        return per_bit / (unit * per_error)

    @property
    def _wrong_class_bits(self) -> float:
        return _WRONG_CLASS_WEIGHT * math.log2(max(1, self.encoding.n_classes - 1))


def _loss_weight(strict_share: float, rng: np.random.Generator) -> float:
    return _STRICT_LOSS_WEIGHT if rng.random() < strict_share else 1.0
