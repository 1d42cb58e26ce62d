"""A table of binned attributes, and the terms that can be made of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gabil.additive.losses import Floats

Integers = NDArray[np.int64]

KNOT_SHARE = 0.5
"""A knot a bin away fits almost as well, so a knot costs this share of a threshold."""


class Ramp(NamedTuple):
    """A line over the bins from `low` up to `high`, and flat outside them.

    It is 0 at its lower knot and rises. With only an upper knot it is 0 there and rises as the
    number falls. With no knot it is 0 where the scaled number is. A missing number gives 0.
    """

    attribute: int
    low: int
    high: int


class Term(NamedTuple):
    """A ramp, or else 1, where all the conditions hold, and 0 elsewhere.

    Attributes:
        conditions: Pairs of an attribute and a mask, whose bit v allows its value v. Sorted.
        ramp: On an attribute that has no condition.
    """

    conditions: tuple[tuple[int, int], ...] = ()
    ramp: Ramp | None = None

    @property
    def size(self) -> int:
        return len(self.conditions) + (self.ramp is not None)

    @property
    def attributes(self) -> list[int]:
        return [pair[0] for pair in self.conditions] + ([self.ramp.attribute] if self.ramp else [])

    def less_each_part(self) -> list["Term"]:
        parts = self.conditions
        fewer = [Term(parts[:i] + parts[i + 1 :], self.ramp) for i in range(len(parts))]
        return fewer + [Term(parts)] * (self.ramp is not None)


class Attributes(NamedTuple):
    """What is known of the attributes. All their values are numbered in one sequence.

    Attributes:
        edges: Each attribute's first value, and then the number of values.
        n_bins: How many of its first values are a number's bins. One more stands for a gap.
        sloped: Whether it may have a ramp.
        directions: 1 or -1 if the total may only rise or fall with it, or else 0.
        means: For each bin, the mean of its scaled numbers.
        knots: For each bin, the scaled number at its lower edge.
        value_bits: The cost of naming a category or a gap, or of a threshold just below a bin.
    """

    edges: Integers
    n_bins: Integers
    sloped: NDArray[np.bool_]
    directions: Integers
    means: Floats
    knots: Floats
    value_bits: Floats


@dataclass
class BinnedTable:
    """The rows that terms are chosen on.

    Attributes:
        attributes: The attributes.
        codes: At [attribute, row], the index of the row's value within the attribute.
        numbers: For each attribute that may have a ramp, its numbers, scaled to span about 1.
        rows: How many of the user's rows each stands for.
    """

    attributes: Attributes
    codes: NDArray[np.uint8]
    numbers: dict[int, Floats]
    rows: Floats

    def __post_init__(self) -> None:
        starts = self.attributes.edges[:-1].astype(np.uint16)
        self.values = np.add(self.codes.T, starts, order="C")
        self.n_bins: list[int] = self.attributes.n_bins.tolist()
        self.edges: list[int] = self.attributes.edges.tolist()
        self._bits: dict[Term, float] = {}
        self._rows: dict[Term, float] = {}
        self._is_free = not self.attributes.directions.any()

    def column(self, term: Term) -> Floats:
        """The term's value in each row."""
        values = self._ramp_values(term.ramp) if term.ramp else np.ones(len(self.rows))
        for attribute, mask in term.conditions:
            values *= self.allowed(attribute, mask).astype(np.float64).take(self.codes[attribute])
        return values

    def rows_singled_out(self, term: Term) -> float:
        """The rows where a ramp is not 0; or those that pass the conditions or fail, if fewer."""
        if term not in self._rows:
            rows = float(self.rows[self.column(term) != 0].sum())
            self._rows[term] = rows if term.ramp else min(rows, float(self.rows.sum()) - rows)
        return self._rows[term]

    def allowed(self, attribute: int, mask: int) -> NDArray[np.uint8]:
        """A mask as one bit for each of the attribute's values."""
        n_values = self.edges[attribute + 1] - self.edges[attribute]
        return (mask >> np.arange(n_values) & 1).astype(np.uint8)

    def knots(self, ramp: Ramp) -> tuple[float, float]:
        knots = self.attributes.knots[self.edges[ramp.attribute] :]
        low = knots[ramp.low] if ramp.low else -math.inf
        return low, knots[ramp.high] if ramp.high < self.n_bins[ramp.attribute] else math.inf

    def unit(self, ramp: Ramp) -> float:
        """The length over which it rises by 1: its own if that is short, so the prior suits it."""
        bottom = self.attributes.knots[self.edges[ramp.attribute] + ramp.low]
        return float(min(1.0, self.knots(ramp)[1] - bottom)) or 1.0

    def _ramp_values(self, ramp: Ramp) -> Floats:
        low, high = self.knots(ramp)
        values = np.minimum(np.maximum(self.numbers[ramp.attribute], low), high)
        if low > -math.inf:
            values = (values - low) / self.unit(ramp)
        elif high < math.inf:
            values = (high - values) / self.unit(ramp)
        values[np.isnan(values)] = 0
        return np.asarray(values)

    def bits(self, term: Term) -> float:
        """The bits that give a term's thresholds, knots and categories."""
        if term not in self._bits:
            bits = sum(self._mask_bits(*condition) for condition in term.conditions)
            if term.ramp:
                each = self.attributes.value_bits[self.edges[term.ramp.attribute]]
                bits += KNOT_SHARE * each * sum(map(math.isfinite, self.knots(term.ramp)))
            self._bits[term] = float(bits)
        return self._bits[term]

    def _mask_bits(self, attribute: int, mask: int) -> float:
        costs = self.attributes.value_bits[self.edges[attribute] : self.edges[attribute + 1]]
        allowed, n_bins = self.allowed(attribute, mask), self.n_bins[attribute]
        if not n_bins:
            return float(min(costs @ allowed, costs @ (1 - allowed)))
        bounds = np.count_nonzero(np.diff(allowed[:n_bins]))
        return float(bounds * costs[0] + costs[n_bins:] @ allowed[n_bins:])

    def sign_needed(self, term: Term) -> int | None:
        """The sign that its coefficient must have: 0 for either, or None if neither will do."""
        if self._is_free:
            return 0
        directions, signs = self.attributes.directions, set()
        for attribute, mask in term.conditions:
            bins = mask & ~(-1 << self.n_bins[attribute])
            if directions[attribute] and 0 < bins < (1 << self.n_bins[attribute]) - 1:
                signs.add(
                    directions[attribute] * ((bins >> self.n_bins[attribute] - 1) - (bins & 1))
                )
        if term.ramp:
            has_low, has_high = map(math.isfinite, self.knots(term.ramp))
            if signs and not (has_low or has_high):  # A whole line takes both signs.
                return None
            if direction := directions[term.ramp.attribute]:
                signs.add(-direction if has_high and not has_low else direction)
        return None if len(signs) > 1 or 0 in signs else int(sum(signs))
