"""Fitted rule lists as they stand in a model file, and the checks on reading them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Category
from gabil.model.rules import Column, Condition, Kind, OneOf, Rule, RuleList, Within

_Index = Annotated[int, msgspec.Meta(ge=0)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Some = msgspec.Meta(min_length=1)
_YEARS_1_TO_9999 = -62135596800, 253402300799


class _OneOf(msgspec.Struct, tag="one of"):
    column: _Index
    values: Annotated[list[Category | None], _Some]
    negated: bool


class _Within(msgspec.Struct, tag="within"):
    column: _Index
    intervals: list[tuple[float | None, float | None]]
    missing: bool


class _Rule(msgspec.Struct):
    conditions: list[_OneOf | _Within]
    label: _Index
    rows: Annotated[float, msgspec.Meta(ge=0)]
    coverage: _Share
    precision: _Share
    probabilities: list[_Share]


class _RuleList(msgspec.Struct):
    rules: Annotated[list[_Rule], _Some]
    error: _Share


@dataclass
class _Stored:
    classes: Annotated[list[Category], _Some]
    kinds: list[Kind]
    front: list[_RuleList]
    chosen: _Index


class Fitted(NamedTuple):
    """All that a classifier learns."""

    classes: NDArray[Any]
    columns: list[Column]
    front: list[RuleList]
    chosen: RuleList


def store(fitted: Fitted) -> Any:
    classes = fitted.classes.tolist()
    front = [
        _RuleList([_store_rule(rule, classes) for rule in entry.rules], entry.error)
        for entry in fitted.front
    ]
    kinds = [column.kind for column in fitted.columns]
    return _Stored(classes, kinds, front, fitted.front.index(fitted.chosen))


def _store_rule(rule: Rule, classes: list[Category]) -> _Rule:
    conditions = [  # JSON has no infinity, so an open end is written as null.
        _OneOf(test.column.index, list(test.values), test.negated)
        if isinstance(test, OneOf)
        else _Within(test.column.index, list(test.intervals), test.missing)
        for test in rule.conditions
    ]
    label, probabilities = classes.index(rule.label), list(rule.probabilities)
    return _Rule(conditions, label, rule.rows, rule.coverage, rule.precision, probabilities)


def restore(data: Any, n_columns: int, names: list[str] | None) -> Fitted:
    stored = msgspec.convert(data, _Stored)
    classes = stored.classes
    _require(len(stored.kinds) == n_columns, "there is not one kind for each column")
    _require(len(set(map(type, classes))) == 1, "the classes are of several types")
    _require(len(set(classes)) == len(classes), "a class is repeated")
    _require(_all_finite(classes), "a class is not finite")
    _require(stored.chosen < len(stored.front), "the chosen rule list is missing")
    columns = [
        Column(index, names[index] if names else f"x{index}", kind)
        for index, kind in enumerate(stored.kinds)
    ]
    front = []
    for entry in stored.front:
        rules = tuple(_restore_rule(rule, classes, columns) for rule in entry.rules)
        _require(not rules[-1].conditions, "a list has no default rule")
        _require(all(rule.conditions for rule in rules[:-1]), "a rule has no conditions")
        front.append(RuleList(rules, entry.error))
    array = np.array(classes, object if isinstance(classes[0], str) else None)
    return Fitted(array, columns, front, front[stored.chosen])


def _restore_rule(rule: _Rule, classes: list[Category], columns: list[Column]) -> Rule:
    shares = tuple(rule.probabilities)
    _require(rule.label < len(classes) == len(shares), "a rule does not fit the classes")
    _require(abs(sum(shares) - 1) < 1e-6, "a rule's probabilities do not add up to 1")
    _require(shares[rule.label] == max(shares), "a rule's class is not its likeliest")
    conditions = tuple(_restore_condition(test, columns) for test in rule.conditions)
    return Rule(conditions, classes[rule.label], rule.rows, rule.coverage, rule.precision, shares)


def _restore_condition(test: _OneOf | _Within, columns: list[Column]) -> Condition:
    _require(test.column < len(columns), "a condition's column is missing")
    column = columns[test.column]
    _require(isinstance(test, _OneOf) == (column.kind == "category"), "a column's kind is wrong")
    if isinstance(test, _OneOf):
        _require(_all_finite(test.values), "a category is not finite")
        return OneOf(column, tuple(test.values), test.negated)
    intervals = tuple(
        (-math.inf if low is None else low, math.inf if high is None else high)
        for low, high in test.intervals
    )
    ends = [end for interval in intervals for end in interval]
    _require(bool(ends) or test.missing, "a condition allows nothing")
    _require(all(low < high for low, high in pairwise(ends)), "intervals are out of order")
    if column.kind == "time":
        first, last = _YEARS_1_TO_9999
        _require(all(first <= end <= last or math.isinf(end) for end in ends), "a time is too far")
    return Within(column, intervals, test.missing)


def _all_finite(values: Iterable[Category | None]) -> bool:
    return all(math.isfinite(value) for value in values if isinstance(value, float))


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(f"The rules are damaged: {fault}.")
