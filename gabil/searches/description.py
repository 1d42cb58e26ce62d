"""The default search's fitness: the bits that describe a rule list and its errors."""

import math
from dataclasses import dataclass

from gabil.kernels.improving import Outcome

# A list that has already paid for many conditions shows that the table has structure. So its
# bits weigh twice _BIT_WEIGHT at first, and fall towards _BIT_WEIGHT past _SMALL_MODEL of them.
_BIT_WEIGHT, _SMALL_MODEL = 0.65, 60.0
# The search tries so many lists that some fit noise, so errors weigh less than their full code...
_ERROR_WEIGHT = 0.5
# ...but the last few are seldom noise, and the square root of their number makes them dear.
_ROOT_WEIGHT = 10.0
_WRONG_CLASS_WEIGHT = 1.5


@dataclass(frozen=True)
class Description:
    """Description lengths for one table.

    Attributes:
        n_examples: How many examples there are.
        n_classes: How many classes.
        unit: The evidence in each example, in rows.
    """

    n_examples: int
    n_classes: int
    unit: float

    def length(self, outcome: Outcome) -> float:
        bits, errors = outcome.model_bits, self.unit * outcome.errors
        model = bits + _SMALL_MODEL * math.log1p(bits / _SMALL_MODEL)
        data = self.unit * outcome.error_bits + errors * self._wrong_class_bits
        return _BIT_WEIGHT * model + _ERROR_WEIGHT * data + _ROOT_WEIGHT * math.sqrt(errors)

    def price(self, errors: int, model_bits: float = _SMALL_MODEL) -> float:
        """The errors that one bit is worth to such a list: the ratio of `length`'s two slopes."""
        wrong = errors + 0.25 / self.unit
        odds = max(self.n_examples - wrong, 0.25) / wrong
        per_error = _ERROR_WEIGHT * max(1, math.log2(odds) + self._wrong_class_bits)
        per_error += _ROOT_WEIGHT / (2 * math.sqrt(self.unit * wrong))
        per_bit = _BIT_WEIGHT * (1 + 1 / (1 + model_bits / _SMALL_MODEL))
        return per_bit / (self.unit * per_error)

    @property
    def _wrong_class_bits(self) -> float:
        return _WRONG_CLASS_WEIGHT * math.log2(max(1, self.n_classes - 1))
