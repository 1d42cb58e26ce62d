"""Reading a scorecard: what `export_text` writes, and what a person would type."""

import math
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from evosearch.learning.columns import Category
from evosearch.text import quote
from gabil.model.conditions import NUMERAL
from gabil.model.scorecard import DAY, Line, Risk, Scorecard, Term, as_points
from gabil.text.conditions import ConditionReader
from gabil.text.reading import Orders, Written, name_classes
from gabil.text.tokens import Tokens, Value, fail

_AFTER_LINE_WORD = ("above", "below", "from", "up", "if")
_MOST_POINTS = 1e15  # For classes. Larger totals would not be exact.


class _WrittenLine(NamedTuple):
    name: Value
    side: Any
    start: Value | None
    end: Value | None
    step: float
    in_days: bool


@dataclass
class _ScorecardReader:
    """What the lines of a scorecard have said so far."""

    tokens: Tokens
    conditions: ConditionReader
    terms: list[tuple[list[float], _WrittenLine | None, Any, int]] = field(default_factory=list)
    vectors: dict[str, tuple[list[float], int]] = field(default_factory=dict)
    headed: list[Value] = field(default_factory=list)
    predicted: list[Value] = field(default_factory=list)
    doubling: float = 1.0
    first_about_classes: int = 0

    def read(self) -> None:
        tokens = self.tokens
        while not tokens.finished and not (tokens.take("total", "chance") or tokens.take("lead")):
            line = tokens.peek().line
            if tokens.peek().key in ("points", "predict", "the"):
                self.first_about_classes = self.first_about_classes or line
            if tokens.take("order", "of"):
                self.conditions.order()
            elif tokens.take("points", "for"):
                self._heading()
            elif tokens.take("start") or tokens.take("base"):
                _ = tokens.take("with") or tokens.take("at") or tokens.take(":")
                self._vector("start")
            elif tokens.take("predict"):
                self._prediction()
            elif tokens.take("the", "odds"):
                self._odds()
            else:
                self._term()
            tokens.end_line()
        tokens.skip_line()
        while not tokens.finished:  # The table follows from the odds, so it is only checked.
            tokens.number("a total, as the table of chances must come last")
            if not tokens.peek().key.endswith("%"):
                tokens.expected("a chance, as the table of chances must come last")
            tokens.skip_line()

    def _heading(self) -> None:
        several = self.tokens.take("(")
        self.headed = [self.tokens.value("a class")]
        while several and self.tokens.take(","):
            self.headed.append(self.tokens.value("a class"))
        self.tokens.expect(")") if several else self.tokens.take(":")

    def _points(self) -> list[float]:
        tokens = self.tokens
        if tokens.take("("):
            points = [tokens.number("points")]
            while tokens.take(","):
                points.append(tokens.number("points"))
            tokens.expect(")")
        else:
            sign = -1 if tokens.take("-") or tokens.take("−") or tokens.take("subtract") else 1
            _ = tokens.take("+") or tokens.take("add")
            points = [sign * tokens.number("points, as in '+2 if age > 60'")]
        _ = tokens.take("points") or tokens.take("point")
        return points

    def _vector(self, name: str, sign: int = 1) -> None:
        line = self.tokens.peek().line
        if name in self.vectors:
            fail(line, f"line {self.vectors[name][1]} has already said this")
        self.vectors[name] = [sign * each + 0.0 for each in self._points()], line

    def _prediction(self) -> None:
        tokens = self.tokens
        if tokens.take("the", "highest", "total"):
            if tokens.take("after", "adding"):
                self._vector("cutoffs", -1)
            return
        event = tokens.value("a class", ("if",))
        tokens.expect("if")
        tokens.take("the")
        if not (tokens.take("total") or tokens.take("score") or tokens.take("points")):
            tokens.expected("'the total is at least' and a number")
        tokens.take("is")
        strict = tokens.take(">")
        if not (strict or tokens.take(">=") or tokens.take("at", "least")):
            tokens.expected("'at least'")
        self._vector("cutoffs")
        if strict:
            cutoffs = self.vectors["cutoffs"][0]
            cutoffs[0] = math.nextafter(cutoffs[0], math.inf)
        tokens.take(",")
        if not tokens.take_on_any_line("else"):
            tokens.expected("'else' and the other class")
        self.predicted = [event, tokens.value("a class")]

    def _odds(self) -> None:
        tokens = self.tokens
        tokens.expect("double", "every")
        self.doubling = self._points()[0]
        if not 1 / _MOST_POINTS < self.doubling < _MOST_POINTS:
            fail(tokens.peek().line, "the points that double the odds must be above 0")
        tokens.take(",")
        tokens.take("of", "lead")
        if tokens.take("and", "are", "even", "at"):
            self._vector("even")
        elif tokens.take("after", "adding"):
            self._vector("even", -1)

    def _term(self) -> None:
        tokens, number = self.tokens, self.tokens.peek().line
        points = self._points()
        line = self._line() if tokens.take("per") or tokens.take("for", "each") else None
        tests = self.conditions.expression() if tokens.take("if") else None
        if not (line or tests):
            tokens.expected("'if' or 'per'")
        self.terms.append((points, line, tests, number))

    def _line(self) -> _WrittenLine:
        tokens, step = self.tokens, 1.0
        if re.fullmatch(NUMERAL, tokens.peek().key) and (step := tokens.number("a step")) <= 0:
            fail(tokens.peek().line, "a step must be above 0")
        in_days = tokens.take("days", "of") or tokens.take("day", "of")
        _ = tokens.take("unit", "of") or tokens.take("units", "of") or tokens.take("of")
        name = tokens.value("a column's name", _AFTER_LINE_WORD)
        side = next((side for side in ("above", "below", "from") if tokens.take(side)), None)
        start = tokens.amount("a number", _AFTER_LINE_WORD) if side else None
        end = None
        if side != "below" and tokens.take("up", "to"):
            end = tokens.amount("a number", _AFTER_LINE_WORD)
        self.conditions.note(name, start or Value("0", False, name.line))
        return _WrittenLine(name, side or "from", start, end, step, in_days)

    def built_line(self, written: _WrittenLine) -> Line:
        column, at = self.conditions.column(written.name.text), written.name.line
        if column.kind == "category":
            fail(at, f"{quote(column.name)} holds categories, so it has no steps to count")
        if written.in_days != (column.kind == "time"):
            fail(at, "steps in days, and only they, count from a date")
        start = self.conditions.measure(column, written.start) if written.start else 0.0
        end = self.conditions.measure(column, written.end) if written.end else math.inf
        if end <= start:
            fail(at, "a line must end above its start")
        return Line(
            column, written.side, start, written.step * (DAY if written.in_days else 1), end
        )

    def classes(self) -> tuple[list[Category] | None, list[int]]:
        """The classes, and for each total as it is written, the index of its class."""
        named = self.predicted or self.headed
        if not named:
            return None, [1]
        classes, label_of = name_classes([*named, *self.headed])
        if len(classes) != len(named):
            fail(named[0].line, "the classes must differ, and be those that the points are for")
        if len(classes) == 2 and not self.predicted:
            fail(named[0].line, "two classes share one total: write 'points for' one of them")
        if self.predicted and self.headed and label_of[self.headed[0]] != label_of[named[0]]:
            fail(named[0].line, "the class to predict must be the one that the points are for")
        if len(classes) == 1 and self.terms:
            fail(named[0].line, "add a line such as 'predict yes if the total ≥ 5, else no'")
        return classes, [classes.index(label_of[v]) for v in named[: 1 if self.predicted else None]]


