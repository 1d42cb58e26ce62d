"""A fitted rule list, as plain data that predicts and prints."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Categories, Category

Kind = Literal["category", "number", "time"]
Cells = Any
"""One column's cells: `Categories`, or an array of numbers with NaN for gaps."""
Table = Sequence[Cells] | Mapping[int, Cells]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Column:
    """A column of `X`: its place, its name, and how it is read."""

    index: int
    name: str
    kind: Kind

    def show(self, bound: float) -> str:
        if self.kind == "time":
            return str(as_time(bound)).removesuffix(" 00:00:00")
        return repr(bound).removesuffix(".0")


@dataclass(frozen=True)
class OneOf:
    """The condition that a category is among `values`, or, if `negated`, that it is not.

    `None` stands for a missing cell. A category that training never saw is not among the values.
    """

    column: Column
    values: tuple[Category | None, ...]
    negated: bool = False

    def holds(self, cells: Categories) -> Mask:
        listed = set(self.values)
        passes = [(value in listed) != self.negated for value in [*cells.values, None]]
        return np.array(passes).take(cells.codes)

    def __and__(self, other: "OneOf") -> "OneOf":
        if self.negated and other.negated:
            return OneOf(self.column, tuple(dict.fromkeys(self.values + other.values)), True)
        listing, test = (other, self) if self.negated else (self, other)
        listed = set(test.values)
        return OneOf(self.column, tuple(v for v in listing.values if (v in listed) != test.negated))

    def __str__(self) -> str:
        name, values = show_value(self.column.name), [show_value(value) for value in self.values]
        if self.values == (None,):
            return f"{name} is not missing" if self.negated else f"{name} is missing"
        if len(values) == 1:
            return f"{name} {'≠' if self.negated else '='} {values[0]}"
        return f"{name} {'not in' if self.negated else 'in'} {{{', '.join(values)}}}"


@dataclass(frozen=True)
class Within:
    """The condition that low < number ≤ high for one of `intervals`, whose ends may be infinite.

    A missing cell passes if `missing` is true. Times are seconds since 1970, in UTC.
    """

    column: Column
    intervals: tuple[tuple[float, float], ...]
    missing: bool = False

    def holds(self, cells: NDArray[np.float64]) -> Mask:
        passes = np.isnan(cells) if self.missing else np.zeros(len(cells), np.bool_)
        for low, high in self.intervals:
            if low == -math.inf:
                passes |= cells <= high
            else:
                passes |= cells > low if high == math.inf else (cells > low) & (cells <= high)
        return passes

    def __and__(self, other: "Within") -> "Within":
        pairs = product(self.intervals, other.intervals)
        overlaps = ((max(one[0], two[0]), min(one[1], two[1])) for one, two in pairs)
        intervals = tuple((low, high) for low, high in overlaps if low < high)
        return Within(self.column, intervals, self.missing and other.missing)

    def __str__(self) -> str:
        name = show_value(self.column.name)
        parts = [self._show_interval(name, low, high) for low, high in self.intervals]
        parts += [f"{name} is missing"] * self.missing
        return parts[0] if len(parts) == 1 else f"({' or '.join(parts)})"

    def _show_interval(self, name: str, low: float, high: float) -> str:
        show = self.column.show
        if low == -math.inf:
            return f"{name} is not missing" if high == math.inf else f"{name} ≤ {show(high)}"
        return (
            f"{name} > {show(low)}" if high == math.inf else f"{show(low)} < {name} ≤ {show(high)}"
        )


Condition = OneOf | Within


@dataclass(frozen=True)
class Rule:
    """If all the conditions hold, and no earlier rule's do, the class is `label`.

    Attributes:
        conditions: One test on each of some columns. The default rule has none.
        label: The class.
        rows: The training rows that this rule decides, counted by their sample weights.
        coverage: Their share of all the training rows.
        precision: The share of them whose class is `label`, or 0 if there are none.
        probabilities: Each class's probability, in the order of `classes_`.
    """

    conditions: tuple[Condition, ...]
    label: Category
    rows: float
    coverage: float
    precision: float
    probabilities: tuple[float, ...]

    @property
    def support(self) -> str:
        """How the rule did in training, in words."""
        count = f"{self.rows:,.0f}" if self.rows >= 100 else f"{self.rows:.3g}"
        if self.rows == 0:
            return "no rows"
        percent = 100 if self.precision == 1 else min(99, round(100 * self.precision))
        return f"{count} {'row' if count == '1' else 'rows'}, {percent}% right"

    def __str__(self) -> str:
        tests = " and ".join(map(str, self.conditions))
        return f"if {tests} then {show_value(self.label)}" if tests else show_value(self.label)


@dataclass(frozen=True)
class RuleList:
    """Rules, of which the first that matches decides. The last is the default, and matches all.

    Attributes:
        rules: The rules in order.
        error: The share of training rows that it gets wrong, by sample and class weights.
    """

    rules: tuple[Rule, ...]
    error: float

    @property
    def size(self) -> int:
        """The number of conditions."""
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def accuracy(self) -> float:
        return 1 - self.error

    @property
    def columns(self) -> list[Column]:
        """The columns that the rules test."""
        used = {condition.column for rule in self.rules for condition in rule.conditions}
        return sorted(used, key=lambda column: column.index)

    def __str__(self) -> str:
        return "; else ".join(map(str, self.rules))


def first_match(
    rules: Sequence[Sequence[Condition]], table: Table, n_rows: int
) -> NDArray[np.intp]:
    """For each row, the first of `rules` whose conditions all hold. The last must have none."""
    fired = np.zeros(n_rows, np.min_scalar_type(len(rules)))
    waiting = np.ones(n_rows, np.bool_)
    for conditions in rules[:-1]:
        matched = np.ones(n_rows, np.bool_)
        for condition in conditions:
            matched &= condition.holds(table[condition.column.index])
        waiting &= ~matched
        fired += waiting
    return fired.astype(np.intp)


def as_time(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=seconds)


def show_value(value: Category | None) -> str:
    """A name or a category, in quotes if it could be misread without them."""
    if not isinstance(value, str):
        return "(missing)" if value is None else str(value)
    misleading = (",", "{", "}", "'", '"', " and ", " then ", "(missing)")
    plain = value.isprintable() and value == value.strip() != ""
    return value if plain and not any(part in value for part in misleading) else repr(value)
