"""Rule lists and scorecards as the terms that every export is printed from."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evosearch.export import terms as t
from evosearch.export.outputs import Outputs, highest, logistic, softmax
from evosearch.export.terms import Term
from gabil.model.conditions import Condition, OneOf, Within
from gabil.model.rules import RuleList
from gabil.model.scorecard import STEP_TOLERANCE, Line, Scorecard


def lower_list(model: RuleList, classes: Sequence[Any]) -> Outputs:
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


def lower_scorecard(card: Scorecard) -> Outputs:
    risk = card.risk
    parts: list[list[t.Operand]] = [[start] for start in np.ravel(card.start).tolist()]
    for term in card.terms:
        holds = all_hold(term.conditions)
        steps = _steps(term.line, whole=risk is not None) if term.line else None
        for own, points in zip(parts, np.ravel(term.points).tolist(), strict=True):
            if points:
                own.append(t.cases([(holds, points if steps is None else points * steps)], 0))
    totals = list(map(t.total, parts))
    if not risk:
        return Outputs("A scorecard", {"prediction": totals[0]})
    per_point = math.log(2) / risk.doubling
    log_odds = [(total - even) * per_point for total, even in zip(totals, risk.even, strict=True)]
    if len(risk.classes) == 2:
        event, other = t.label(risk.event), t.label(1 - risk.event)
        label = t.cases([(totals[0] >= risk.cutoffs[0], event)], other)
        chances = [logistic(-log_odds[0]), logistic(log_odds[0])][:: 1 if risk.event else -1]
        return Outputs("A scorecard", {"prediction": label}, chances)
    leads = [x - cutoff if cutoff else x for x, cutoff in zip(totals, risk.cutoffs, strict=True)]
    return Outputs("A scorecard", {"prediction": highest(leads)}, softmax(log_odds))


def _steps(line: Line, whole: bool) -> Term:
    number = t.number(line.column.index)

    def counted(length: t.Operand) -> Term:
        steps = t.constant(length if line.step == 1 else length / line.step)
        return t.call("floor", steps + STEP_TOLERANCE) if whole else steps

    if line.side == "below":
        return t.cases([(number < line.start, counted(line.start - number))], 0)
    rising = counted(number - line.start if line.start else number)
    most = float(line.steps(np.array([line.end]), whole)[0])
    levelled = [(number > line.end, t.constant(most))] if line.end < math.inf else []
    if line.side == "from":
        return t.cases(levelled, t.fill(rising, 0))
    return t.cases([*levelled, (number > line.start, rising)], 0)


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
    for comparisons in condition.comparisons():
        ends = [t.compare(sign, t.number(column), bound) for sign, bound in comparisons]
        tests.append(t.all_of(ends or [t.is_present(column)]))
    return t.any_of([*tests, *[t.is_gap(column)] * condition.missing])
