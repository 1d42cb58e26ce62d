"""Fitted lists and scorecards as they stand in a model file, and the checks on reading them.

Counts are stored with a digest of the model that they were made for. If someone edits the model,
the digest no longer matches, and the counts are dropped. A missing count is written as null.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Category
from gabil.model.conditions import Column, Kind
from gabil.model.rules import Rule, RuleList
from gabil.model.scorecard import Risk, Scorecard, Term, as_points
from gabil.model.stored_conditions import (
    Index,
    StoredConditions,
    StoredLine,
    all_finite,
    require,
    restore_conditions,
    restore_line,
    store_conditions,
    store_line,
)

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Amount = Annotated[float, msgspec.Meta(ge=0)]
_MOST_POINTS = 1e18  # For classes, so that a table of totals can be printed.
_Entry = TypeVar("_Entry")


class _Rule(msgspec.Struct):
    conditions: StoredConditions
    label: Index
    rows: _Amount | None
    coverage: _Share | None
    precision: _Share | None
    probabilities: list[_Share]


class _RuleList(msgspec.Struct):
    rules: Annotated[list[_Rule], msgspec.Meta(min_length=1)]
    error: _Share | None
    calibrated: bool = False
    log_loss: _Amount | None = None
    selectivities: tuple[Annotated[float, msgspec.Meta(ge=0, le=1000)], ...] = ()
    counted: str | None = None


class _Term(msgspec.Struct):
    points: list[float]
    conditions: StoredConditions
    line: StoredLine | None = None
    rows: _Amount | None = None
    spread: _Amount | None = None


class _Risk(msgspec.Struct):
    event: Index
    doubling: Annotated[float, msgspec.Meta(ge=1 / _MOST_POINTS, le=_MOST_POINTS)]
    even: list[float]
    cutoffs: list[float]


class _Scorecard(msgspec.Struct):
    start: list[float]
    terms: list[_Term]
    risk: _Risk | None = None
    error: _Amount | None = None
    log_loss: _Amount | None = None
    span: tuple[float, float] | None = None
    counted: str | None = None


@dataclass
class _Stored(Generic[_Entry]):
    classes: list[Category]
    kinds: list[Kind]
    front: list[_Entry]
    chosen: Index
    orders: list[tuple[Index, list[Category]]] | None = None
    written: bool = False


class Fitted(NamedTuple):
    """All that an estimator learns.

    Attributes:
        classes: The classes, or none for numbers.
        kinds: What each column holds.
        front: Rule lists or scorecards, from the smallest.
        chosen: The one in use.
        written: Whether it was read from text and has met no table. Columns are then found by name.
    """

    classes: NDArray[Any]
    kinds: list[Kind]
    front: list[Any]
    chosen: Any
    written: bool = False


def as_classes(classes: list[Category]) -> NDArray[Any]:
    return np.array(classes, object if classes and isinstance(classes[0], str) else None)


def store(fitted: Fitted) -> Any:
    classes = fitted.classes.tolist()
    front = [
        _store_list(entry, classes) if isinstance(entry, RuleList) else _store_scorecard(entry)
        for entry in fitted.front
    ]
    for stored, entry in zip(front, fitted.front, strict=True):
        stored.counted = _digest(entry)
    orders = {c.index: list(c.order) for entry in fitted.front for c in entry.columns if c.order}
    chosen = fitted.front.index(fitted.chosen)
    return _Stored(classes, fitted.kinds, front, chosen, list(orders.items()), fitted.written)


def _store_list(model: RuleList, classes: list[Category]) -> _RuleList:
    rules = [
        _Rule(
            store_conditions(rule.conditions),
            classes.index(rule.label),
            *(rule.rows, rule.coverage, rule.precision),
            list(rule.probabilities),
        )
        for rule in model.rules
    ]
    return _RuleList(
        rules, model.error, model.log_loss is not None, model.log_loss, model.selectivities
    )


def _store_scorecard(card: Scorecard) -> _Scorecard:
    terms = [
        _Term(
            _floats(term.points),
            store_conditions(term.conditions),
            store_line(term.line) if term.line else None,
            term.rows,
            term.spread,
        )
        for term in card.terms
    ]
    risk = None
    if card.risk:
        even, cutoffs = _floats(card.risk.even), _floats(card.risk.cutoffs)
        risk = _Risk(card.risk.event, card.risk.doubling, even, cutoffs)
    return _Scorecard(_floats(card.start), terms, risk, card.error, card.log_loss, card.span)


def _floats(numbers: float | tuple[float, ...]) -> list[float]:
    return [float(number) + 0.0 for number in np.ravel(numbers)]


def _digest(model: RuleList | Scorecard) -> str:
    """Of all that decides a prediction, and so the counts."""
    if isinstance(model, RuleList):
        parts: Any = [(store_conditions(rule.conditions), rule.label) for rule in model.rules]
    else:
        parts = _store_scorecard(_uncounted(model))
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def restore(data: Any, names: list[str], kind: type[RuleList | Scorecard]) -> Fitted:
    stored: _Stored[Any] = msgspec.convert(
        data, _Stored[_RuleList] if kind is RuleList else _Stored[_Scorecard]
    )
    classes, orders = stored.classes, dict(stored.orders or [])
    require(len(stored.kinds) == len(names), "there is not one kind for each column")
    require(len(set(map(type, classes))) <= 1, "the classes are of several types")
    require(len(set(classes)) == len(classes), "a class is repeated")
    require(all_finite(classes), "a class is not finite")
    require(stored.chosen < len(stored.front), "the chosen model is missing")
    columns = [
        Column(index, name, stored.kinds[index], tuple(orders.get(index, ())))
        for index, name in enumerate(names)
    ]
    build = _restore_list if kind is RuleList else _restore_scorecard
    front = [build(entry, classes, columns) for entry in stored.front]
    return Fitted(as_classes(classes), stored.kinds, front, front[stored.chosen], stored.written)


def _restore_list(entry: _RuleList, classes: list[Category], columns: list[Column]) -> RuleList:
    rules = []
    for rule in entry.rules:
        shares = tuple(rule.probabilities)
        require(rule.label < len(classes) == len(shares), "a rule does not fit the classes")
        require(abs(sum(shares) - 1) < 1e-6, "a rule's probabilities do not add up to 1")
        conditions = restore_conditions(rule.conditions, columns)
        rows, coverage, precision = map(_count, (rule.rows, rule.coverage, rule.precision))
        require(rows != math.inf and (rows >= 0) == (precision >= 0), "a rule's counts are wrong")
        rules.append(Rule(conditions, classes[rule.label], rows, coverage, precision, shares))
    require(not rules[-1].conditions, "a list has no default rule")
    require(all(rule.conditions for rule in rules[:-1]), "a rule has no conditions")
    log_loss = _count(entry.log_loss) if entry.calibrated else None
    model = RuleList(tuple(rules), _count(entry.error), log_loss, entry.selectivities)
    if entry.counted in (None, _digest(model)):
        return model
    nan = math.nan
    uncounted = tuple(replace(rule, rows=nan, coverage=nan, precision=nan) for rule in rules)
    return RuleList(uncounted, nan, nan if entry.calibrated else None)


def _restore_scorecard(
    entry: _Scorecard, classes: list[Category], columns: list[Column]
) -> Scorecard:
    def checked(numbers: list[float]) -> NDArray[np.float64]:
        require(len(numbers) == (len(classes) if len(classes) > 2 else 1), "points are missing")
        limit = _MOST_POINTS if classes else math.inf
        require(all(abs(number) < limit for number in numbers), "some points are too large")
        return np.array(numbers)

    require(bool(classes) == (entry.risk is not None), "only classes have a risk, and need one")
    terms = []
    for term in entry.terms:
        require(bool(term.conditions or term.line), "a term has no conditions and no line")
        conditions = restore_conditions(term.conditions, columns)
        points = as_points(checked(term.points), whole=bool(classes))
        line = restore_line(term.line, columns) if term.line else None
        terms.append(Term(points, conditions, line, _count(term.rows), _count(term.spread)))
    risk = None
    if entry.risk:
        require(entry.risk.event < min(2, len(classes)), "the class of the points is missing")
        even, cutoffs = (tuple(checked(x).tolist()) for x in (entry.risk.even, entry.risk.cutoffs))
        risk = Risk(tuple(classes), entry.risk.event, entry.risk.doubling, even, cutoffs)
    low, high = entry.span or (0, 0)
    require(-math.inf < low <= high < math.inf, "the range of totals is out of order")
    start = as_points(checked(entry.start), whole=bool(classes))
    log_loss = _count(entry.log_loss) if risk else None
    card = Scorecard(start, tuple(terms), risk, _count(entry.error), log_loss, entry.span)
    return card if entry.counted in (None, _digest(card)) else _uncounted(card)


def _uncounted(card: Scorecard) -> Scorecard:
    terms = tuple(replace(term, rows=math.nan, spread=math.nan) for term in card.terms)
    return Scorecard(card.start, terms, card.risk, math.nan, math.nan if card.risk else None)


def _count(stored: float | None) -> float:
    return math.nan if stored is None else stored
