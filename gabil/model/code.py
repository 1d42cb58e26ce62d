"""A rule list as the terms that every export is printed from."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from evosearch.export import terms as t
from evosearch.export.outputs import Outputs
from evosearch.export.terms import Term
from gabil.model.rules import Condition, OneOf, RuleList, Within


def lower(model: RuleList, classes: Sequence[Any]) -> Outputs:
    tests = [all_hold(rule.conditions) for rule in model.rules]

    def by_rule(values: Iterable[t.Operand]) -> Term:
        return t.cases(zip(tests, values, strict=True))

    place = {label: index for index, label in enumerate(classes)}
    chances = zip(*(rule.probabilities for rule in model.rules), strict=True)
    return Outputs(
        "A rule list",
        {"prediction": by_rule(t.label(place[rule.label]) for rule in model.rules)},
        list(map(by_rule, chances)),
        by_rule(map(t.whole, range(len(tests)))),
    )


def all_hold(conditions: Iterable[Condition]) -> Term:
    return t.all_of(_one_of(c) if isinstance(c, OneOf) else _within(c) for c in conditions)


def _one_of(condition: OneOf) -> Term:
    column, lists_gap = condition.column.index, None in condition.values
    values = [value for value in condition.values if value is not None]
    if condition.negated:
        return t.all_of([t.none_of(column, values), *[t.is_present(column)] * lists_gap])
    return t.any_of([t.one_of(column, values), *[t.is_gap(column)] * lists_gap])


def _within(condition: Within) -> Term:
    column = condition.column.index
    tests = []
    for low, high in condition.intervals:
        ends = [
            t.compare(sign, t.number(column), bound)
            for sign, bound in ((">", low), ("<=", high))
            if math.isfinite(bound)
        ]
        tests.append(t.all_of(ends or [t.is_present(column)]))
    return t.any_of([*tests, *[t.is_gap(column)] * condition.missing])
