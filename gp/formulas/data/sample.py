"""The rows that a search sees, and what it must know of the rest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.evidence import effective_size
from gp.formulas.expression.tree import Expression
from gp.formulas.objective.losses import Floats, Loss

_ROWS_FOR_MEDIAN = 256
_CROWDED = 0.25
"""An input crowds near an end if its median lies within this share of the range from it."""
_NEAREST_TO_ZERO = 0.7
"""A margin takes such an input down to no less than this share of its least value."""
_TOWARDS_ZERO, _LOW_COUNT = 0.25, 2
"""A positive input may plausibly fall to this share of its least value, and so low a count to 0."""
_ROWS_AT_A_FLOOR = 8
"""If so many rows hold a count's least value, that is where its scale starts."""


@dataclass(frozen=True)
class Sample:
    """Distinct rows in a random order, so that the first few stand for all.

    Attributes:
        inputs: One row of this array for each input.
        weights: Each row's weight in the loss.
        observations: The independent observations in each row: more than 1 if it repeats by chance.
        counts: The table's observations that each row stands for, up to a common factor.
            `weights / counts` is the precision of one of them.
        rows: Each row's place in the table.
        low: Each input's least value in the whole table, and `high` its greatest.
        features: Each input's index among the model's features.
        derived: The steps, sets and tables among the inputs, which come last. Each has the nats
            for the choices that went into it.
        cycles: The inputs that show a period, each with the number of cycles in its range.
        everyday: Whether it has several columns, and some hold categories or recurring numbers.
        allowance: So many times the usual evidence may be spent on a longer formula.
    """

    inputs: Floats
    y: Floats
    weights: Floats
    observations: Floats
    counts: Floats
    rows: NDArray[np.intp]
    low: Floats
    high: Floats
    loss: Loss
    features: list[int]
    derived: Mapping[int, float] = field(default_factory=dict)
    cycles: Mapping[int, float] = field(default_factory=dict)
    everyday: bool = False
    allowance: float = 1.0

    def __len__(self) -> int:
        return len(self.y)

    def head(self, count: int) -> "Sample":
        return self if count >= len(self) else self.taking(slice(count))

    def taking(self, rows: slice | NDArray[np.bool_]) -> "Sample":
        by_row = ("inputs", "y", "weights", "observations", "counts", "rows")
        return replace(self, **{name: getattr(self, name)[..., rows] for name in by_row})

    def weighted_by_importance(self) -> "Sample":
        """The sample, with weights that say how much a row matters and not how precise it is."""
        return replace(self, counts=self.weights)

    def values_of(self, formula: Expression) -> Floats:
        return formula.evaluate(self.inputs.__getitem__) + np.zeros(len(self))

    def mean(self, values: Floats) -> Any:
        return (values * self.weights).sum(axis=-1) / self.weights.sum()

    def loss_of(self, prediction: Any) -> float:
        return self.loss.mean(self.y, prediction, self.weights)

    @cached_property
    def evidence(self) -> float:
        """How many independent observations the rows amount to."""
        return effective_size(self.counts, self.observations)

    @cached_property
    def tempered_evidence(self) -> float:
        """The evidence that may be spent on a longer formula."""
        return min(self.evidence, self.allowance * self.loss.most_evidence(self.y, self.weights))

    @cached_property
    def best_constant(self) -> float:
        return self.loss.best_constant(self.y, self.weights)

    @cached_property
    def baseline(self) -> float:
        """The best constant's loss."""
        return max(self.loss_of(self.best_constant), 1e-300)

    @property
    def positive_inputs(self) -> list[int]:
        return np.flatnonzero(self.low > 0).tolist()

    def relevance(self) -> Floats:
        """How plainly the target moves with each input or its square, in standard errors."""

        def standard(values: Floats) -> Floats:
            centred = values - self.mean(values)[..., None]
            centred /= abs(centred).max(axis=-1, keepdims=True, initial=1e-300)
            return centred / np.sqrt(self.mean(centred**2) + 1e-300)[..., None]

        inputs, y = standard(self.inputs), standard(self.y)
        correlations = [abs(self.mean(form * y)) for form in (inputs, standard(inputs**2))]
        return np.maximum(*correlations) * math.sqrt(len(self))

    def likeliest_inputs(self, count: int) -> list[int]:
        return sorted(np.argsort(-self.relevance(), kind="stable")[:count].tolist())

    def widened(self, margin: float) -> tuple[Floats, Floats]:
        """The inputs' ranges, with a margin for unseen rows.

        An input keeps its sign. It may reach 0, unless its values crowd near 0 and still miss it.
        """

        def beyond(end: Floats, other: Floats, centre: Floats) -> Floats:
            moved = end - margin * (other - end)
            crowded = centre - end < _CROWDED * (other - end)
            near = ~crowded & (end < 2 * margin * (other - end))
            kept_positive = np.where(near, 0.0, np.maximum(moved, _NEAREST_TO_ZERO * end))
            return np.where(end < 0, moved, kept_positive)

        middle = self._medians
        return beyond(self.low, self.high, middle), -beyond(-self.high, -self.low, -middle)

    @cached_property
    def plausible_ranges(self) -> tuple[Floats, Floats]:
        """Where the inputs of new rows may lie: a whole range further, but with the same sign."""
        low, high, span = self.low, self.high, self.high - self.low
        is_whole = (self.inputs == np.rint(self.inputs)).all(axis=1)
        is_floor = (self.inputs == low[:, None]) @ self.observations >= _ROWS_AT_A_FLOOR
        # An amount that is rounded to 0.01, and is as low as that, may also be rounded to 0.
        rises = np.diff(np.sort(self.inputs), axis=1)
        units = np.where(is_whole, 1.0, np.where(rises > 0, rises, np.inf).min(1, initial=np.inf))
        may_vanish = (low <= (_LOW_COUNT + 0.5) * units) & ~(is_whole & is_floor)
        least = np.where(may_vanish, 0.0, _TOWARDS_ZERO * low)
        lower = np.maximum(low - span, np.where(low < 0, -np.inf, least))
        fixed = is_whole & (low == 0) & (high == 1)
        fixed[list(self.derived)] = True
        return np.where(fixed, low, lower), np.where(fixed, high, high + span)

    @cached_property
    def is_two_valued(self) -> NDArray[np.bool_]:
        at_an_end = (self.inputs == self.low[:, None]) | (self.inputs == self.high[:, None])
        return np.asarray(at_an_end.all(axis=1))

    def unusual(self, values: Floats) -> Any:
        """The observations away from the least value, or from the greatest if those are fewer."""
        ends = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
        return np.minimum(*((values != end) @ self.observations for end in ends))

    @cached_property
    def unusual_rows(self) -> Floats:
        """For each input, the observations that a term in it would rest on."""
        return self.unusual(self.inputs)

    @cached_property
    def _medians(self) -> Floats:
        return np.median(self.inputs[:, :_ROWS_FOR_MEDIAN], axis=1)