def read_scorecard(text: str, orders: Orders, for_classes: bool) -> Written:
    tokens = Tokens(text)
    reader = _ScorecardReader(tokens, ConditionReader(tokens, dict(orders)))
    reader.read()
    if not (reader.terms or reader.vectors or reader.headed):
        fail(1, "a scorecard needs a term, such as '+2 if age > 60'")
    if reader.first_about_classes and not for_classes:
        fail(reader.first_about_classes, "this is a scorecard for classes, not for numbers")
    classes, places = reader.classes()

    def by_class(points: list[float], line: int) -> np.ndarray:
        if len(points) != len(places):
            fail(line, f"expected {len(places)} number(s) of points, but found {len(points)}")
        if for_classes and max(map(abs, points)) > _MOST_POINTS:
            fail(line, "the points are too large")
        return np.array(points)[np.argsort(places)]

    vectors = {name: by_class(*written) for name, written in reader.vectors.items()}
    zeros, terms = np.zeros(len(places)), []
    for points, line, tests, at in reader.terms:
        alternatives = reader.conditions.build(tests, at) if tests else [[]]
        if len(alternatives) > 1:
            fail(at, "in a scorecard, 'or' can only join tests on one column")
        own = as_points(by_class(points, at), for_classes)
        terms.append(Term(own, tuple(alternatives[0]), line and reader.built_line(line)))
    risk = None
    if for_classes:
        cutoffs = vectors.get("cutoffs", vectors.get("even", zeros))
        # With no odds given, they are even just under the cut-off.
        even = vectors.get("even", cutoffs - 0.5 * (len(places) == 1))
        pair = tuple(even.tolist()), tuple(cutoffs.tolist())
        event = places[0] * (len(places) == 1)
        risk = Risk(tuple(classes or (0, 1)), event, reader.doubling, *pair, classes is None)
    start = as_points(vectors.get("start", zeros), for_classes)
    card = Scorecard(start, tuple(terms), risk, log_loss=math.nan if risk else None)
    return Written(card, reader.conditions.columns(), classes)
