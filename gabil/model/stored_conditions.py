"""Conditions and lines as they stand in a model file, and the checks on reading them.

JSON has no infinity, so an open end is written as null.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Literal

import msgspec

from evosearch.learning.columns import Category
from gabil.model.conditions import Column, Condition, OneOf, Within
from gabil.model.scorecard import Line

Index = Annotated[int, msgspec.Meta(ge=0)]
_YEARS_1_TO_9999 = -62135596800, 253402300799


class _OneOf(msgspec.Struct, tag="one of"):
    column: Index
    values: list[Category | None]
    negated: bool


class _Within(msgspec.Struct, tag="within"):
    column: Index
    intervals: list[tuple[float | None, float | None]]
    missing: bool


StoredConditions = list[_OneOf | _Within]


class StoredLine(msgspec.Struct):
    column: Index
    side: Literal["above", "below", "from"]
    start: float
    step: Annotated[float, msgspec.Meta(gt=0)]
    end: float | None


def store_conditions(conditions: Iterable[Condition]) -> StoredConditions:
    return [
        _OneOf(test.column.index, list(test.values), test.negated)
        if isinstance(test, OneOf)
        else _Within(
            test.column.index, [(float(a), float(b)) for a, b in test.intervals], test.missing
        )
        for test in conditions
    ]


def store_line(line: Line) -> StoredLine:
    return StoredLine(line.column.index, line.side, *map(float, (line.start, line.step, line.end)))


def restore_conditions(tests: StoredConditions, columns: list[Column]) -> tuple[Condition, ...]:
    return tuple(_restore_condition(test, columns) for test in tests)


def _restore_condition(test: _OneOf | _Within, columns: list[Column]) -> Condition:
    require(test.column < len(columns), "a condition's column is missing")
    column = columns[test.column]
    require(isinstance(test, _OneOf) == (column.kind == "category"), "a column's kind is wrong")
    if isinstance(test, _OneOf):
        require(all_finite(test.values), "a category is not finite")
        require(bool(test.values) or test.negated, "a condition allows nothing")
        return OneOf(column, tuple(test.values), test.negated)
    intervals = tuple(
        (-math.inf if low is None else low, math.inf if high is None else high)
        for low, high in test.intervals
    )
    ends = [end for interval in intervals for end in interval]
    require(bool(ends) or test.missing, "a condition allows nothing")
    require(all(low < high for low, high in pairwise(ends)), "intervals are out of order")
    _check_times(column, ends)
    return Within(column, intervals, test.missing)


def restore_line(line: StoredLine, columns: list[Column]) -> Line:
    require(line.column < len(columns), "a line's column is missing")
    column, end = columns[line.column], math.inf if line.end is None else line.end
    require(column.kind != "category", "a column's kind is wrong")
    require(-math.inf < line.start < end and line.step < math.inf, "a line is out of order")
    require(line.side != "below" or end == math.inf, "only a rising line can have an end")
    _check_times(column, [line.start, end])
    return Line(column, line.side, line.start, line.step, end)


def _check_times(column: Column, ends: list[float]) -> None:
    if column.kind == "time":
        first, last = _YEARS_1_TO_9999
        require(all(first <= end <= last or math.isinf(end) for end in ends), "a time is too far")


def all_finite(values: Iterable[Category | None]) -> bool:
    return all(math.isfinite(value) for value in values if isinstance(value, float))


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(f"The rules are damaged: {fault}.")
