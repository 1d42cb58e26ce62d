"""Formulas as the terms that every export is printed from."""

import operator
from collections.abc import Callable, Sequence
from functools import cache, partial

from evosearch.export import outputs
from evosearch.export import terms as t
from evosearch.export.outputs import Outputs
from evosearch.export.terms import Term
from evosearch.learning.description import ColumnDescription
from gp.formulas.data.calendar import CYCLES
from gp.formulas.data.features import STEP_SIGNS, Feature, takes_gaps
from gp.formulas.expression.tree import Expression
from gp.numeric.primitives import Function

_OPERATORS: dict[str, Callable[..., Term]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "square": lambda x: t.call("pow", x, 2),
}


def lower(
    formula: Expression, features: Sequence[Feature], columns: Sequence[ColumnDescription]
) -> Term:
    """The formula's value, which is undefined where `predict` gives NaN."""
    value = formula.fold(t.constant, cache(lambda index: _input(features[index])), _call)
    used = map(features.__getitem__, formula.inputs())
    compared = [f for f in used if f.kind == "equals" or f.is_derived]
    strict = {f.column for f in compared if not takes_gaps(f, features, columns[f.column].gaps)}
    new_gap = t.any_of(map(t.is_gap, sorted(strict)))
    return t.cases([(new_gap, t.UNDEFINED)], t.finite(value))


def _input(feature: Feature) -> Term:
    if feature.is_step:
        threshold = float(feature.value or 0)
        holds = t.compare(STEP_SIGNS[feature.kind], t.number(feature.column), threshold)
        return t.cases([(holds, 1)], 0)
    if feature.reads_categories:
        branches = [(t.one_of(feature.column, group), x) for group, x in feature.levels]
        return t.cases(branches, t.UNDEFINED if feature.exhaustive else 0)
    if feature.view:
        cycle = CYCLES[feature.view]
        place = cycle.place(t.number(feature.column), partial(t.call, "floor"))
        branches = [
            (t.any_of(t.compare("==", place, cycle.names.index(name)) for name in group), effect)
            for group, effect in feature.levels
        ]
        return t.cases(branches, 0)
    if feature.kind == "missing":
        return t.cases([(t.is_gap(feature.column), 1)], 0)
    number = t.number(feature.column)
    return number if feature.value is None else t.fill(number, float(feature.value))


def _call(function: Function, *arguments: Term) -> Term:
    if not function.built_in:
        return t.call_own(function.name, *arguments)
    if function.name in _OPERATORS:
        return _OPERATORS[function.name](*arguments)
    return t.call(function.name, *arguments)


def numbers(values: Sequence[Term], titles: Sequence[str], is_table: bool) -> Outputs:
    """Each formula's value as it is."""
    if len(set(titles)) < len(titles) or not all(titles):
        titles = [f"prediction {place + 1}" for place in range(len(titles))]
    title = "A formula" if len(values) == 1 else "A set of formulas"
    return Outputs(title, dict(zip(titles, values, strict=True)), is_table=is_table)


def classify(log_odds: Sequence[Term], shares: Sequence[float]) -> Outputs:
    """Classes from the log-odds of each, or of the second of two. `shares` fill in for NaN."""
    undefined = t.any_of(map(t.is_undefined, log_odds))
    commonest = t.label(list(shares).index(max(shares)))
    if len(shares) == 2:
        best = t.cases([(log_odds[0] > 0, t.label(1)), (log_odds[0] <= 0, t.label(0))], commonest)
        chances = [outputs.logistic(-log_odds[0]), outputs.logistic(log_odds[0])]
    else:
        best = t.cases([(undefined, commonest)], outputs.highest(log_odds))
        unscaled = list(map(outputs.logistic, log_odds))
        total = t.total(unscaled)
        chances = [chance / total for chance in unscaled]
    chances = [t.fill(chance, float(share)) for chance, share in zip(chances, shares, strict=True)]
    return Outputs("A classifier made of formulas", {"prediction": best}, chances)
