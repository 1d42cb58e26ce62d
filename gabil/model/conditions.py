"""Tests on one column, which rule lists and scorecards share."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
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
Comparison = tuple[str, float]
"""A sign, of > >= < <= and ==, and the number on its right."""

NUMERAL = r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
DATE = r"\d{4}-\d\d-\d\d"
_KEYWORDS = "if|elif|elseif|then|else|otherwise|and|or|is|between|above|below|from|up"
# Text that holds a mark or a word of the rules' language, or that spells another kind of value.
_MISLEADING = re.compile(
    rf"""[,;{{}}()\[\]<>=≤≥≠→&]|(?<!\S)['"“‘`#]|:(?!\S)|(?<!\S)(?:{_KEYWORDS})(?!\S)"""
    rf"|^(?:not\s|not$|[-+−]?[$€£]?{NUMERAL}$|{DATE}|true$|false$"
    r"|the highest total|class [-+−.\d]|of\b|units? of\b)",
    re.IGNORECASE,
)
_SIGNS = {">": ">", ">=": "≥", "<": "<", "<=": "≤", "==": "="}


@dataclass(frozen=True)
class Column:
    """A column of `X`: its place, its name, how it is read, and its categories if ordered."""

    index: int
    name: str
    kind: Kind
    order: tuple[Category, ...] = ()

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
        name, values = show_name(self.column.name), [show_value(value) for value in self.values]
        if self.values == (None,):
            return f"{name} is not missing" if self.negated else f"{name} is missing"
        if self.is_range:
            return self._show_range(name)
        if len(values) == 1:
            return f"{name} {'≠' if self.negated else '='} {values[0]}"
        return f"{name} {'not in' if self.negated else 'in'} {{{', '.join(values)}}}"

    @property
    def is_range(self) -> bool:
        """Whether the values are a run of two or more of the column's ordered categories."""
        order, named = self.column.order, tuple(v for v in self.values if v is not None)
        if self.negated or len(named) < 2 or named[0] not in order:
            return False
        return order[order.index(named[0]) :][: len(named)] == named

    def _show_range(self, name: str) -> str:
        order, named = self.column.order, [value for value in self.values if value is not None]
        first, last = show_value(named[0]), show_value(named[-1])
        if named[0] == order[0]:
            text = f"{name} ≤ {last}"
        else:
            text = f"{name} ≥ {first}" if named[-1] == order[-1] else f"{first} ≤ {name} ≤ {last}"
        return f"({text} or {name} is missing)" if None in self.values else text


@dataclass(frozen=True)
class Within:
    """The condition that low < number ≤ high for one of `intervals`, whose ends may be infinite.

    A missing cell passes if `missing` is true. Times are seconds since 1970, in UTC. `x ≥ 54` has
    for its low end the float just under 54.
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

    def comparisons(self) -> list[list[Comparison]]:
        """For each interval, the comparisons that a number in it meets, in the fewest digits."""
        found = []
        for low, high in self.intervals:
            ends = [_shorter_form(low, ">", ">=")] if low > -math.inf else []
            ends += [_shorter_form(high, "<=", "<")] if high < math.inf else []
            found.append([("==", high)] if just_under(high) == low > -math.inf else ends)
        return found

    def as_set(self) -> OneOf | None:
        """The same test as a set of values, if it allows only single numbers or bars only such."""
        ends = [end for interval in self.intervals for end in interval]
        negated = ends[:1] == [-math.inf] and ends[-1] == math.inf
        ends = ends[1:-1] if negated else ends
        if any(just_under(high) != low for low, high in zip(ends[::2], ends[1::2], strict=True)):
            return None
        values = [int(end) if float(end).is_integer() else end for end in ends[1::2]]
        return OneOf(self.column, (*values, *[None] * (self.missing != negated)), negated)

    def __str__(self) -> str:
        name = show_name(self.column.name)
        if len(self.intervals) > 1 and self.column.kind == "number" and (listed := self.as_set()):
            return str(listed)
        parts = [self._show_interval(name, ends) for ends in self.comparisons()]
        parts += [f"{name} is missing"] * self.missing
        return parts[0] if len(parts) == 1 else f"({' or '.join(parts)})"

    def _show_interval(self, name: str, ends: list[Comparison]) -> str:
        if not ends:
            return f"{name} is not missing"
        text = f"{name} {_SIGNS[ends[-1][0]]} {self.column.show(ends[-1][1])}"
        if len(ends) == 1:
            return text
        return f"{self.column.show(ends[0][1])} {'<' if ends[0][0] == '>' else '≤'} {text}"


Condition = OneOf | Within


def all_hold(conditions: Iterable[Condition], table: Table, n_rows: int) -> Mask:
    matched = np.ones(n_rows, np.bool_)
    for condition in conditions:
        matched &= condition.holds(table[condition.column.index])
    return matched


def merged(conditions: Iterable[Condition]) -> list[Condition]:
    """The same tests, with one for each column."""
    by_column: dict[int, Any] = {}
    for test in conditions:
        index = test.column.index
        by_column[index] = by_column[index] & test if index in by_column else test
    return list(by_column.values())


def just_under(number: float) -> float:
    """The t for which `x > t` means `x ≥ number`, and `x ≤ t` means `x < number`."""
    return math.nextafter(number, -math.inf)


def _shorter_form(bound: float, sign: str, other_sign: str) -> Comparison:
    above = math.nextafter(bound, math.inf) + 0.0
    return (other_sign, above) if len(repr(above)) < len(repr(bound)) else (sign, bound)


def as_time(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=seconds)


def show_name(name: str) -> str:
    """A column's name. A unit in brackets at its end needs no quotes."""
    parts = re.fullmatch(r"(.+) \((.+)\)", name)
    is_plain = parts and all(show_value(part) == part for part in parts.groups())
    return (
        name if is_plain and not name.split(" (")[0].lower().endswith(" in") else show_value(name)
    )


def show_value(value: Category | None) -> str:
    """A name or a category, in quotes if it could be misread without them."""
    if not isinstance(value, str):
        return "(missing)" if value is None else str(value)
    plain = value.isprintable() and value == " ".join(value.split()) != ""
    return value if plain and not _MISLEADING.search(value) else repr(value)
